/* Hosts the instruments of one assembly file. */
#include "assembly.h"

#include <string.h>

static bool serves(const cw_type *type, const cw_machine *machine) {
    if (!type->kind || strcmp(type->kind, "instrument") != 0) {
        return false;
    }
    const cw_instrument_hooks *hooks = type->hooks;
    return !hooks->target || strcmp(hooks->target, machine->target) == 0;
}

/* The section that gives the type its parameters, or else the type itself. */
static const char *configured_name(const cw_design *design, size_t core, const cw_type *type) {
    for (size_t i = 0; i < design->parts.count; i++) {
        const cw_part *part = &design->parts.at[i];
        if (part->type == type && (part->core == core || part->core == 0)) {
            return part->section->name;
        }
    }
    return type->name;
}

bool instruments_open(instrument_set *set, const cw_input *input, const cw_machine *machine,
                      cw_error *error) {
    const cw_design *design = input->design;
    size_t core = (size_t)(input->core - design->cores.at);
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(design->registry, &count);
    for (size_t i = 0; i < count; i++) {
        if (serves(types[i], machine) &&
            !cw_design_make_policy(design, core, "instrument",
                                   configured_name(design, core, types[i]), (cw_where){0},
                                   input->arena, CW_PUSH(input->arena, *set), error)) {
            return false;
        }
    }
    return true;
}

void instruments_close(instrument_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        cw_component *instrument = set->at[i].state;
        if (instrument && instrument->type->destroy) {
            instrument->type->destroy(instrument);
        }
    }
}

bool instruments_comment(instrument_set *set, cw_arena *arena, const char *text, cw_where where,
                         cw_error *error) {
    size_t length = strcspn(text, " \t");
    const char *argument = text + length + strspn(text + length, " \t");
    cw_nearest nearest = {.wrong = cw_strndup(arena, text, length)};
    cw_nearest_offer(&nearest, "BEGIN");
    cw_nearest_offer(&nearest, "END");
    for (size_t i = 0; i < set->count; i++) {
        const cw_instrument_hooks *hooks = set->at[i].hooks;
        cw_words names = cw_split(arena, hooks->names ? hooks->names : "", ",");
        for (size_t k = 0; k < names.count; k++) {
            if (strcmp(names.at[k], nearest.wrong) != 0) {
                cw_nearest_offer(&nearest, names.at[k]);
                continue;
            }
            const char *valid = hooks->comment(set->at[i].state, names.at[k], argument);
            return !valid || cw_fail(error, where, "LLVM-MCA-%s cannot take '%s'; give %s",
                                     names.at[k], argument, valid);
        }
    }
    return cw_fail_unknown(error, where, "LLVM-MCA comment", &nearest);
}

typedef struct shown {
    cw_instrumented instr;
    llvm_target *target;
    unsigned opcode;
} shown;

static bool time_as(cw_instrumented *instr, const char *name) {
    shown *self = (shown *)instr;
    unsigned opcode = self->target->api->find_opcode(self->target->llvm, name);
    self->opcode = opcode ? opcode : self->opcode;
    return opcode;
}

int instruments_apply(instrument_set *set, llvm_target *target, cw_instrumented instr,
                      unsigned *opcode) {
    shown self = {instr, target, *opcode};
    self.instr.latency = -1;
    self.instr.time_as = time_as;
    for (size_t i = 0; i < set->count; i++) {
        const cw_instrument_hooks *hooks = set->at[i].hooks;
        if (hooks->instruction) {
            hooks->instruction(set->at[i].state, &self.instr);
        }
    }
    *opcode = self.opcode;
    return CW_MIN(self.instr.latency, CW_MAX_LATENCY - 1);
}
