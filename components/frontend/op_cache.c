/* The supply of micro-ops: so many a cycle from an op cache and fewer from the decoders, with a
 * limit on taken branches. It works out the cycle in which each instruction reaches the micro-op
 * queue, and holds dispatch back until then, so it fits any core without new wires. */
#include <corewire/events.h>

typedef struct op_cache {
    cw_component base;
    unsigned size, ways, line, width, decode_width, taken_branches, queue;
    cw_out stall;

    uint64_t *lines; /* by set, the most recently used first; one more than the line's number */
    size_t sets;
    uint64_t current; /* likewise, the line being supplied from */
    bool hit;
    cw_cycle cycle;           /* in which the latest instruction is supplied */
    unsigned supplied, taken; /* in that cycle */
    uint64_t tag;             /* of that instruction */
    cw_cycle *left;           /* when each of the last `queue` instructions left the queue */
    uint64_t hits, misses;
} op_cache;

static bool look_up(op_cache *self, uint64_t line) {
    uint64_t *set = &self->lines[line % self->sets * self->ways];
    uint64_t moved = line;
    for (size_t way = 0; way < self->ways; way++) {
        uint64_t found = set[way];
        set[way] = moved;
        if (found == line) {
            return true;
        }
        moved = found;
    }
    return false;
}

static void supply(op_cache *self, const cw_instr *instr) {
    const cw_record *record = instr->record;
    uint64_t line = record ? record->pc / self->line + 1 : self->current;
    if (line != self->current) {
        self->hit = !self->size || look_up(self, line);
        self->current = line;
    }
    *(self->hit ? &self->hits : &self->misses) += 1;
    unsigned slots = CW_MIN(instr->desc->uops, 1);
    bool full = slots && (self->supplied >= (self->hit ? self->width : self->decode_width) ||
                          self->taken >= self->taken_branches);
    cw_cycle cycle = CW_MAX(self->cycle + full, self->left[instr->seq % self->queue]);
    if (cycle > self->cycle) {
        self->cycle = cycle;
        self->supplied = self->taken = 0;
    }
    self->supplied += slots;
    self->taken += record && record->taken;
    self->tag = instr->tag;
}

static void on_candidate(void *state, cw_msg msg) {
    op_cache *self = state;
    const cw_instr *instr = cw_msg_instr(msg, 0);
    cw_cycle now = cw_now(&self->base);
    if (instr->tag != self->tag) {
        supply(self, instr);
    }
    self->left[instr->seq % self->queue] = now;
    if (self->cycle > now) {
        cw_send(&self->stall, cw_msg_of(NULL, self->cycle - now));
    }
}

static bool init(void *state) {
    op_cache *self = state;
    self->hit = true;
    self->sets = CW_MAX(self->size / self->ways, 1);
    self->lines = CW_NEW(self->base.arena, uint64_t, self->sets * self->ways);
    self->left = CW_NEW(self->base.arena, cw_cycle, self->queue);
    return true;
}

static const cw_param params[] = {
    CW_UINT(op_cache, size, .help = "lines of code that it holds; 0 always hits"),
    CW_UINT(op_cache, ways, .init = 8, .min = 1, .max = 64, .help = "lines in a set"),
    CW_UINT(op_cache, line, .init = 64, .min = 1, .help = "bytes of code in a line"),
    CW_UINT(op_cache, width, .init = 8, .min = 1, .help = "instructions a cycle on a hit"),
    CW_UINT(op_cache, decode_width, .init = 4, .min = 1, .help = "and on a miss"),
    CW_UINT(op_cache, taken_branches, .init = 1, .min = 1,
            .help = "the last of these ends a cycle's supply"),
    CW_UINT(op_cache, queue, .init = 64, .min = 1,
            .help = "instructions by which it can run ahead of dispatch"),
};

static const cw_port ports[] = {
    CW_IN(candidate, cw_instr_msg, on_candidate, .help = "the next instruction"),
    CW_OUT(op_cache, stall, cw_count_msg, .help = "cycles until it has been supplied"),
};

static const cw_counter counters[] = {
    CW_COUNTER(op_cache, hits, "instructions from the op cache"),
    CW_COUNTER(op_cache, misses, "instructions from the decoders"),
};

CW_TYPE(op_cache, op_cache, .kind = "hazard",
        .help = "limits the supply of instructions and taken branches", CW_PARAMS(params),
        CW_PORTS(ports), CW_COUNTERS(counters), .init = init);
