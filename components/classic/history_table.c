/* A branch history table. An entry holds a branch's address, whether it was last taken, and its
 * target; and perhaps the instruction at the target, which then need not be fetched. */
#include <corewire/predictor.h>

typedef struct entry {
    uint64_t pc;
    uint64_t target; /* 0 if it was not taken */
} entry;

typedef struct history_table {
    cw_predictor base;
    unsigned entries, bits;
    bool holds_instruction;
    entry *table;
} history_table;

static uint64_t target(void *state, const cw_branch_event *branch, void *note) {
    (void)note;
    const history_table *self = state;
    const entry *found = &self->table[cw_pc_hash(branch->pc, self->bits)];
    return found->pc == branch->pc ? found->target : 0;
}

static void train(void *state, const cw_branch_event *branch, void *note) {
    (void)note;
    history_table *self = state;
    entry *found = &self->table[cw_pc_hash(branch->pc, self->bits)];
    if (branch->taken || found->pc == branch->pc) {
        *found = (entry){branch->pc, branch->taken ? branch->target : 0};
    }
}

/* For a machine of 32-bit addresses and instructions. */
static uint64_t storage(const void *state) {
    const history_table *self = state;
    return (uint64_t)self->entries *
           (32 - self->bits + 1 + 32 + (self->holds_instruction ? 32 : 0));
}

static bool init(void *state) {
    history_table *self = state;
    self->table = CW_NEW(self->base.component.arena, entry, self->entries);
    self->base.latency = self->holds_instruction ? 0 : self->base.latency;
    return cw_index_bits(&self->base.component, "entries", self->entries, &self->bits);
}

static const cw_param params[] = {
    CW_UINT(history_table, entries, .init = 64, .min = 1, .help = "direct-mapped; a power of two"),
    CW_BOOL(history_table, holds_instruction, .init = true,
            .help = "an entry supplies the target instruction itself"),
    CW_PARAM("target_fetch", UINT, cw_predictor, latency, .init = 1, .max = 1000,
             .help = "cycles lost fetching the target instruction, if the entry does not hold it"),
};

static const cw_predictor_hooks hooks = {
    .target = target, .train = train, .storage = storage, .kinds = CW_ALL_BRANCHES};

CW_PREDICTOR_TYPE(history_table, history_table, &hooks, CW_PARAMS(params), .init = init,
                  .help = "each branch's last outcome, its target and the instruction there");
