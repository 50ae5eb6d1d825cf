#include <corewire/classic.h>
#include <corewire/renaming.h>

#include <string.h>

static bool has_direction_predictor(const cw_branch_unit *unit) {
    for (size_t i = 0; i < cw_wires(&unit->lookup); i++) {
        const cw_type *type = unit->lookup.peers[i]->type;
        if (type->ports == cw_predictor_ports &&
            ((const cw_predictor_hooks *)type->hooks)->predict) {
            return true;
        }
    }
    return false;
}

void cw_on_prediction(void *self, cw_msg msg) {
    const cw_predictor *from = msg.data;
    cw_branch_unit *unit = &((cw_branch_client *)self)->unit;
    if (from->hooks.predict) {
        cw_on_direction(self, msg);
    } else if (from->hooks.kinds & CW_KIND(CW_JUMP)) {
        cw_on_btb_target(self, msg);
        unit->taken |= msg.value && !has_direction_predictor(unit);
    } else {
        cw_on_indirect_target(self, msg);
    }
}

bool cw_ask_predictors(cw_branch_unit *unit, const cw_instr *branch) {
    cw_branch_event event;
    cw_verdict verdict = cw_branch_predict(unit, branch->record, branch->index, &event);
    /* These pipelines learn a target no sooner than a direction. */
    if (event.taken && (verdict == CW_MISFETCHED || !cw_wired(&unit->lookup))) {
        verdict = CW_WRONG_TARGET;
    }
    cw_branch_train(unit, &event, verdict);
    return verdict != CW_PREDICTED;
}

/* By register: the member of the class "int", "fp" or "flags" that holds it, or 0. */
static cw_reg *find_wholes(const cw_core *core) {
    const cw_isa *isa = core->isa;
    cw_reg *wholes = CW_NEW(core->arena, cw_reg, isa->register_count);
    for (const cw_register_class *of = isa->classes; of < isa->classes + isa->class_count; of++) {
        bool whole =
            !strcmp(of->name, "int") || !strcmp(of->name, "fp") || !strcmp(of->name, "flags");
        for (size_t i = 0; whole && i < of->count; i++) {
            const cw_register *member = &isa->registers[of->members[i]];
            wholes[of->members[i]] = of->members[i];
            for (size_t sub = 0; sub < member->sub_count; sub++) {
                wholes[member->subs[sub]] = of->members[i];
            }
        }
    }
    return wholes;
}

/* A tuple of registers stands for each of its parts. */
static cw_operand *add_operand(const cw_isa *isa, const cw_reg *wholes, cw_operand *end,
                               cw_operand operand) {
    const cw_register *named = &isa->registers[operand.reg];
    cw_operand *first = end;
    for (size_t i = 0; !wholes[operand.reg] && i < named->sub_count; i++) {
        cw_reg part = wholes[named->subs[i]];
        if (part && (end == first || end[-1].reg != part)) {
            *end = operand;
            end++->reg = part;
        }
    }
    if (end == first && operand.reg) {
        *end = operand;
        end++->reg = wholes[operand.reg] ? wholes[operand.reg] : operand.reg;
    }
    return end;
}

cw_operands cw_operands_of(const cw_core *core, const cw_desc *desc, cw_reg **wholes) {
    const cw_isa *isa = core->isa;
    *wholes = *wholes ? *wholes : find_wholes(core);
    size_t room = 1;
    for (size_t i = 0; i < (size_t)desc->read_count + desc->write_count; i++) {
        cw_reg reg =
            i < desc->read_count ? desc->reads[i].reg : desc->writes[i - desc->read_count].reg;
        room += 1U + ((*wholes)[reg] ? 0U : isa->registers[reg].sub_count);
    }
    cw_operand *end = CW_NEW(core->arena, cw_operand, room);
    cw_operands operands = {.reads = end};
    for (const cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        if (!read->independent) {
            end = add_operand(isa, *wholes, end,
                              (cw_operand){read->reg, (uint8_t)(read - desc->reads), false,
                                           cw_advance_of(read, 0)});
        }
    }
    operands.writes = end;
    for (const cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        end = add_operand(isa, *wholes, end,
                          (cw_operand){write->reg, (uint8_t)(write - desc->writes),
                                       write->from_memory, write->latency});
    }
    operands.end = end;
    return operands;
}
