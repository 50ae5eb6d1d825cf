#include "shapes.h"

enum { REGISTERS = 256 };

const cw_isa *trace_isa(const cw_trace_hooks *hooks, cw_arena *arena) {
    enum { INT, FP, FLAGS, CLASSES };
    static const char *const names[CLASSES] = {"int", "fp", "flags"};
    cw_register *registers = CW_NEW(arena, cw_register, REGISTERS);
    cw_register_class *classes = CW_NEW(arena, cw_register_class, CLASSES);
    cw_reg *members[CLASSES];
    for (size_t i = 0; i < CLASSES; i++) {
        members[i] = CW_NEW(arena, cw_reg, REGISTERS);
        classes[i] = (cw_register_class){names[i], members[i], 0};
    }
    registers[0].name = "";
    for (unsigned reg = 1; reg < REGISTERS; reg++) {
        bool fp = reg >= hooks->first_fp && reg <= hooks->last_fp;
        size_t class = reg == hooks->flags_register ? FLAGS : fp ? FP : INT;
        members[class][classes[class].count++] = (cw_reg)reg;
        registers[reg].name =
            class == FLAGS ? "flags" : cw_format(arena, "%c%u", fp ? 'f' : 'r', reg);
    }
    cw_isa isa = {"trace", registers, REGISTERS, classes, CLASSES, .generic = true};
    return cw_copy(arena, &isa, sizeof isa);
}

/* Such as "load r3 <- r6 r7". */
static const char *text_of(const cw_core *core, const cw_desc *desc) {
    char text[2 * CW_TRACE_OPERANDS * sizeof " flags" + sizeof " <-"] = "", *end = text;
    for (size_t i = 0; i < desc->write_count; i++) {
        end += sprintf(end, " %s", core->input->isa->registers[desc->writes[i].reg].name);
    }
    for (size_t i = 0; i < desc->read_count; i++) {
        end += sprintf(end, i ? " %s" : " <- %s",
                       core->input->isa->registers[desc->reads[i].reg].name);
    }
    return cw_format(core->arena, "%s%s", desc->kind, text);
}

static size_t count_registers(const uint8_t *places) {
    size_t count = 0;
    for (size_t i = 0; i < CW_TRACE_OPERANDS; i++) {
        count += places[i] != 0;
    }
    return count;
}

static const cw_desc *describe(cw_core *core, const cw_trace_op *op, cw_error *error) {
    cw_desc *desc = cw_desc_new(core, count_registers(op->reads), count_registers(op->writes), 0);
    bool accesses = op->flags & (CW_LOAD | CW_STORE), loads = op->flags & CW_LOAD;
    cw_read *read = desc->reads;
    cw_write *write = desc->writes;
    for (size_t i = 0; i < CW_TRACE_OPERANDS; i++) {
        if (op->reads[i]) {
            *read++ =
                (cw_read){.reg = op->reads[i], .address = accesses && !(op->data_reads >> i & 1)};
        }
        if (op->writes[i]) {
            *write++ = (cw_write){.reg = op->writes[i],
                                  .clears = true,
                                  .from_memory = loads && !(op->early_writes >> i & 1)};
        }
    }
    desc->flags = op->flags;
    desc->branch = op->branch;
    desc->size = op->size;
    desc->kind = op->kind;
    desc->text = text_of(core, desc);
    desc->where = (cw_where){core->input->name, 0};
    return cw_desc_finish(core, desc, error) ? desc : NULL;
}

const cw_desc *cw_trace_describe(cw_trace_shapes *shapes, const cw_trace_op *op, cw_error *error) {
    void **known = cw_map_put(shapes->core->arena, &shapes->all, op, sizeof *op);
    if (!*known) {
        *known = (void *)describe(shapes->core, op, error);
    }
    return *known;
}
