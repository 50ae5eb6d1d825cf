/* How many micro-ops each cycle issued, and how full each scheduler was as cycles ended. */
#include <corewire/json.h>
#include <corewire/machine.h>
#include <corewire/view.h>

#include <stdlib.h>
#include <string.h>

/* A scheduler, or a load or store queue that LLVM names as a resource. Such a queue's entry counts
 * here only until its instruction completes, though it is held until that retires. */
typedef struct queue {
    const char *name;
    const cw_pool *pool;
    unsigned size, place;
    uint32_t accesses; /* CW_LOAD or CW_STORE, for those queues */
    uint64_t peak, entry_cycles;
} queue;

typedef struct scheduler_stats {
    cw_component base;
    CW_LIST(queue) queues;
    cw_tally issued;
    int64_t accessing[2]; /* loads and stores between dispatch and completion */
    uint64_t *completed;  /* by ring index, the tag of the last to complete there */
} scheduler_stats;

static void on_issued(void *state, cw_msg msg) {
    scheduler_stats *self = state;
    uint64_t uops = 0;
    CW_EACH_INSTR (instr, msg) {
        uops += instr->desc->uops;
    }
    cw_tally_add(&self->issued, &self->base, uops);
}

static void count_access(scheduler_stats *self, const cw_instr *instr, int change) {
    self->accessing[0] += instr->desc->flags & CW_LOAD ? change : 0;
    self->accessing[1] += instr->desc->flags & CW_STORE ? change : 0;
}

static void on_dispatched(void *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        count_access(self, instr, 1);
    }
}

static void on_completed(void *state, cw_msg msg) {
    scheduler_stats *self = state;
    CW_EACH_INSTR (instr, msg) {
        count_access(self, instr, -1);
        self->completed[instr->index] = instr->tag;
    }
}

static void on_flushed(void *state, cw_msg msg) {
    scheduler_stats *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    self->accessing[0] = self->accessing[1] = 0;
    for (uint64_t seq = core->retired; seq < CW_MIN(flush->first, flush->dispatched); seq++) {
        const cw_instr *instr = cw_instr_at(core, seq);
        count_access(self, instr, self->completed[instr->index] != instr->tag);
    }
}

static void sample(void *state, uint64_t cycles) {
    scheduler_stats *self = state;
    for (queue *at = self->queues.at; at < self->queues.at + self->queues.count; at++) {
        uint64_t used =
            at->pool ? at->pool->used : (uint64_t)self->accessing[at->accesses == CW_STORE];
        at->peak = CW_MAX(at->peak, used);
        at->entry_cycles += used * cycles;
    }
}

static queue *queue_named(scheduler_stats *self, const char *name) {
    for (size_t i = 0; i < self->queues.count; i++) {
        if (strcmp(self->queues.at[i].name, name) == 0) {
            return &self->queues.at[i];
        }
    }
    const cw_core *core = self->base.core;
    queue *added = CW_PUSH(self->base.arena, self->queues);
    *added = (queue){.name = name, .place = CW_MAX_UNITS + (unsigned)self->queues.count};
    for (size_t unit = 0; unit < core->unit_count; unit++) {
        if (strcmp(core->units[unit].name, name) == 0) {
            added->place = core->units[unit].listed;
        }
    }
    return added;
}

static bool add_access_queue(scheduler_stats *self, const cw_machine *machine, unsigned resource,
                             uint32_t accesses) {
    if (!resource || !machine->out_of_order || machine->resources[resource].buffer_size <= 0) {
        return false;
    }
    queue *added = queue_named(self, machine->resources[resource].name);
    added->pool = NULL;
    added->size = (unsigned)machine->resources[resource].buffer_size;
    added->accesses = accesses;
    return true;
}

static int by_place(const void *left, const void *right) {
    return (int)((const queue *)left)->place - (int)((const queue *)right)->place;
}

static void prepare(void *state) {
    scheduler_stats *self = state;
    const cw_core *core = self->base.core;
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        bool lock = pool->cause == CW_CAUSE_LOCK;
        if (lock || (pool->cause == CW_CAUSE_SCHEDULER && pool->size)) {
            queue *added = queue_named(self, pool->owner->name);
            added->pool = pool;
            added->size = lock ? 0 : pool->size;
        }
    }
    const cw_machine *machine = core->input ? cw_input_machine(core->input) : NULL;
    bool loads = machine && add_access_queue(self, machine, machine->load_queue, CW_LOAD);
    bool stores = machine && add_access_queue(self, machine, machine->store_queue, CW_STORE);
    if (!loads && !stores) {
        cw_mute(&self->base, "dispatched");
        cw_mute(&self->base, "completed");
        cw_mute(&self->base, "flushed");
    }
    if (self->queues.count) {
        qsort(self->queues.at, self->queues.count, sizeof(queue), by_place);
    }
}

static void start(void *state) {
    scheduler_stats *self = state;
    self->completed = CW_NEW(self->base.arena, uint64_t, self->base.core->ring_size);
}

static void clear(void *state) {
    scheduler_stats *self = state;
    self->issued = (cw_tally){0};
    for (size_t i = 0; i < self->queues.count; i++) {
        self->queues.at[i].peak = self->queues.at[i].entry_cycles = 0;
    }
}

static double average_of(const scheduler_stats *self, const queue *at) {
    return cw_ratio(at->entry_cycles, cw_model_cycles(self->base.model));
}

static void report(void *state, FILE *out) {
    const scheduler_stats *self = state;
    const queue *end = self->queues.at + self->queues.count;
    cw_page page = {.out = out};
    cw_put(&page, "\n\nSchedulers - number of cycles where we saw N micro opcodes issued:\n"
                  "[# issued], [# cycles]\n");
    cw_put_tally(&page, &self->issued, &self->base, (cw_tally_style){10, false, cw_put_exact});
    cw_put(&page, "\nScheduler's queue usage:\n");
    bool used = false;
    for (const queue *at = self->queues.at; at < end; at++) {
        used |= at->peak != 0;
    }
    if (!used) {
        cw_put(&page, "No scheduler resources used.\n");
        return;
    }
    cw_put(&page, "[1] Resource name.\n"
                  "[2] Average number of used buffer entries.\n"
                  "[3] Maximum number of used buffer entries.\n"
                  "[4] Total number of buffer entries.\n\n"
                  " [1]            [2]        [3]        [4]\n");
    for (const queue *at = self->queues.at; at < end; at++) {
        if (at->size) {
            cw_put(&page, at->name);
            cw_pad(&page, 17);
            cw_put_uint(&page, (uint64_t)(average_of(self, at) * 10 + 0.5) / 10);
            cw_pad(&page, 28);
            cw_put_uint(&page, at->peak);
            cw_pad(&page, 39);
            cw_put_uint(&page, at->size);
            cw_put(&page, "\n");
        }
    }
}

static json_t *json(void *state) {
    const scheduler_stats *self = state;
    json_t *queues = json_array();
    for (const queue *at = self->queues.at; at < self->queues.at + self->queues.count; at++) {
        if (at->size) {
            json_array_append_new(queues,
                                  json_pack("{sosfsIsI}", "Name", cw_json_text(at->name), "Average",
                                            average_of(self, at), "Maximum", (json_int_t)at->peak,
                                            "Size", (json_int_t)at->size));
        }
    }
    return json_pack("{soso}", "CyclesIssuing", cw_tally_json(&self->issued, &self->base), "Queues",
                     queues);
}

static const cw_port ports[] = {
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_TAP, .help = "for their micro-ops"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "loads and stores"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "loads and stores"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_TAP, .help = "to count them again"),
};

CW_TYPE(scheduler_stats, scheduler_stats, .kind = "view",
        .help = "micro-ops issued a cycle, and how full the schedulers are", CW_PORTS(ports),
        .place = CW_PLACE_AFTER_INFO + 110, .prepare = prepare, .start = start, .sample = sample,
        .clear = clear, .report = report, .json = json);
