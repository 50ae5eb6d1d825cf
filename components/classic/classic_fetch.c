/* The fetch stage of a classic pipeline: one instruction a cycle. After a branch that it did not
 * follow, it fetches the delay slots and then nothing until the branch comes back resolved. So the
 * penalty is the length of that loop of wires, less the slots. */
#include <corewire/classic.h>

#include <string.h>

enum { BUFFERED = 64 }; /* instructions asked of the source at a time */

typedef struct classic_fetch {
    cw_branch_client client;
    unsigned delay_slots;
    double jumps_filled, branches_filled;
    cw_out room, out, mispredicted, delayed;

    uint64_t next, arrived, asked, next_room;
    cw_timer turn;
    cw_cycle free_at;      /* of the path to memory */
    cw_cycle resolved_at;  /* the first cycle in which the right path is known */
    unsigned slots_left;   /* instructions that follow the last branch, wherever it goes */
    unsigned bubbles_left; /* turns that fetch nothing */
    bool marked;           /* the input shows what is in those slots */
    uint64_t suspended;    /* since the last fetch */
    double fill[2];        /* fractions of a slot carried over, for jumps and branches */
    uint64_t slots, filled_slots, annulled_slots, suspended_cycles;
    double filled_share;
} classic_fetch;

#define BASE(self) (&(self)->client.base)

/* Code that was not compiled for delay slots has its share of them filled, evenly spread. The
 * instructions after the branch stand in for those that a compiler would move there. */
static unsigned slots_to_fill(classic_fetch *self, bool conditional) {
    double *carried = &self->fill[conditional];
    *carried += self->delay_slots * (conditional ? self->branches_filled : self->jumps_filled);
    unsigned filled = CW_MIN((unsigned)(*carried + 1e-6), self->delay_slots);
    *carried -= filled;
    return filled;
}

static void open_slots(classic_fetch *self, const cw_instr *branch) {
    const cw_desc *desc = branch->desc;
    bool conditional = desc->branch == CW_CONDITIONAL;
    self->marked = desc->flags & CW_DELAY_SLOT;
    self->slots += self->delay_slots;
    if (desc->flags & CW_ANNULS && !(conditional && cw_is_taken(branch))) {
        self->slots_left = 0;
        self->annulled_slots += self->delay_slots;
    } else if (self->marked) {
        self->slots_left = self->delay_slots;
    } else {
        self->slots_left = slots_to_fill(self, conditional);
        self->filled_slots += self->slots_left;
    }
    self->bubbles_left = self->delay_slots - self->slots_left;
}

static void fetch_branch(classic_fetch *self, const cw_instr *branch) {
    open_slots(self, branch);
    if (cw_goes_astray(&self->client.unit, branch)) {
        self->resolved_at = CW_NEVER;
        cw_send(&self->mispredicted, cw_just(BASE(self)->core, branch));
    } else if (self->client.unit.latency > self->delay_slots) {
        self->bubbles_left += self->client.unit.latency - self->delay_slots;
    }
}

static void ask_for_more(classic_fetch *self) {
    if (self->asked - self->next < BUFFERED / 2) {
        self->asked += BUFFERED;
        cw_send(&self->room, cw_msg_of(BASE(self)->core, BUFFERED));
    }
}

static void fetch(classic_fetch *self, const cw_instr *instr) {
    if (self->slots_left) {
        self->slots_left--;
        self->filled_slots += self->marked && strcmp(instr->desc->kind, "nop") != 0;
    }
    if (instr->desc->branch) {
        fetch_branch(self, instr);
    }
    if (self->suspended) {
        cw_delay delay = {instr->seq, CW_DELAY_CACHE, cw_now(BASE(self)) - self->suspended,
                          self->suspended};
        self->suspended = 0;
        cw_send(&self->delayed, cw_msg_of(&delay, 0));
    }
    self->next++;
    self->next_room--;
    cw_send(&self->out, cw_just(BASE(self)->core, instr));
}

static void take_turn(void *state) {
    classic_fetch *self = state;
    cw_cycle now = cw_now(BASE(self));
    ask_for_more(self);
    if (!self->next_room || self->next == self->arrived) {
        return;
    }
    const cw_instr *instr = cw_instr_at(BASE(self)->core, self->next);
    bool known = self->resolved_at <= now || (self->slots_left && !instr->desc->branch);
    if (!known && !self->bubbles_left) {
        cw_wake_at(&self->turn, self->resolved_at);
        return;
    }
    if (now < self->free_at) {
        self->suspended++;
        self->suspended_cycles++;
    } else if (self->bubbles_left) {
        self->bubbles_left--;
    } else {
        fetch(self, instr);
    }
    if (self->next_room) {
        cw_wake_at(&self->turn, now + 1);
    }
}

static void on_instructions(void *state, cw_msg msg) {
    classic_fetch *self = state;
    if (self->next == self->arrived) {
        cw_cycle now = cw_now(BASE(self));
        cw_wake_at(&self->turn, now + (BASE(self)->kernel->phase >= CW_FETCH));
    }
    self->arrived += msg.value;
}

static void on_room(void *state, cw_msg msg) {
    classic_fetch *self = state;
    self->next_room += msg.value;
    cw_wake(&self->turn);
}

static void on_redirect(void *state, cw_msg msg) {
    (void)msg;
    classic_fetch *self = state;
    self->resolved_at = cw_now(BASE(self)) + 1;
    cw_wake_at(&self->turn, self->resolved_at);
}

static void on_suspend(void *state, cw_msg msg) {
    classic_fetch *self = state;
    self->free_at = CW_MAX(self->free_at, cw_soonest(BASE(self)->kernel, CW_FETCH)) + msg.value;
}

static void on_flushed(void *state, cw_msg msg) {
    classic_fetch *self = state;
    self->next = self->arrived = self->asked = ((const cw_flush *)msg.data)->first;
    self->next_room = self->suspended = 0;
    self->slots_left = self->bubbles_left = 0;
    self->resolved_at = cw_now(BASE(self)) + 1;
    cw_wake_at(&self->turn, self->resolved_at);
}

/* A core without slots runs those of the input as ordinary instructions, as every other core does.
 */
static void *learn(void *state, cw_desc *desc) {
    classic_fetch *self = state;
    unsigned slots = CW_MAX(desc->delay_slots, 1U);
    if (desc->flags & CW_DELAY_SLOT && self->delay_slots && slots != self->delay_slots) {
        cw_fail(BASE(self)->error, desc->where,
                "this branch has %u delay slot%s and the core has %u; try --set %s.delay_slots=%u",
                slots, slots > 1 ? "s" : "", self->delay_slots, BASE(self)->name, slots);
        cw_abandon(BASE(self));
    }
    return NULL;
}

static bool init(void *state) {
    classic_fetch *self = state;
    cw_timer_init(&self->turn, BASE(self), CW_FETCH, take_turn);
    cw_hold(BASE(self), 2 * (size_t)BUFFERED);
    return true;
}

static void start(void *self) { ask_for_more(self); }

static void settle(void *state, cw_cycle cycle) {
    (void)cycle;
    classic_fetch *self = state;
    self->filled_share = self->slots ? (double)self->filled_slots / (double)self->slots : 0;
}

static void explain(void *state, FILE *out) {
    if (((classic_fetch *)state)->resolved_at == CW_NEVER) {
        fputs("waits for a branch to come back on `redirect`", out);
    }
}

static const cw_param params[] = {
    CW_UINT(classic_fetch, delay_slots, .max = 16,
            .help = "instructions after a branch that run whichever way it goes"),
    CW_REAL(classic_fetch, jumps_filled, .text = "0.9", .max = 1,
            .help =
                "the share of slots filled after jumps, calls and returns, if the input has none"),
    CW_REAL(classic_fetch, branches_filled, .text = "0.5", .max = 1,
            .help = "the same after conditional branches"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .flags = CW_LATCHED, .help = "from the source"),
    CW_OUT(classic_fetch, room, cw_room_msg, .help = "room for more"),
    CW_OUT(classic_fetch, out, cw_instr_msg, .help = "one a cycle"),
    CW_IN(next_room, cw_room_msg, on_room, .flags = CW_LATCHED, .help = "room in the next stage"),
    CW_OUT(classic_fetch, mispredicted, cw_instr_msg, .help = "a branch that it now waits for"),
    CW_IN(redirect, cw_instr_msg, on_redirect, .flags = CW_LATCHED,
          .help = "that branch, resolved; its successor is fetched in the next cycle"),
    CW_IN(suspend, cw_count_msg, on_suspend, .flags = CW_LATCHED | CW_OPTIONAL | CW_MANY,
          .help = "cycles for which data takes the path to memory"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "starts again"),
    CW_OUT(classic_fetch, delayed, cw_delay_msg, .flags = CW_OPTIONAL,
           .help = "cycles for which it was suspended"),
    CW_CLASSIC_BRANCH_PORTS,
};

static const cw_counter counters[] = {
    CW_CLASSIC_BRANCH_COUNTERS,
    CW_COUNTER(classic_fetch, slots, "delay slots"),
    CW_COUNTER(classic_fetch, filled_slots, "those that ran something other than a nop"),
    CW_COUNTER(classic_fetch, annulled_slots, "those that their branch annulled"),
    CW_STAT("filled_share", REAL, classic_fetch, filled_share, "filled_slots over slots"),
    CW_COUNTER(classic_fetch, suspended_cycles, "cycles in which data had the path to memory"),
};

CW_TYPE(classic_fetch, classic_fetch, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .learn = learn, .start = start, .settle = settle,
        .explain = explain, .help = "fetches one instruction a cycle, with delay slots");
