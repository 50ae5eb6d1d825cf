/* Why dispatch stalled, and how much of its width each cycle used. */
#include <corewire/json.h>
#include <corewire/view.h>

static const struct {
    const char *key, *label;
    unsigned causes;
} reasons[] = {
    {"RAT", "Register unavailable:", 1U << CW_CAUSE_REGISTERS | 1U << CW_CAUSE_OPERAND},
    {"RCU", "Retire tokens unavailable:", 1U << CW_CAUSE_ROB},
    {"SCHEDQ", "Scheduler full:", 1U << CW_CAUSE_SCHEDULER},
    {"LQ", "Load queue full:", 1U << CW_CAUSE_LOAD_QUEUE},
    {"SQ", "Store queue full:", 1U << CW_CAUSE_STORE_QUEUE},
    {"GROUP",
     "Static restrictions on the dispatch group:", 1U << CW_CAUSE_LOCK | 1U << CW_CAUSE_UNIT},
    {"USH", "Uncategorised Structural Hazard:", 1U << CW_CAUSE_HAZARD},
};

typedef struct dispatch_stats {
    cw_component base;
    uint64_t stalls[CW_CAUSES];
    cw_tally slots;
} dispatch_stats;

static void on_slots(void *state, cw_msg msg) {
    dispatch_stats *self = state;
    cw_tally_add(&self->slots, &self->base, msg.value);
}

static void on_stalled(void *state, cw_msg msg) {
    dispatch_stats *self = state;
    const cw_stall *stall = msg.data;
    CW_EACH_BIT (cause, stall->causes) {
        self->stalls[cause] += stall->cycles;
    }
}

static void clear(void *state) {
    dispatch_stats *self = state;
    *self = (dispatch_stats){.base = self->base};
}

static uint64_t stalls_for(const dispatch_stats *self, size_t reason) {
    uint64_t cycles = 0;
    CW_EACH_BIT (cause, reasons[reason].causes) {
        cycles += self->stalls[cause];
    }
    return cycles;
}

static void report(void *state, FILE *out) {
    const dispatch_stats *self = state;
    uint64_t cycles = cw_model_cycles(self->base.model);
    cw_page page = {.out = out};
    cw_put(&page, "\n\nDynamic Dispatch Stall Cycles:\n");
    for (size_t i = 0; i < CW_COUNT(reasons); i++) {
        cw_put(&page, reasons[i].key);
        cw_pad(&page, 8);
        cw_put(&page, "- ");
        cw_put(&page, reasons[i].label);
        cw_pad(&page, 53);
        if (stalls_for(self, i)) {
            cw_put_share(&page, stalls_for(self, i), cycles);
        } else {
            cw_put(&page, "0");
        }
        cw_put(&page, "\n");
    }
    cw_put(&page, "\n\nDispatch Logic - number of cycles where we saw N micro opcodes dispatched:\n"
                  "[# dispatched], [# cycles]\n");
    cw_put_tally(&page, &self->slots, &self->base, (cw_tally_style){14, false, cw_put_real});
}

static json_t *json(void *state) {
    json_t *result = json_object();
    for (size_t i = 0; i < CW_COUNT(reasons); i++) {
        json_object_set_new(result, reasons[i].key, json_integer((json_int_t)stalls_for(state, i)));
    }
    const dispatch_stats *self = state;
    json_object_set_new(result, "CyclesDispatching", cw_tally_json(&self->slots, &self->base));
    return result;
}

static const cw_port ports[] = {
    CW_IN(slots, cw_count_msg, on_slots, .flags = CW_TAP, .help = "micro-ops dispatched"),
    CW_IN(stalled, cw_stall_msg, on_stalled, .flags = CW_TAP, .help = "stalls and their causes"),
};

CW_TYPE(dispatch_stats, dispatch_stats, .kind = "view",
        .help = "dispatch stalls by cause, and micro-ops dispatched a cycle", CW_PORTS(ports),
        .place = CW_PLACE_AFTER_INFO + 100, .clear = clear, .report = report, .json = json);
