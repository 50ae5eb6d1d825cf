/* Fuses an instruction into the one before it, whose result it reads. The second of the pair then
 * takes no dispatch slot, no queue entry, no unit and no time of its own. */
#include <corewire/core.h>

typedef struct macro_fusion {
    cw_component base;
    cw_words first, second;
    unsigned saves;
    cw_out out;

    uint64_t fused;
} macro_fusion;

/* The note of an instruction that can be part of a pair. */
typedef struct role {
    bool leads;
    const cw_desc *fused; /* what it becomes when it follows, if it can */
} role;

static void *learn(void *state, cw_desc *desc) {
    macro_fusion *self = state;
    role own = {.leads = !desc->varies && cw_desc_matches(desc, &self->first)};
    if (!desc->varies && !(desc->flags & CW_ACCESSES) && cw_desc_matches(desc, &self->second)) {
        cw_desc *fused = cw_desc_vary(self->base.core, desc);
        fused->latency = fused->uops = fused->rob_slots = fused->use_count = 0;
        for (size_t i = 0; i < fused->write_count; i++) {
            fused->writes[i].latency = 0;
        }
        cw_advance *early = CW_NEW(self->base.arena, cw_advance, 1);
        early->cycles = (int16_t)self->saves;
        for (size_t i = 0; i < fused->read_count; i++) { /* its own bypasses no longer apply */
            fused->reads[i].advances = early;
            fused->reads[i].advance_count = self->saves != 0;
        }
        cw_desc_publish(self->base.core, fused);
        own.fused = fused;
    }
    return own.leads || own.fused ? cw_copy(self->base.arena, &own, sizeof own) : NULL;
}

static bool feeds(const cw_core *core, const cw_desc *first, const cw_desc *second) {
    for (size_t i = 0; i < first->write_count; i++) {
        for (size_t j = 0; j < second->read_count; j++) {
            if (core->homes[first->writes[i].reg].reg == core->homes[second->reads[j].reg].reg) {
                return true;
            }
        }
    }
    return false;
}

/* Until it sends an instruction on, this stage stands in for the source as the writer of `desc`. */
static void on_instructions(void *state, cw_msg msg) {
    macro_fusion *self = state;
    CW_EACH_INSTR (instr, msg) {
        const role *own = cw_note(&self->base, instr->desc);
        if (!own || !own->fused || !instr->seq) {
            continue;
        }
        const cw_desc *before = cw_instr_at(self->base.core, instr->seq - 1)->desc;
        const role *other = cw_note(&self->base, before);
        if (other && other->leads && feeds(self->base.core, before, instr->desc)) {
            instr->desc = own->fused;
            self->fused++;
        }
    }
    cw_send(&self->out, msg);
}

/* Each entry of the reorder buffer may now stand for two instructions. */
static void prepare(void *state) {
    cw_component *self = state;
    for (size_t i = 0; i < self->core->pools.count; i++) {
        const cw_pool *pool = self->core->pools.at[i];
        cw_hold(self, pool->cause == CW_CAUSE_ROB ? pool->size : 0);
    }
}

static const cw_param params[] = {
    CW_WORDS(macro_fusion, first, .required = true, .help = "patterns for the first of a pair"),
    CW_WORDS(macro_fusion, second, .required = true,
             .help = "and for the second, which touches no memory"),
    CW_UINT(macro_fusion, saves, .max = 255,
            .help = "cycles by which a pair is quicker than its first instruction alone"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .help = "in program order, before dispatch"),
    CW_OUT(macro_fusion, out, cw_instr_msg, .help = "the same, at once"),
};

static const cw_counter counters[] = {CW_COUNTER(macro_fusion, fused, "pairs fused")};

CW_TYPE(macro_fusion, macro_fusion, .kind = "stage",
        .help = "makes one micro-op of two instructions", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .learn = learn, .prepare = prepare);
