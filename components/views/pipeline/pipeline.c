/* The life of each instruction in a window, with why it waited, and how busy and how full each part
 * of the core was. --html and --kanata draw from it. */
#include "pipeline.h"

#include <string.h>

enum { MOST_ATTEMPTS = 4 }; /* lives followed for each instruction of the window, on average */

static life *find_life(const pipeline *self, const cw_instr *instr) {
    life *it = &self->lives[instr->index];
    return instr->tag && it->tag == instr->tag ? it : NULL;
}

static void reach(pipeline *self, life *it, step reached) {
    bool over = it->at[ENDED] < cw_now(&self->waits.base);
    it->at[reached] = cw_now(&self->waits.base);
    if (self->log && !over) {
        kanata_step(self, it, reached);
    }
}

static void squash(pipeline *self, life *it) {
    if (it->tag && it->at[ENDED] == CW_NEVER) {
        it->flushed = true;
        reach(self, it, ENDED);
    }
}

static life *begin_life(pipeline *self, const cw_instr *instr) {
    life *it = &self->lives[instr->index];
    squash(self, it);
    rows_keep(self, it);
    it->tag = instr->tag;
    it->number = self->begun++;
    it->seq = instr->seq;
    it->code = rows_code(self, instr);
    it->producers.count = it->wait_count = 0;
    it->flushed = false;
    memset(it->at, 0xff, sizeof it->at);
    self->newest_seq = CW_MAX(self->newest_seq, instr->seq);
    if (self->log) {
        kanata_begin(self, it);
    }
    return it;
}

/* NULL outside the window. */
static life *life_of(pipeline *self, const cw_instr *instr) {
    if (instr->seq - self->first_seq >= self->count || !instr->tag) {
        return NULL;
    }
    life *it = find_life(self, instr);
    return it || self->begun == (uint64_t)MOST_ATTEMPTS * self->count ? it
                                                                      : begin_life(self, instr);
}

static void stamp(pipeline *self, cw_msg msg, step reached) {
    CW_EACH_INSTR (instr, msg) {
        life *it = life_of(self, instr);
        if (it) {
            reach(self, it, reached);
        }
    }
}

/* cw_waits, which works out the reasons, hears of these events too. */
static const char *const passed_on[] = {
    [PASS_STALLED] = "stalled", [PASS_DISPATCHED] = "dispatched", [PASS_ORDERED] = "ordered",
    [PASS_READY] = "ready",     [PASS_GRANTED] = "granted",       [PASS_COMPLETED] = "completed",
    [PASS_RETIRED] = "retired"};

static void pass_on(pipeline *self, passed event, cw_msg msg) {
    self->waits_ports[event]->handler(self, msg);
}

static void on_fetched(void *self, cw_msg msg) { stamp(self, msg, FETCHED); }
static void on_issued(void *self, cw_msg msg) { stamp(self, msg, ISSUED); }
static void on_ordered(void *self, cw_msg msg) { pass_on(self, PASS_ORDERED, msg); }

static void on_dispatched(void *self, cw_msg msg) {
    stamp(self, msg, DISPATCHED);
    pass_on(self, PASS_DISPATCHED, msg);
}

static void on_ready(void *self, cw_msg msg) {
    stamp(self, msg, READY);
    pass_on(self, PASS_READY, msg);
}

static void on_completed(void *self, cw_msg msg) {
    stamp(self, msg, COMPLETED);
    pass_on(self, PASS_COMPLETED, msg);
}

static void on_retired(void *self, cw_msg msg) {
    stamp(self, msg, ENDED);
    pass_on(self, PASS_RETIRED, msg);
}

static void keep_waits(void *state, const cw_instr *instr, const cw_wait_history *history) {
    pipeline *self = state;
    life *it = life_of(self, instr);
    if (!it) {
        return;
    }
    for (it->wait_count = 0; it->wait_count < history->count; it->wait_count++) {
        const cw_wait *waited = &history->waits[it->wait_count];
        const life *culprit = waited->culprit ? find_life(self, waited->culprit) : NULL;
        it->waits[it->wait_count] = (wait){rows_reason(self, waited), waited->cycles,
                                           culprit ? (int64_t)culprit->number : NOBODY};
    }
    if (self->log) {
        kanata_waits(self, it);
    }
}

static void on_renamed(void *state, cw_msg msg) {
    pipeline *self = state;
    CW_EACH_INSTR (instr, msg) {
        life *it = life_of(self, instr);
        for (size_t i = 0; it && i < instr->dep_count; i++) {
            const life *producer = find_life(self, instr->deps[i].producer);
            if (producer) {
                *CW_PUSH(self->waits.base.arena, it->producers) = producer->number;
            }
            if (producer && self->log) {
                kanata_depend(self, it, producer);
            }
        }
    }
}

static void on_flushed(void *state, cw_msg msg) {
    pipeline *self = state;
    uint64_t first = CW_MAX(((const cw_flush *)msg.data)->first, self->first_seq);
    for (uint64_t seq = first; seq <= self->newest_seq; seq++) {
        life *it = &self->lives[seq & self->waits.base.core->ring_mask];
        if (it->seq == seq) {
            squash(self, it);
        }
    }
}

static void on_granted(void *state, cw_msg msg) {
    pipeline *self = state;
    const cw_grants *grants = msg.data;
    for (unsigned i = 0; i < grants->count; i++) {
        self->busy[grants->at[i].instance] += grants->at[i].cycles;
    }
    pass_on(self, PASS_GRANTED, msg);
}

static void on_stalled(void *state, cw_msg msg) {
    pipeline *self = state;
    const cw_stall *stall = msg.data;
    CW_EACH_BIT (pool, stall->pools) {
        self->stalled[pool] += stall->cycles;
    }
    pass_on(self, PASS_STALLED, msg);
}

static bool init(void *state) {
    pipeline *self = state;
    self->kept = (row_set){json_array(), json_array(), json_array()};
    for (size_t event = 0; event < CW_COUNT(passed_on); event++) {
        for (const cw_port *port = cw_waits_ports; port < cw_waits_ports + CW_WAITS_PORTS; port++) {
            if (strcmp(port->name, passed_on[event]) == 0) {
                self->waits_ports[event] = port;
            }
        }
    }
    return cw_waits_init(self);
}

static void start(void *state) {
    pipeline *self = state;
    const cw_core *core = self->waits.base.core;
    self->lives = CW_NEW(self->waits.base.arena, life, core->ring_size);
    self->waits.retired = keep_waits;
    cw_waits_start(self);
    self->first_seq = self->first + (core->input ? core->input->request.warmup : 0);
}

static void clear(void *state) {
    pipeline *self = state;
    memset(self->busy, 0, sizeof self->busy);
    memset(self->stalled, 0, sizeof self->stalled);
}

/* In a log, each instruction must end. */
static void destroy(void *state) {
    pipeline *self = state;
    for (size_t i = 0; self->log && self->lives && i < self->waits.base.core->ring_size; i++) {
        squash(self, &self->lives[i]);
    }
    json_decref(self->kept.rows);
    json_decref(self->kept.code);
    json_decref(self->kept.reasons);
}

static const cw_param params[] = {
    CW_SIZE(pipeline, first,
            .help = "the window's first instruction, counted from the warm-up's end"),
    CW_UINT(pipeline, count, .init = 100000, .min = 1, .help = "instructions in the window"),
    CW_CHOICE(pipeline, rows, .choices = "arrays|text|none",
              .help = "each instruction's row as an array, as the text of one, which takes a tenth "
                      "of the memory, or not at all"),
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
        CW_PARAMS(params), CW_PORTS(ports), .init = init, .learn = cw_waits_learn, .start = start,
        .clear = clear, .json = rows_json, .destroy = destroy);
