/* How many instructions each cycle retired, and how many micro-ops were in flight as cycles ended.
 * One counts from the cycle in which it dispatches, though the buffer took its entry earlier. */
#include <corewire/json.h>
#include <corewire/view.h>

typedef struct retire_stats {
    cw_component base;
    cw_tally retired;
    int64_t used; /* below 0 while an instruction that has retired is still dispatching */
    uint64_t peak, entry_cycles;
} retire_stats;

static unsigned entries_of(const cw_desc *desc) {
    return desc->uops && desc->rob_slots ? desc->rob_slots : desc->uops;
}

static void *learn(void *state, cw_desc *desc) {
    (void)state;
    return (void *)(uintptr_t)entries_of(desc);
}

static void on_slots(void *state, cw_msg msg) {
    ((retire_stats *)state)->used += (int64_t)msg.value;
}

static void on_dispatched(void *state, cw_msg msg) {
    retire_stats *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->used += (int64_t)entries_of(instr->desc) - instr->desc->uops;
    }
}

static void on_retired(void *state, cw_msg msg) {
    retire_stats *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->used -= (int64_t)(uintptr_t)cw_note(&self->base, instr->desc);
    }
    cw_tally_add(&self->retired, &self->base, msg.value);
}

static void on_flushed(void *state, cw_msg msg) {
    retire_stats *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    self->used = 0;
    for (uint64_t seq = core->retired; seq < CW_MIN(flush->first, flush->dispatched); seq++) {
        self->used += entries_of(cw_instr_at(core, seq)->desc);
    }
}

static void prepare(void *state) {
    retire_stats *self = state;
    const cw_core *core = self->base.core;
    bool by_uops = core->stream.closed;
    for (size_t i = 0; i < core->descs.count; i++) {
        by_uops &= entries_of(core->descs.at[i]) == core->descs.at[i]->uops;
    }
    if (by_uops) {
        cw_mute(&self->base, "dispatched");
    }
}

static void sample(void *state, uint64_t cycles) {
    retire_stats *self = state;
    uint64_t used = (uint64_t)CW_MAX(self->used, 0);
    self->peak = CW_MAX(self->peak, used);
    self->entry_cycles += used * cycles;
}

static void clear(void *state) {
    retire_stats *self = state;
    *self = (retire_stats){.base = self->base, .used = self->used};
}

static unsigned size_of(const retire_stats *self) {
    const cw_pool *buffer = cw_core_pool(self->base.core, CW_CAUSE_ROB);
    return buffer ? buffer->size : 0;
}

static void put_entries(cw_page *page, const char *label, uint64_t entries, unsigned size) {
    cw_put(page, label);
    cw_put_uint(page, entries);
    cw_put(page, "  ( ");
    if (size) {
        cw_put_real(page, cw_ratio(entries, size) * 100, 1);
    } else {
        cw_put(page, entries ? "inf" : "-nan"); /* as llvm-mca prints it without a buffer */
    }
    cw_put(page, "% )\n");
}

static void report(void *state, FILE *out) {
    const retire_stats *self = state;
    uint64_t cycles = cw_model_cycles(self->base.model);
    cw_page page = {.out = out};
    cw_put(&page,
           "\n\nRetire Control Unit - number of cycles where we saw N instructions retired:\n"
           "[# retired], [# cycles]\n");
    cw_put_tally(&page, &self->retired, &self->base, (cw_tally_style){11, true, cw_put_exact});
    cw_put(&page, "\nTotal ROB Entries:                ");
    cw_put_uint(&page, size_of(self));
    put_entries(&page, "\nMax Used ROB Entries:             ", self->peak, size_of(self));
    put_entries(&page,
                "Average Used ROB Entries per cy:  ", cycles ? self->entry_cycles / cycles : 0,
                size_of(self));
}

static json_t *json(void *state) {
    const retire_stats *self = state;
    return json_pack("{sosIsIsf}", "CyclesRetiring", cw_tally_json(&self->retired, &self->base),
                     "Size", (json_int_t)size_of(self), "Maximum", (json_int_t)self->peak,
                     "Average", cw_ratio(self->entry_cycles, cw_model_cycles(self->base.model)));
}

static const cw_port ports[] = {
    CW_IN(slots, cw_count_msg, on_slots, .flags = CW_TAP, .help = "micro-ops dispatched"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "for fused ones"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "those that leave"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "to count them again"),
};

CW_TYPE(retire_stats, retire_stats, .kind = "view",
        .help = "instructions retired a cycle, and how full the reorder buffer is", CW_PORTS(ports),
        .place = CW_PLACE_AFTER_INFO + 120, .learn = learn, .prepare = prepare, .sample = sample,
        .clear = clear, .report = report, .json = json);
