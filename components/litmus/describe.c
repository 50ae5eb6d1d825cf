/* The instructions of a litmus test, as the pipeline sees them. */
#include "timed.h"

const cw_isa *litmus_registers(cw_arena *arena) {
    cw_register *registers = CW_NEW(arena, cw_register, LITMUS_REGISTERS);
    cw_reg *members = CW_NEW(arena, cw_reg, LITMUS_REGISTERS);
    for (size_t reg = 0; reg < LITMUS_REGISTERS; reg++) {
        registers[reg].name = cw_format(arena, "r%zu", reg);
        members[reg] = (cw_reg)reg;
    }
    cw_register_class all = {"int", members + 1, LITMUS_REGISTERS - 1};
    cw_isa isa = {.name = "litmus",
                  .registers = registers,
                  .register_count = LITMUS_REGISTERS,
                  .classes = cw_copy(arena, &all, sizeof all),
                  .class_count = 1,
                  .generic = true};
    return cw_copy(arena, &isa, sizeof isa);
}

cw_desc *litmus_describe(cw_core *core, const litmus_test *test, const litmus_instr *instr) {
    static const struct {
        const char *name;
        unsigned tags;
    } kinds[] = {[LITMUS_COMPUTE] = {"int_alu", 0},
                 [LITMUS_SELECT] = {"int_alu", 0},
                 [LITMUS_BRANCH] = {"branch", 0},
                 [LITMUS_FENCE] = {"fence", 0},
                 [LITMUS_LOAD] = {"load", CW_TAG_R},
                 [LITMUS_STORE] = {"store", CW_TAG_W},
                 [LITMUS_CONDITIONAL] = {"atomic", CW_TAG_W},
                 [LITMUS_UPDATE] = {"atomic", CW_TAG_ACCESS},
                 [LITMUS_COMPARE_SWAP] = {"atomic", CW_TAG_ACCESS}};
    const uint8_t inputs[] = {instr->a.reg, instr->b.reg, instr->c.reg, instr->d.reg};
    bool access = instr->kind >= LITMUS_LOAD;
    cw_desc *desc = cw_desc_new(core, CW_COUNT(inputs), instr->result != 0, 0);
    desc->read_count = 0;
    for (size_t i = 0; i < CW_COUNT(inputs); i++) {
        if (inputs[i]) {
            desc->reads[desc->read_count++] =
                (cw_read){.reg = inputs[i], .address = access && i < 2};
        }
    }
    if (instr->result) {
        desc->writes[0] = (cw_write){.reg = instr->result, .clears = true, .from_memory = access};
    }
    desc->kind = kinds[instr->kind].name;
    desc->flags = cw_order_flags(kinds[instr->kind].tags | instr->tags);
    if (instr->kind == LITMUS_BRANCH) {
        desc->branch = desc->read_count ? CW_CONDITIONAL : CW_JUMP;
    }
    desc->fence = instr->fence;
    desc->text = instr->text;
    desc->where = (cw_where){test->path, instr->line};
    return desc;
}
