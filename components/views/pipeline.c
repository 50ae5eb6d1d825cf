/* The life of each instruction in a window, with why it waited, and how busy and how full each part
 * of the core was. It has only JSON, from which --html and --kanata draw. */
#include <corewire/json.h>
#include <corewire/model.h>
#include <corewire/waits.h>

#include <inttypes.h>
#include <string.h>

typedef enum step { FETCHED, DISPATCHED, READY, ISSUED, COMPLETED, ENDED, STEPS } step;

enum { MOST_ATTEMPTS = 4 }; /* lives kept for each instruction of the window, on average */

typedef struct wait {
    cw_wait wait;
    size_t culprit; /* in `lives`, or SIZE_MAX */
} wait;

/* One attempt at an instruction; a flush starts another. */
typedef struct life {
    const cw_desc *desc;
    uint64_t seq, pc;
    cw_cycle at[STEPS];
    size_t *producers; /* likewise */
    wait *waits;
    uint16_t producer_count, wait_count;
    bool flushed;
} life;

typedef struct slot {
    uint64_t tag;
    size_t life;
} slot;

typedef struct pipeline {
    cw_waits waits;
    uint64_t first;
    unsigned count;
    uint64_t first_seq;
    CW_LIST(life) lives;
    size_t oldest; /* no earlier life is still in flight */
    slot *slots;   /* by place in the ring */
    uint64_t busy[CW_MAX_INSTANCES], stalled[CW_MAX_POOLS];
} pipeline;

/* ---- Listening ---- */

static size_t find_life(const pipeline *self, const cw_instr *instr) {
    const slot *place = &self->slots[instr->index];
    return instr->tag && place->tag == instr->tag ? place->life : SIZE_MAX;
}

/* NULL outside the window. */
static life *life_of(pipeline *self, const cw_instr *instr) {
    if (instr->seq - self->first_seq >= self->count || !instr->tag) {
        return NULL;
    }
    if (find_life(self, instr) == SIZE_MAX) {
        if (self->lives.count == (size_t)MOST_ATTEMPTS * self->count) {
            return NULL;
        }
        self->slots[instr->index] = (slot){instr->tag, self->lives.count};
        life *new = CW_PUSH(self->waits.base.arena, self->lives);
        *new = (life){instr->desc, instr->seq, instr->record ? instr->record->pc : 0};
        memset(new->at, 0xff, sizeof new->at);
    }
    return &self->lives.at[self->slots[instr->index].life];
}

static void stamp(pipeline *self, cw_msg msg, step which) {
    CW_EACH_INSTR (instr, msg) {
        life *it = life_of(self, instr);
        if (it) {
            it->at[which] = cw_now(&self->waits.base);
        }
    }
}

/* Lets cw_waits, which works out the reasons, hear of an event too. */
static void pass_on(void *self, const char *port, cw_msg msg) {
    for (size_t i = 0; i < CW_WAITS_PORTS; i++) {
        if (cw_waits_ports[i].name[0] == port[0] && strcmp(cw_waits_ports[i].name, port) == 0) {
            cw_waits_ports[i].handler(self, msg);
        }
    }
}

static void on_fetched(void *self, cw_msg msg) { stamp(self, msg, FETCHED); }
static void on_issued(void *self, cw_msg msg) { stamp(self, msg, ISSUED); }
static void on_ordered(void *self, cw_msg msg) { pass_on(self, "ordered", msg); }

static void on_dispatched(void *self, cw_msg msg) {
    stamp(self, msg, DISPATCHED);
    pass_on(self, "dispatched", msg);
}

static void on_ready(void *self, cw_msg msg) {
    stamp(self, msg, READY);
    pass_on(self, "ready", msg);
}

static void on_completed(void *self, cw_msg msg) {
    stamp(self, msg, COMPLETED);
    pass_on(self, "completed", msg);
}

static void on_retired(void *self, cw_msg msg) {
    stamp(self, msg, ENDED);
    pass_on(self, "retired", msg);
}

static void keep_waits(void *state, const cw_instr *instr, const cw_history *history) {
    pipeline *self = state;
    life *it = life_of(self, instr);
    if (!it || !history->count) {
        return;
    }
    it->waits = CW_NEW(self->waits.base.arena, wait, history->count);
    it->wait_count = (uint16_t)history->count;
    for (size_t i = 0; i < history->count; i++) {
        const cw_instr *culprit = history->waits[i].culprit;
        it->waits[i] = (wait){history->waits[i], culprit ? find_life(self, culprit) : SIZE_MAX};
    }
}

static void on_renamed(void *state, cw_msg msg) {
    pipeline *self = state;
    CW_EACH_INSTR (instr, msg) {
        life *it = life_of(self, instr);
        if (!it || !instr->dep_count) {
            continue;
        }
        it->producers = CW_NEW(self->waits.base.arena, size_t, instr->dep_count);
        it->producer_count = instr->dep_count;
        for (size_t i = 0; i < instr->dep_count; i++) {
            it->producers[i] = find_life(self, instr->deps[i].producer);
        }
    }
}

static void on_flushed(void *state, cw_msg msg) {
    pipeline *self = state;
    const cw_flush *flush = msg.data;
    while (self->oldest < self->lives.count && self->lives.at[self->oldest].at[ENDED] != CW_NEVER) {
        self->oldest++;
    }
    for (life *it = self->lives.at + self->oldest; it < self->lives.at + self->lives.count; it++) {
        if (it->seq >= flush->first && it->at[ENDED] == CW_NEVER) {
            it->at[ENDED] = cw_now(&self->waits.base);
            it->flushed = true;
        }
    }
}

static void on_granted(void *state, cw_msg msg) {
    pipeline *self = state;
    const cw_grants *grants = msg.data;
    for (unsigned i = 0; i < grants->count; i++) {
        self->busy[grants->at[i].instance] += grants->at[i].cycles;
    }
    pass_on(self, "granted", msg);
}

static void on_stalled(void *state, cw_msg msg) {
    pipeline *self = state;
    const cw_stall *stall = msg.data;
    CW_EACH_BIT (pool, stall->pools) {
        self->stalled[pool] += stall->cycles;
    }
    pass_on(self, "stalled", msg);
}

static void start(void *state) {
    pipeline *self = state;
    const cw_core *core = self->waits.base.core;
    self->slots = CW_NEW(self->waits.base.arena, slot, core->ring_size);
    self->waits.retired = keep_waits;
    cw_waits_start(self);
    self->first_seq = self->first + (core->input ? core->input->request.warmup : 0);
}

static void clear(void *state) {
    pipeline *self = state;
    memset(self->busy, 0, sizeof self->busy);
    memset(self->stalled, 0, sizeof self->stalled);
}

/* ---- JSON. Texts stand once, in lists that the instructions refer to by number. ---- */

typedef struct writer {
    const pipeline *view;
    cw_arena *arena;
    json_t *code, *reasons;
    cw_map code_numbers, reason_numbers;
} writer;

static json_t *code_number(writer *out, const life *it) {
    const uint64_t key[] = {it->desc->id, it->pc};
    void **number = cw_map_put(out->arena, &out->code_numbers, key, sizeof key);
    if (!*number) {
        uint64_t offset = 0;
        const cw_input *input = out->view->waits.base.core->input;
        const char *symbol = input ? cw_input_symbol(input, it->pc, &offset) : NULL;
        const char *place = symbol ? cw_format(out->arena, "%s+0x%" PRIx64, symbol, offset)
                            : it->desc->where.line
                                ? cw_format(out->arena, "line %u", it->desc->where.line)
                                : cw_format(out->arena, "0x%" PRIx64, it->pc);
        char *text = cw_strdup(out->arena, it->desc->text ? it->desc->text : "");
        for (char *tab = text; (tab = strchr(tab, '\t'));) {
            *tab = ' ';
        }
        size_t next = json_array_size(out->code);
        *number = cw_copy(out->arena, &next, sizeof next);
        json_array_append_new(out->code,
                              json_pack("[oo]", cw_json_text(cw_trim(text)), cw_json_text(place)));
    }
    return cw_json_count(*(size_t *)*number);
}

/* Three numbers for each: the reason, the cycles, and the instruction to blame or -1. */
static json_t *waits_json(writer *out, const life *it) {
    json_t *waits = json_array();
    for (size_t i = 0; i < it->wait_count; i++) {
        const wait *at = &it->waits[i];
        const uint64_t key[] = {at->wait.cause, at->wait.detail};
        void **number = cw_map_put(out->arena, &out->reason_numbers, key, sizeof key);
        if (!*number) {
            size_t next = json_array_size(out->reasons);
            *number = cw_copy(out->arena, &next, sizeof next);
            json_array_append_new(
                out->reasons,
                cw_json_text(cw_wait_text(out->view->waits.base.core, &at->wait, out->arena)));
        }
        json_array_append_new(waits, cw_json_count(*(size_t *)*number));
        json_array_append_new(waits, cw_json_count(at->wait.cycles));
        json_array_append_new(waits,
                              json_integer(at->culprit == SIZE_MAX ? -1 : (json_int_t)at->culprit));
    }
    return waits;
}

static json_t *life_json(writer *out, const life *it) {
    json_t *row = json_array();
    json_array_append_new(row, cw_json_count(it->seq));
    json_array_append_new(row, code_number(out, it));
    for (step i = 0; i < STEPS; i++) {
        json_array_append_new(row, it->at[i] == CW_NEVER ? json_null() : cw_json_count(it->at[i]));
    }
    json_array_append_new(row, json_integer(it->flushed));
    json_t *producers = json_array();
    for (size_t i = 0; i < it->producer_count; i++) {
        if (it->producers[i] != SIZE_MAX) {
            json_array_append_new(producers, cw_json_count(it->producers[i]));
        }
    }
    json_array_append_new(row, producers);
    json_array_append_new(row, waits_json(out, it));
    return row;
}

static json_t *units_json(const pipeline *self) {
    const cw_core *core = self->waits.base.core;
    json_t *units = json_array();
    for (const cw_unit *unit = core->units; unit < core->units + core->unit_count; unit++) {
        uint64_t busy = 0;
        CW_EACH_BIT (instance, unit->instances) {
            busy += self->busy[instance];
        }
        if (!unit->group) {
            json_array_append_new(units,
                                  json_pack("{so si so}", "name", cw_json_text(unit->name), "count",
                                            unit->count, "busy", cw_json_count(busy)));
        }
    }
    return units;
}

static json_t *pools_json(const pipeline *self) {
    json_t *pools = json_array();
    for (size_t i = 0; i < self->waits.base.core->pools.count; i++) {
        const cw_pool *pool = self->waits.base.core->pools.at[i];
        double average =
            (double)pool->entry_cycles / (double)cw_model_cycles(self->waits.base.model);
        json_array_append_new(
            pools, json_pack("{so so si so so}", "owner", cw_json_text(pool->owner->name), "name",
                             cw_json_text(pool->name), "size", pool->size, "average",
                             cw_json_real(average), "stalled", cw_json_count(self->stalled[i])));
    }
    return pools;
}

static json_t *json(void *state) {
    const pipeline *self = state;
    writer out = {self, cw_arena_new(), json_array(), json_array()};
    json_t *lives = json_array();
    for (size_t i = 0; i < self->lives.count; i++) {
        json_array_append_new(lives, life_json(&out, &self->lives.at[i]));
    }
    cw_arena_free(out.arena);
    return json_pack("{so so so so so}", "units", units_json(self), "pools", pools_json(self),
                     "code", out.code, "reasons", out.reasons, "instructions", lives);
}

static const cw_param params[] = {
    CW_SIZE(pipeline, first,
            .help = "the window's first instruction, counted from the warm-up's end"),
    CW_UINT(pipeline, count, .init = 100000, .min = 1, .help = "instructions in the window"),
};

#define TAP(name, message, text) CW_IN(name, message, on_##name, .flags = CW_TAP, .help = (text))

static const cw_port ports[] = {
    TAP(fetched, cw_instr_msg, "entered the front end"),
    TAP(dispatched, cw_instr_msg, "entered the back end"),
    TAP(renamed, cw_instr_msg, "for its dependencies"),
    TAP(ordered, cw_order_msg, "for its memory dependencies"),
    TAP(ready, cw_instr_msg, "has its operands"),
    TAP(granted, cw_grant_msg, "the units taken"),
    TAP(issued, cw_instr_msg, "began to execute"),
    TAP(completed, cw_instr_msg, "has executed"),
    TAP(retired, cw_instr_msg, "left the core"),
    TAP(flushed, cw_flushed_msg, "was squashed"),
    TAP(stalled, cw_stall_msg, "why dispatch waits"),
};

CW_TYPE(pipeline, pipeline, .kind = "view",
        .help = "each instruction's stages and waits as JSON, for --html and --kanata",
        CW_PARAMS(params), CW_PORTS(ports), .init = cw_waits_init, .learn = cw_waits_learn,
        .start = start, .clear = clear, .json = json);
