/* A scoreboard: for each register, the cycle from which it can be read. Instructions issue in order
 * once their sources are ready and their units free, so there are no WAR or WAW stalls. An
 * instruction is done with when it issues: a run lasts from the first issue to the last. */
#include <corewire/classic.h>
#include <corewire/memory.h>
#include <corewire/units.h>
#include <corewire/windows.h>

#include <inttypes.h>

enum { BUFFERED = 64 }; /* instructions asked of the source at a time */

#define AWAITED                                                                                    \
    (CW_NEVER / 2) /* plus a slot: the `ready` of a register that a load has yet to fill */

typedef struct facts {
    cw_operands operands;
    const cw_unit_plan *plan;
    bool holds_units; /* beyond the cycle of its issue */
} facts;

typedef struct scoreboard {
    cw_branch_client client;
    bool forwarding;
    unsigned load_latency, branch_penalty, width, commit_width, outstanding;
    cw_words unpipelined;
    cw_out room, dispatched, granted, issued, retired, stalled, delayed, request;

    uint64_t unpipelined_units;
    cw_units units;
    cw_reg *wholes;
    cw_cycle *ready; /* by register */
    size_t registers;
    const cw_register_window *window;
    uint64_t next, arrived, asked;
    const facts **queue; /* of those from `next` to `arrived`, by ring index */
    cw_timer turn;
    cw_cycle idle_since; /* the cycle after the last issue */
    cw_cycle fetch_at;   /* the end of the last branch's penalty */
    cw_cycle operands_at;
    uint64_t busy_units;
    struct write_back {
        cw_cycle cycle;
        unsigned count;
    } * write_backs;        /* by cycle, modulo WRITE_BACKS */
    const facts **accesses; /* by slot, those under way */
    uint64_t busy_slots;
    uint64_t moved_slots; /* those whose registers have changed names since */
    struct writer {
        uint64_t seq;
        uint8_t write;
    } * writers; /* by register, for views */
    bool with_memory, watched;
    uint64_t raw_stalls, structural_stalls, control_stalls;
} scoreboard;

enum { WRITE_BACKS = CW_MAX_LATENCY + 1 };

#define BASE(self) (&(self)->client.base)

/* ---- Static instructions ---- */

static void set_load_latency(scoreboard *self, cw_desc *desc) {
    int change = (int)self->load_latency - desc->load_latency;
    cw_advance advance = {.cycles = (int16_t)self->load_latency};
    for (cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        if (!read->address && read->advance_count) {
            read->advances = cw_copy(BASE(self)->arena, &advance, sizeof advance);
            read->advance_count = 1;
        }
    }
    for (cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        if (write->from_memory) {
            write->latency = (uint16_t)CW_MIN(CW_MAX(write->latency + change, 1), CW_MAX_LATENCY);
        }
    }
    desc->latency = (uint16_t)CW_MIN(desc->latency + change, CW_MAX_LATENCY);
    desc->load_latency = (uint16_t)self->load_latency;
}

static void amend(void *state, cw_desc *desc) {
    scoreboard *self = state;
    if (desc->flags & CW_LOAD && self->load_latency && !desc->forced_latency) {
        set_load_latency(self, desc);
    }
    for (cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        if (self->unpipelined_units >> use->unit & 1) {
            use->cycles = CW_MAX(use->cycles, desc->latency);
        }
    }
}

static void *learn(void *state, cw_desc *desc) {
    scoreboard *self = state;
    facts *of = CW_NEW(BASE(self)->arena, facts, 1);
    of->operands = cw_operands_of(BASE(self)->core, desc, &self->wholes);
    of->plan = cw_units_plan(&self->units, desc);
    of->holds_units = of->plan->careful;
    for (size_t i = 0; i < desc->use_count; i++) {
        of->holds_units |= desc->uses[i].cycles > 1;
    }
    return of;
}

/* ---- Memory, if one is wired ---- */

static bool memory_is_busy(const scoreboard *self, const cw_desc *desc) {
    unsigned needed = cw_count_bits(desc->flags & (CW_LOAD | CW_STORE));
    return desc->flags & (CW_LOAD_BARRIER | CW_STORE_BARRIER)
               ? self->busy_slots
               : cw_count_bits(self->busy_slots) + needed > self->outstanding;
}

static unsigned send_access(scoreboard *self, const cw_record *record, bool load) {
    unsigned slot = cw_lowest_bit(~self->busy_slots);
    self->busy_slots |= CW_BIT(slot);
    self->accesses[slot] = load ? cw_note(BASE(self), record->desc) : NULL;
    cw_access access = {.address = load ? record->load[0] : record->store[0],
                        .size = load ? record->load_size[0] : record->store_size[0],
                        .op = load ? CW_ACCESS_READ : CW_ACCESS_WRITE,
                        .pc = record->pc,
                        .token = (uint64_t)record->desc->load_latency << 8 | slot,
                        .from = BASE(self)};
    cw_send_access(&self->request, &access);
    return slot;
}

__attribute__((noinline)) static void access_memory(scoreboard *self, const cw_record *record,
                                                    const cw_operands *operands) {
    if (record->load_size[0]) {
        unsigned slot = send_access(self, record, true);
        for (const cw_operand *write = operands->writes; write != operands->end; write++) {
            self->ready[write->reg] = write->from_memory ? AWAITED + slot : self->ready[write->reg];
        }
    }
    if (record->store_size[0]) {
        send_access(self, record, false);
    }
}

static void fill(scoreboard *self, size_t reg, uint64_t token, const cw_operand *write) {
    if (self->ready[reg] == AWAITED + (token & UINT8_MAX)) {
        int rest = CW_MAX(write->cycles - (int)(token >> 8), 0);
        self->ready[reg] = cw_now(BASE(self)) + (unsigned)rest + !self->forwarding;
    }
}

static void on_response(void *state, cw_msg msg) {
    scoreboard *self = state;
    uint64_t token = cw_access_of(msg)->token;
    unsigned slot = token & UINT8_MAX;
    const facts *load = self->accesses[slot];
    self->busy_slots &= ~CW_BIT(slot);
    for (const cw_operand *write = load ? load->operands.writes : NULL;
         load && write != load->operands.end; write++) {
        fill(self, write->reg, token, write);
        for (size_t reg = 0; self->moved_slots >> slot & 1 && reg < self->registers; reg++) {
            fill(self, reg, token, write);
        }
    }
    self->moved_slots &= ~CW_BIT(slot);
    cw_wake(&self->turn);
}

/* ---- Issue ---- */

static cw_cycle operands_ready(const scoreboard *self, const cw_operands *operands) {
    int64_t ready = 0;
    for (const cw_operand *read = operands->reads; read != operands->writes; read++) {
        cw_cycle written = self->ready[read->reg];
        if (CW_UNLIKELY(written >= AWAITED)) {
            return CW_NEVER;
        }
        ready = CW_MAX(ready, (int64_t)written - read->cycles);
    }
    return (cw_cycle)ready;
}

static struct write_back *write_back_of(const scoreboard *self, const cw_desc *desc, cw_cycle now) {
    struct write_back *port = &self->write_backs[(now + desc->latency) % WRITE_BACKS];
    if (port->cycle != now + desc->latency) {
        *port = (struct write_back){now + desc->latency, 0};
    }
    return port;
}

/* The first cycle in which it may issue, as far as can be told now. */
static cw_cycle earliest(scoreboard *self, const cw_desc *desc, const facts *of, cw_cycle now) {
    cw_cycle operands = operands_ready(self, &of->operands);
    self->operands_at = operands;
    if (operands > now || self->fetch_at > now) {
        return self->fetch_at > now ? self->fetch_at : operands;
    }
    const cw_units *units = &self->units;
    uint64_t busy = cw_units_fit(units, of->plan) ? 0 : cw_units_busy(units, of->plan);
    if (busy) {
        self->busy_units = busy;
        return CW_MAX(cw_units_next_change(units), now + 1);
    }
    if (self->commit_width && write_back_of(self, desc, now)->count >= self->commit_width) {
        return now + 1;
    }
    return self->with_memory && memory_is_busy(self, desc) ? CW_NEVER : now;
}

/* The operand that came last, or NULL if the ring no longer has its producer. */
static const cw_dep *last_operand(const scoreboard *self, const cw_instr *instr, cw_dep *dep) {
    const cw_operands *operands = &((const facts *)cw_note(BASE(self), instr->desc))->operands;
    for (const cw_operand *read = operands->reads; read != operands->writes; read++) {
        struct writer writer = self->writers[read->reg];
        *dep = (cw_dep){.producer = cw_instr_at(BASE(self)->core, writer.seq),
                        .write = writer.write,
                        .operand = read->index};
        cw_cycle ready = self->ready[read->reg];
        if ((ready >= AWAITED || ready - (cw_cycle)read->cycles == self->operands_at) &&
            dep->producer->seq == writer.seq && writer.write < dep->producer->desc->write_count) {
            return dep;
        }
    }
    return NULL;
}

/* Views hear of a stall as it begins, and of its length once it is over. */
__attribute__((noinline)) static void announce_stall(scoreboard *self, const cw_instr *instr,
                                                     cw_cycle now) {
    cw_dep dep;
    bool raw = self->operands_at > now;
    cw_stall stall = {instr,
                      now,
                      0,
                      1U << (raw ? CW_CAUSE_OPERAND : CW_CAUSE_UNIT),
                      .dep = raw ? last_operand(self, instr, &dep) : NULL,
                      .units = self->busy_units};
    cw_send(&self->stalled, cw_msg_of(&stall, 0));
}

/* Each cycle without an issue has one cause: a branch's penalty first, then an operand. */
__attribute__((noinline)) static void charge_stalls(scoreboard *self, const cw_instr *instr,
                                                    cw_cycle now) {
    cw_cycle since = self->idle_since;
    cw_cycle fetched = CW_MAX(self->fetch_at, since);
    cw_cycle ready = CW_MAX(self->operands_at, fetched);
    self->control_stalls += fetched - since;
    self->raw_stalls += ready - fetched;
    self->structural_stalls += now - ready;
    if (!self->watched) {
        return;
    }
    cw_delay delay = {instr->seq, CW_DELAY_MISPREDICTION, since, fetched - since};
    cw_stall raw = {instr, fetched, ready - fetched, CW_BIT(CW_CAUSE_OPERAND)};
    cw_stall structural = {instr, ready, now - ready, CW_BIT(CW_CAUSE_UNIT),
                           .units = self->busy_units};
    self->busy_units = 0;
    if (delay.cycles) {
        cw_send(&self->delayed, cw_msg_of(&delay, 0));
    }
    if (raw.cycles) {
        cw_dep dep;
        raw.dep = last_operand(self, instr, &dep);
        cw_send(&self->stalled, cw_msg_of(&raw, 0));
    }
    if (structural.cycles) {
        cw_send(&self->stalled, cw_msg_of(&structural, 0));
    }
}

__attribute__((noinline)) static void move_window(scoreboard *self, const cw_desc *desc) {
    cw_window_move(self->window, desc, self->ready, sizeof *self->ready);
    cw_window_move(self->window, desc, self->writers, sizeof *self->writers);
    self->moved_slots = self->busy_slots;
}

static void issue(scoreboard *self, const cw_instr *instr, const facts *of, cw_cycle now) {
    const cw_desc *desc = instr->desc;
    if (now > self->idle_since) {
        charge_stalls(self, instr, now);
    }
    self->idle_since = now + 1;
    /* A scalar core's next instruction cannot meet a unit that is taken for one cycle. */
    if (self->width > 1 || of->holds_units || cw_wired(&self->granted)) {
        cw_units_grant(&self->units, of->plan, instr, &self->granted);
    }
    if (CW_UNLIKELY(desc->flags & CW_MOVES_WINDOW) && self->window) {
        move_window(self, desc);
    }
    cw_cycle base = now + !self->forwarding;
    for (const cw_operand *write = of->operands.writes; write != of->operands.end; write++) {
        self->ready[write->reg] = base + (cw_cycle)write->cycles;
        if (self->watched) {
            self->writers[write->reg] = (struct writer){instr->seq, write->index};
        }
    }
    if (self->commit_width) {
        write_back_of(self, desc, now)->count++;
    }
    if (self->with_memory && instr->record) {
        access_memory(self, instr->record, &of->operands);
    }
    if (desc->branch && cw_goes_astray(&self->client.unit, instr)) {
        self->fetch_at = now + 1 + self->branch_penalty;
    } else if (desc->branch && cw_is_taken(instr)) {
        self->fetch_at = now + 1 + self->client.unit.latency;
    }
}

static inline void ask_for_more(scoreboard *self) {
    if (self->asked - self->next < self->width + BUFFERED / 2) {
        self->asked += self->width + BUFFERED;
        cw_send(&self->room, cw_msg_of(BASE(self)->core, self->width + BUFFERED));
    }
}

static void take_turn(void *state) {
    scoreboard *self = state;
    const cw_core *core = BASE(self)->core;
    cw_cycle now = cw_now(BASE(self));
    uint64_t first = self->next;
    uint64_t end = CW_MIN(first + self->width, self->arrived);
    cw_cycle again = now + 1;
    cw_units_advance(&self->units, now);
    for (; self->next < end; self->next++) {
        const cw_instr *instr = cw_instr_at(core, self->next);
        const facts *of = self->queue[self->next & core->ring_mask];
        cw_cycle when = earliest(self, instr->desc, of, now);
        if (when > now) {
            if (self->watched && self->fetch_at <= now) {
                announce_stall(self, instr, now);
            }
            again = when;
            break;
        }
        issue(self, instr, of, now);
    }
    if (self->next < self->arrived) {
        cw_wake_at(&self->turn, CW_MAX(again, self->fetch_at));
    }
    if (self->next != first) {
        cw_msg group = cw_run_of(core, first, self->next - first);
        if (self->watched) {
            cw_send(&self->dispatched, group);
            cw_send(&self->issued, group);
        }
        ask_for_more(self);
        cw_send(&self->retired, group);
    }
}

static void on_instructions(void *state, cw_msg msg) {
    scoreboard *self = state;
    if (self->next == self->arrived) {
        cw_wake_at(&self->turn,
                   CW_MAX(cw_soonest(BASE(self)->kernel, CW_DISPATCH), self->idle_since));
    }
    /* A large program's descriptions miss the host's caches, and here the misses overlap. */
    CW_EACH_INSTR (instr, msg) {
        self->queue[instr->index] = cw_note(BASE(self), instr->desc);
        __builtin_prefetch(self->queue[instr->index]);
    }
    self->arrived += msg.value;
}

/* ---- Set-up and reports ---- */

static bool init(void *state) {
    scoreboard *self = state;
    cw_component *base = BASE(self);
    const cw_core *core = base->core;
    for (size_t i = 0; i < self->unpipelined.count; i++) {
        int unit = cw_unit_find(core->units, core->unit_count, self->unpipelined.at[i],
                                cw_key_where(base, "unpipelined"), base->error);
        if (unit < 0) {
            return cw_abandon(base);
        }
        self->unpipelined_units |= CW_BIT(unit);
    }
    cw_units_init(&self->units, core);
    cw_timer_init(&self->turn, base, CW_DISPATCH, take_turn);
    cw_hold(base, 2 * ((size_t)self->width + BUFFERED));
    return true;
}

static void prepare(void *state) { cw_units_prepare(&((scoreboard *)state)->units, false); }

static void start(void *state) {
    scoreboard *self = state;
    cw_component *base = BASE(self);
    self->window = cw_window_of(base->core);
    self->registers = (base->core->isa ? base->core->isa->register_count : 1) +
                      (self->window ? CW_WINDOW_HIDDEN : 0);
    self->ready = CW_NEW(base->arena, cw_cycle, self->registers);
    self->queue = CW_NEW(base->arena, const facts *, base->core->ring_size);
    self->writers = CW_NEW(base->arena, struct writer, self->registers);
    self->write_backs =
        CW_NEW(base->arena, struct write_back, self->commit_width ? WRITE_BACKS : 1);
    self->accesses = CW_NEW(base->arena, const facts *, self->outstanding);
    self->with_memory = cw_wired(&self->request);
    self->watched = cw_wired(&self->dispatched) || cw_wired(&self->issued) ||
                    cw_wired(&self->stalled) || cw_wired(&self->delayed);
    ask_for_more(self);
}

static void explain(void *state, FILE *out) {
    scoreboard *self = state;
    if (self->next < self->arrived) {
        cw_instr_print(cw_instr_at(BASE(self)->core, self->next), out);
        fprintf(out, " waits to issue, with %u accesses unanswered\n",
                cw_count_bits(self->busy_slots));
    }
}

static void report(void *state, FILE *out) {
    scoreboard *self = state;
    fprintf(out,
            "\nRAW stalls:        %" PRIu64 "\nStructural stalls: %" PRIu64
            "\nControl stalls:    %" PRIu64 "\n",
            self->raw_stalls, self->structural_stalls, self->control_stalls);
}

static const cw_param params[] = {
    CW_BOOL(scoreboard, forwarding, .init = true,
            .help = "without it, every result takes one more cycle to reach a reader"),
    CW_UINT(scoreboard, load_latency, .max = INT16_MAX,
            .help = "cycles from a load's issue until its value can be used; 0 is the table's"),
    CW_UINT(scoreboard, branch_penalty, .max = 10000,
            .help = "cycles lost at a taken branch or, with a predictor, a mispredicted one"),
    CW_UINT(scoreboard, width, .init = 1, .min = 1, .max = 256, .help = "issues a cycle"),
    CW_UINT(scoreboard, commit_width,
            .help = "instructions that can finish in one cycle; 0 is unlimited"),
    CW_WORDS(scoreboard, unpipelined, .help = "units that stay busy for an instruction's latency"),
    CW_UINT(scoreboard, outstanding, .init = 16, .min = 2, .max = 64,
            .help = "accesses that a wired memory may have under way"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .flags = CW_LATCHED, .help = "from the source"),
    CW_OUT(scoreboard, room, cw_room_msg, .help = "room for more"),
    CW_OUT(scoreboard, retired, cw_instr_msg, .help = "issued, and so done with"),
    CW_CLASSIC_BRANCH_PORTS,
    CW_OUT(scoreboard, request, cw_request_msg, .flags = CW_OPTIONAL,
           .help = "loads and stores; a memory wired here replaces load_latency"),
    CW_IN(response, cw_response_msg, on_response, .flags = CW_OPTIONAL | CW_LATCHED,
          .help = "from that memory"),
    CW_OUT(scoreboard, dispatched, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "the same as issued"),
    CW_OUT(scoreboard, issued, cw_instr_msg, .flags = CW_OPTIONAL, .help = "issued in this cycle"),
    CW_OUT(scoreboard, granted, cw_grant_msg, .flags = CW_OPTIONAL, .help = "the units of each"),
    CW_OUT(scoreboard, stalled, cw_stall_msg, .flags = CW_OPTIONAL,
           .help = "RAW and structural stalls"),
    CW_OUT(scoreboard, delayed, cw_delay_msg, .flags = CW_OPTIONAL, .help = "control stalls"),
};

static const cw_counter counters[] = {
    CW_COUNTER(scoreboard, raw_stalls, "cycles lost waiting for a source"),
    CW_COUNTER(scoreboard, structural_stalls, "cycles lost waiting for a unit, commit or memory"),
    CW_COUNTER(scoreboard, control_stalls, "cycles lost after branches"),
    CW_CLASSIC_BRANCH_COUNTERS,
};

CW_TYPE(scoreboard, scoreboard, .kind = "issue", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .amend = amend, .learn = learn, .prepare = prepare,
        .start = start, .explain = explain, .report = report,
        .help = "issues in order from a table of ready times, and charges every lost cycle");
