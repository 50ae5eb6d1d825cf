#include "shadow.h"

void shadow_start(shadow *self) {
    const cw_core *core = self->core;
    self->annex = self->found->view->annex;
    for (shadow_stage stage = WAITING; stage < ISSUED; stage++) {
        self->lists[stage].at = CW_NEW(core->arena, shadow_instr *, core->ring_size);
    }
    self->batch.at = CW_NEW(core->arena, shadow_instr *, core->ring_size);
    self->readied.at = CW_NEW(core->arena, shadow_instr *, core->ring_size);
    self->width = cw_core_width(core);
    self->last_seq =
        core->stream.loop ? core->stream.iterations * core->stream.length - 1 : UINT64_MAX;
}

/* ---- The three lists. Their order decides which instructions a selection looks at. ---- */

static inline void enter(shadow *self, shadow_instr *entry, shadow_stage stage) {
    shadow_list *list = &self->lists[stage];
    entry->stage = (uint8_t)stage;
    entry->place = list->count;
    list->at[list->count++] = entry;
    self->careful_ready += stage == READY && entry->careful;
}

static inline void leave(shadow *self, shadow_instr *entry, shadow_stage stage) {
    shadow_list *list = &self->lists[stage];
    shadow_instr *last = list->at[--list->count];
    list->at[entry->place] = last;
    last->place = entry->place;
    self->careful_ready -= stage == READY && entry->careful;
}

static inline void add_to_batch(shadow *self, shadow_instr *entry) {
    uint32_t at = self->batch.count++;
    for (; at && self->batch.at[at - 1]->place > entry->place; at--) {
        self->batch.at[at] = self->batch.at[at - 1];
    }
    self->batch.at[at] = entry;
    entry->moving = true;
}

/* Moves the batch on by one stage, in the order in which a scan of the whole list would. */
static inline void promote_batch(shadow *self, shadow_stage from) {
    shadow_list *list = &self->lists[from];
    for (uint32_t i = 0; i < self->batch.count; i++) {
        shadow_instr *entry = self->batch.at[i];
        for (uint32_t place = entry->place; entry->moving; entry = list->at[place]) {
            entry->moving = false;
            leave(self, entry, from);
            enter(self, entry, from + 1);
        }
    }
    self->batch.count = 0;
}

/* ---- Register dependencies ---- */

static shadow_instr *producer_of(const shadow *self, const cw_dep *dep) {
    return shadow_of(self, dep->producer);
}

/* A waiting instruction watches one unissued producer at a time. False if none is left. */
static inline bool watch_producer(shadow *self, shadow_instr *entry) {
    const cw_instr *instr = entry->instr;
    for (const cw_dep *dep = instr->deps; dep < instr->deps + instr->dep_count; dep++) {
        shadow_instr *producer = producer_of(self, dep);
        if (producer->stage != ISSUED) {
            entry->next_watcher = producer->watchers;
            producer->watchers = entry;
            return true;
        }
    }
    return false;
}

/* Finds when the operands are due, and the critical one: of each operand the producer that
 * postponed it furthest, and of those the last operand that was postponed at all. */
__attribute__((noinline)) static void time_operands(shadow *self, shadow_instr *entry) {
    const cw_instr *instr = entry->instr;
    unsigned best_operand = 0;
    cw_cycle best_due = 0;
    uint64_t best_order = 0;
    for (const cw_dep *dep = instr->deps; dep < instr->deps + instr->dep_count; dep++) {
        const shadow_instr *producer = producer_of(self, dep);
        const cw_desc *desc = dep->producer->desc;
        cw_cycle heard = CW_MAX(producer->issued, entry->dispatched);
        int64_t elapsed = (int64_t)(heard - producer->issued);
        elapsed = dep->lingers ? CW_MIN(elapsed, desc->latency) : elapsed;
        int64_t delay = dep->delay - elapsed;
        entry->operands_due = CW_MAX(entry->operands_due, heard + (cw_cycle)CW_MAX(delay, 0));
        if (CW_UNLIKELY(dep->partial || dep->late)) {
            entry->late |= dep->late;
            delay = dep->partial ? desc->writes[dep->write].latency - elapsed : delay;
            delay = dep->late ? CW_MAX(delay + desc->load_latency, 1) : delay;
        }
        if (delay <= 0) {
            continue;
        }
        unsigned operand = dep->operand + (dep->partial ? 1U : CW_MAX_OPERANDS + 1U);
        cw_cycle due = heard + (cw_cycle)delay;
        bool wins = operand != best_operand ? operand > best_operand
                    : due != best_due       ? due > best_due
                                            : producer->issue_order < best_order;
        if (wins) {
            best_operand = operand;
            best_due = due;
            best_order = producer->issue_order;
            entry->critical = (culprit){producer->row, (uint32_t)delay};
            entry->critical_register = desc->writes[dep->write].reg;
        }
    }
}

/* Looks again at an instruction that nothing is watched for. True if it waits no more. */
static inline bool stops_waiting(shadow *self, shadow_instr *entry) {
    if (entry->set && entry->set->unissued_before) {
        entry->next_member = entry->set->members;
        entry->set->members = entry;
        return false;
    }
    if (watch_producer(self, entry)) {
        return false;
    }
    if (entry->instr->dep_count) {
        time_operands(self, entry);
    }
    return true;
}

static void wake(shadow *self, shadow_instr *entry) {
    if (entry->stage == WAITING && stops_waiting(self, entry)) {
        add_to_batch(self, entry);
    }
}

/* ---- Memory dependencies ---- */

static memory_set *set_numbered(const shadow *self, uint64_t number) {
    memory_set *set = &self->sets[number & self->core->ring_mask];
    return set->number == number && set->flushes == self->core->flushes ? set : NULL;
}

/* The blame fades for as long as the set waits. */
static void hear_of_issue(shadow *self, memory_set *set, const memory_set *earlier, bool data) {
    uint64_t faded = self->now - set->critical_since;
    set->critical.cycles -= (uint32_t)CW_MIN(faded, set->critical.cycles);
    set->critical_since = self->now;
    if (data && earlier->finishes > self->now + set->critical.cycles) {
        set->critical = (culprit){earlier->slowest, (uint32_t)(earlier->finishes - self->now)};
    }
    set->released = data ? CW_MAX(set->released, earlier->finishes) : set->released;
}

static memory_set *join_set(shadow *self, const cw_order *order) {
    const cw_core *core = self->core;
    if (!self->sets) {
        self->sets = CW_NEW(core->arena, memory_set, core->ring_size);
    }
    if (order->opens) {
        memory_set *opened = &self->sets[order->set & core->ring_mask];
        opened->number = order->set;
        opened->flushes = core->flushes;
        opened->members = NULL;
        opened->successors = NULL;
        opened->unissued = opened->unissued_before = opened->critical.cycles = 0;
        opened->finishes = opened->released = opened->critical_since = 0;
    }
    memory_set *set = set_numbered(self, order->set);
    if (!set) {
        return NULL;
    }
    set->unissued++;
    for (unsigned i = 0; i < order->edge_count; i++) {
        memory_set *earlier = set_numbered(self, order->edges[i].set);
        if (earlier && earlier->unissued) {
            set->edges[i] = (memory_edge){set, earlier->successors, order->edges[i].data};
            earlier->successors = &set->edges[i];
            set->unissued_before++;
        } else if (earlier) {
            hear_of_issue(self, set, earlier, order->edges[i].data);
        }
    }
    return set;
}

static void issue_from_set(shadow *self, memory_set *set, const shadow_instr *entry) {
    cw_cycle finishes = self->now + entry->instr->desc->latency;
    if (finishes > set->finishes) {
        set->finishes = finishes;
        set->slowest = entry->row;
    }
    if (--set->unissued) {
        return;
    }
    for (const memory_edge *edge = set->successors; edge; edge = edge->next) {
        hear_of_issue(self, edge->to, set, edge->data);
        if (!--edge->to->unissued_before) {
            for (shadow_instr *member = edge->to->members; member; member = member->next_member) {
                wake(self, member);
            }
        }
    }
    set->successors = NULL;
}

/* ---- Issue and dispatch ---- */

static void record_edges(shadow *self, const shadow_instr *entry) {
    bottleneck_findings *found = self->found;
    CW_EACH_BIT (unit, entry->blocking) {
        const cw_unit *blocker = &self->core->units[unit];
        CW_EACH_BIT (instance, blocker->group ? 0 : blocker->instances) {
            const unit_taker *taker = &found->takers[instance];
            if (self->now < taker->completes || (taker->lingers && self->now > taker->completes)) {
                dependency_graph_add(&found->graph, EDGE_RESOURCE, taker->row, entry->row,
                                     CW_BIT(unit),
                                     taker->cycles + 2 * (uint64_t)entry->unit_points);
            }
        }
    }
    if (entry->critical.cycles) {
        dependency_graph_add(&found->graph, EDGE_REGISTER, entry->critical.row, entry->row,
                             entry->critical_register,
                             entry->critical.cycles + 2 * (uint64_t)entry->register_points);
    }
    if (entry->set && entry->set->critical.cycles) {
        dependency_graph_add(&found->graph, EDGE_MEMORY, entry->set->critical.row, entry->row, 0,
                             entry->set->critical.cycles + 2 * (uint64_t)entry->memory_points);
    }
}

static inline void take_units(shadow *self, const shadow_instr *entry, const logged_grant *logged) {
    const cw_desc *desc = entry->instr->desc;
    unit_taker taker = {.row = entry->row, .completes = self->now + desc->latency};
    taker.lingers = desc->uops > self->width &&
                    taker.completes <= entry->dispatched + (desc->uops - 1U) / self->width;
    const cw_grants *grants = &logged->grants;
    for (const cw_grant *at = grants->at, *end = at + grants->count; at != end; at++) {
        taker.cycles = at->cycles;
        self->found->takers[at->instance] = taker;
    }
    cw_units_follow(&self->units, entry->plan, grants);
}

static void mark_issued(shadow *self, shadow_instr *entry) {
    entry->stage = ISSUED;
    entry->issued = self->now;
    entry->issue_order = self->issues++;
    self->closed |= entry->instr->seq == self->last_seq;
}

static bool announced_ready(const shadow_instr *entry) { return entry->ready_tag == entry->tag; }

static void issue(shadow *self, const logged_grant *logged) {
    shadow_instr *entry = logged->taker;
    leave(self, entry, entry->stage);
    if (!self->closed) {
        record_edges(self, entry);
    }
    take_units(self, entry, logged);
    mark_issued(self, entry);
    self->growth -= entry->instr->desc->uops;
    for (shadow_instr *watcher = entry->watchers, *next; watcher; watcher = next) {
        next = watcher->next_watcher;
        wake(self, watcher);
    }
    if (entry->set) {
        issue_from_set(self, entry->set, entry);
    }
    if (self->batch.count) {
        const shadow_list *pending = &self->lists[PENDING];
        uint32_t first = pending->count;
        promote_batch(self, WAITING);
        for (; first < pending->count; first++) {
            if (announced_ready(pending->at[first])) {
                add_to_batch(self, pending->at[first]);
            }
        }
        promote_batch(self, PENDING);
    }
}

static void dispatch(shadow *self, const cw_instr *instr) {
    shadow_instr *entry = shadow_of(self, instr);
    if (entry->instr && entry->stage != ISSUED) { /* it left without a grant */
        leave(self, entry, entry->stage);
    }
    entry->plan = cw_note(self->found->view, instr->desc);
    entry->careful = entry->plan->careful;
    entry->blocking = entry->operands_due = 0;
    entry->rank = (int64_t)instr->seq;
    entry->unit_points = entry->register_points = entry->memory_points = entry->critical.cycles = 0;
    entry->late = false;
    entry->row = (uint32_t)cw_row_of(&self->found->rows, instr);
    entry->instr = instr;
    entry->tag = instr->tag;
    entry->dispatched = self->now;
    entry->watchers = NULL;
    self->queue_stall = instr->seq + 1 >= self->queue_stall ? 0 : self->queue_stall;
    if (instr->eliminated) {
        mark_issued(self, entry);
        return;
    }
    self->growth += instr->desc->uops;
    for (const cw_dep *dep = instr->deps; dep < instr->deps + instr->dep_count; dep++) {
        producer_of(self, dep)->rank--;
    }
    entry->set = entry->order_tag == instr->tag ? join_set(self, &entry->order) : NULL;
    enter(self, entry,
          !stops_waiting(self, entry) ? WAITING
          : announced_ready(entry)    ? READY
                                      : PENDING);
}

/* ---- What holds instructions back ---- */

static inline uint64_t check(shadow *self, shadow_instr *entry) {
    uint64_t busy = cw_units_busy(&self->units, entry->plan);
    entry->blocking = busy ? busy : entry->blocking;
    self->busy |= busy;
    return busy;
}

/* A selection that ends in an issue checks only those that outrank the best so far. Mostly it finds
 * nothing that the cycle's last selection, which checks them all, will not. */
static void select_best(shadow *self) {
    const shadow_list *ready = &self->lists[READY];
    const shadow_instr *best = NULL;
    for (uint32_t i = 0; i < ready->count; i++) {
        shadow_instr *entry = ready->at[i];
        if ((!best || entry->rank < best->rank ||
             (entry->rank == best->rank && entry->instr->seq < best->instr->seq)) &&
            !check(self, entry)) {
            best = entry;
        }
    }
}

static inline void select_none(shadow *self) {
    const shadow_list *ready = &self->lists[READY];
    for (shadow_instr **at = ready->at, **end = at + ready->count; at != end; at++) {
        check(self, *at);
    }
}

/* Scores `cycles` cycles in the present state. Only the first `pending` of that list count. */
static void score(shadow *self, uint32_t pending, uint32_t cycles) {
    if (self->busy) {
        findings_blame_units(self->found, self->busy, cycles);
        for (uint32_t i = 0; i < self->lists[READY].count; i++) {
            shadow_instr *entry = self->lists[READY].at[i];
            /* llvm-mca compares the first 32 units only, and these points rank its edges. */
            entry->unit_points += (uint32_t)(entry->blocking & self->busy) ? cycles : 0;
        }
    }
    bool registers = false, memory = false;
    for (uint32_t i = 0; i < pending; i++) {
        shadow_instr *entry = self->lists[PENDING].at[i];
        if (!cw_units_fit(&self->units, entry->plan)) {
            continue;
        }
        bool by_register = self->now < entry->operands_due;
        bool by_memory = entry->set && self->now < entry->set->released;
        if (!by_register && !by_memory) { /* a cache, a slow wire or an LSU with addresses */
            by_memory = entry->instr->desc->flags & CW_GATED && !entry->late;
            by_register = !by_memory;
        }
        entry->register_points += by_register ? cycles : 0;
        entry->memory_points += by_memory ? cycles : 0;
        registers |= by_register;
        memory |= by_memory;
    }
    pressure_cycles *total = &self->found->cycles;
    total->registers += registers ? cycles : 0;
    total->memory += memory ? cycles : 0;
    total->data += registers || memory ? cycles : 0;
    total->any += registers || memory || self->busy ? cycles : 0;
}

static void replay_active(shadow *self) {
    for (size_t i = 0; i < self->readied.count; i++) {
        shadow_instr *entry = self->readied.at[i];
        if (announced_ready(entry) && entry->stage == PENDING && !entry->moving) {
            add_to_batch(self, entry);
        }
    }
    promote_batch(self, PENDING);
    const logged_grant *logged = self->granted.at, *end = logged + self->granted.count;
    for (; logged < end && (!logged->taker || logged->taker->tag == logged->tag); logged++) {
        if (logged->taker && logged->taker->stage != ISSUED) {
            if (self->careful_ready || self->units.reserved) {
                select_best(self);
            }
            issue(self, logged);
        }
    }
    select_none(self);
    uint32_t pending = self->lists[PENDING].count;
    for (; self->renamed < self->renamed_end; self->renamed++) {
        const cw_instr *instr = cw_instr_at(self->core, self->renamed);
        dispatch(self, instr);
        for (; logged < end && (!logged->taker || logged->taker == shadow_of(self, instr));
             logged++) {
            if (logged->taker && !instr->eliminated) {
                issue(self, logged); /* as it dispatches */
            }
        }
    }
    for (; logged < end; logged++) { /* in a pipeline that orders its phases otherwise */
        if (logged->taker && logged->taker->stage != ISSUED && logged->taker->tag == logged->tag) {
            issue(self, logged);
        }
    }
    if (self->growth > 0 || self->queue_stall) {
        score(self, CW_MIN(pending, self->lists[PENDING].count), 1);
    }
    self->readied.count = 0;
    self->granted.count = 0;
}

static cw_cycle next_change(const shadow *self) {
    cw_cycle next = cw_units_next_change(&self->units);
    for (uint32_t i = 0; i < self->lists[PENDING].count; i++) {
        const shadow_instr *entry = self->lists[PENDING].at[i];
        cw_cycle released = entry->set ? entry->set->released : 0;
        next = entry->operands_due > self->now ? CW_MIN(next, entry->operands_due) : next;
        next = released > self->now ? CW_MIN(next, released) : next;
    }
    return next;
}

static void begin_cycle(shadow *self, cw_cycle cycle) {
    self->now = cycle;
    self->busy = 0;
    self->growth = 0;
    cw_units_advance(&self->units, cycle);
}

void shadow_replay(shadow *self, uint64_t cycles) {
    begin_cycle(self, cw_now(self->found->view));
    replay_active(self);
    for (cw_cycle cycle = self->now + 1, end = self->now + cycles; cycle < end;) {
        begin_cycle(self, self->queue_stall ? cycle : end - 1);
        select_none(self);
        if (!self->queue_stall) {
            return;
        }
        cycle = cycle + 1 == end ? end : CW_MIN(next_change(self), end);
        score(self, self->lists[PENDING].count, (uint32_t)(cycle - self->now));
    }
}

/* ---- Flushes. The survivors forget their memory sets, whose numbers may come again. ---- */

static void flush_logs(shadow *self, uint64_t first) {
    self->renamed_end = CW_MIN(self->renamed_end, first);
    for (size_t i = 0; i < self->granted.count; i++) {
        logged_grant *logged = &self->granted.at[i];
        if (logged->taker && logged->grants.instr->seq >= first) {
            logged->taker = NULL;
        }
    }
    self->queue_stall = 0;
}

void shadow_flush(shadow *self, uint64_t first) {
    flush_logs(self, first);
    for (shadow_stage stage = WAITING; stage < ISSUED; stage++) {
        for (uint32_t i = self->lists[stage].count; i--;) {
            shadow_instr *entry = self->lists[stage].at[i];
            entry->watchers = NULL;
            entry->set = NULL;
            if (entry->instr->seq >= first) {
                leave(self, entry, stage);
                entry->stage = ISSUED;
            }
        }
    }
    for (uint32_t i = 0; i < self->lists[WAITING].count; i++) {
        wake(self, self->lists[WAITING].at[i]);
    }
    promote_batch(self, WAITING);
}
