/* Pushes and pops step the stack pointer in the front end. The next instruction that works it out
 * for itself first needs one more micro-op, which brings the register up to date. */
#include <corewire/amendment.h>

#include <strings.h>

typedef struct stack_engine {
    cw_component base;
    cw_words steps;
    const char *pointer;
    cw_out out;

    cw_reg reg;
    bool behind; /* the register lacks some steps */
    uint64_t updates;
} stack_engine;

/* The note of an instruction that changes the register. */
typedef struct role {
    bool steps, writes;
    const cw_desc *updating; /* what it becomes when the register is behind, if it reads that too */
} role;

static const cw_desc *with_update(cw_core *core, const cw_desc *desc) {
    cw_desc *longer = cw_desc_vary(core, desc);
    longer->uops++;
    longer->rob_slots++;
    cw_lengthen(longer, 1);
    cw_desc_publish(core, longer);
    return longer;
}

static void *learn(void *state, cw_desc *desc) {
    stack_engine *self = state;
    role own = {.steps = cw_desc_matches(desc, &self->steps)};
    for (size_t i = 0; i < desc->write_count; i++) {
        own.writes |= desc->writes[i].reg == self->reg;
    }
    bool reads = false;
    for (size_t i = 0; i < desc->read_count; i++) {
        reads |= desc->reads[i].reg == self->reg;
    }
    if (reads && own.writes && !own.steps && !desc->varies) {
        own.updating = with_update(self->base.core, desc);
    }
    return own.steps || own.writes ? cw_copy(self->base.arena, &own, sizeof own) : NULL;
}

/* Until it sends an instruction on, this stage stands in for the source as the writer of `desc`. */
static void on_instructions(void *state, cw_msg msg) {
    stack_engine *self = state;
    CW_EACH_INSTR (instr, msg) {
        const role *own = cw_note(&self->base, instr->desc);
        if (!own) {
            continue;
        }
        if (own->updating && self->behind) {
            instr->desc = own->updating;
            self->updates++;
        }
        self->behind = own->steps || (self->behind && !own->writes);
    }
    cw_send(&self->out, msg);
}

/* An input without the register, such as a listing, is left as it is. */
static void begin(void *state) {
    stack_engine *self = state;
    const cw_isa *isa = self->base.core->isa;
    for (size_t reg = 1; reg < isa->register_count && !self->reg; reg++) {
        const char *name = isa->registers[reg].name;
        self->reg = strcasecmp(name + (*name == '%'), self->pointer) == 0 ? (cw_reg)reg : 0;
    }
}

static const cw_param params[] = {
    CW_WORDS(stack_engine, steps, .required = true,
             .help = "patterns for the instructions that it serves"),
    CW_TEXT(stack_engine, pointer, .required = true, .help = "the name of the stack pointer"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .help = "in program order, before dispatch"),
    CW_OUT(stack_engine, out, cw_instr_msg, .help = "the same, at once"),
};

static const cw_counter counters[] = {CW_COUNTER(stack_engine, updates, "micro-ops added")};

CW_TYPE(stack_engine, stack_engine, .kind = "stage",
        .help = "adds the micro-op that updates the stack pointer after pushes and pops",
        CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters), .begin = begin, .learn = learn);
