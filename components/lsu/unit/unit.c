/* A load/store unit that knows addresses, and obeys a table of ordering rules. A load issues like
 * any instruction and then waits here, if it must, until its data lets the pipeline resume it. */
#include "unit.h"

#include <corewire/amendment.h>
#include <corewire/events.h>
#include <corewire/model.h>
#include <inttypes.h>

void lsu_request_split(lsu *self, lsu_entry *entry, const cw_access *first) {
    cw_access access = *first;
    cw_send_access(&self->request, first);
    for (unsigned sent = access.size; sent < entry->size; sent += access.size) {
        access.address += access.size;
        access.size = CW_MIN(entry->size - sent, self->line);
        access.data = NULL;
        entry->parts++;
        cw_send_access(&self->request, &access);
    }
}

static void on_response(void *state, cw_msg msg) {
    const cw_access *access = cw_access_of(msg);
    if (access->op == CW_ACCESS_READ) {
        lsu_load_answered(state, access);
    } else if (access->op == CW_ACCESS_WRITE) {
        lsu_store_answered(state, access);
    } else if (access->op == CW_ACCESS_INVALIDATE) {
        lsu_snooped(state, access);
    }
}

static bool add_pool(lsu *self, cw_pool *pool, const char *name, cw_cause cause, unsigned size) {
    *pool = (cw_pool){.name = name, .cause = cause, .size = size, .credits = &self->credits};
    return cw_pool_add(&self->base, pool);
}

static bool is_only_unit(const lsu *self) {
    const cw_design *design = cw_model_design(self->base.model);
    size_t units = 0;
    for (size_t i = 0; i < design->parts.count; i++) {
        units += design->parts.at[i].type == self->base.type;
    }
    return units == 1;
}

static bool init(void *state) {
    lsu *self = state;
    if (!cw_check_granule(&self->base, "line", self->line, "64")) {
        return false;
    }
    /* An instruction has one credit, and up to two accesses of each kind. */
    cw_arena *arena = self->base.arena;
    self->load_mask = cw_round_up(2 * (uint64_t)self->loads) - 1;
    self->store_mask = cw_round_up(2 * (uint64_t)self->stores) - 1;
    self->filter_mask = cw_round_up(4 * ((uint64_t)self->loads + self->stores)) - 1;
    self->load_ring = CW_NEW(arena, lsu_load, self->load_mask + 1);
    self->store_ring = CW_NEW(arena, lsu_store, self->store_mask + 1);
    self->filter = CW_NEW(arena, lsu_youngest, self->filter_mask + 1);
    self->load_head = self->load_tail = self->gate = 1;
    self->store_head = self->store_commit = self->store_tail = 1;
    self->order.older = self->order.younger = &self->order;
    self->limit_sent = self->doomed = self->replayed = CW_NEVER;
    self->seed += cw_name_hash(&self->base);
    self->predicts = self->speculation == LSU_NEVER;
    self->lone = self->enforce == LSU_SPECULATE && is_only_unit(self);
    cw_annex_add(&self->base, sizeof(lsu_slot));
    cw_timer_init(&self->drain_timer, &self->base, CW_RELEASE, lsu_drain);
    return add_pool(self, &self->load_pool, "loads", CW_CAUSE_LOAD_QUEUE, self->loads) &&
           add_pool(self, &self->store_pool, "stores", CW_CAUSE_STORE_QUEUE, self->stores) &&
           lsu_rules_init(self);
}

/* The time that a table allows for a hit gives way to the time that the access really takes. */
static void amend(void *state, cw_desc *desc) {
    (void)state;
    bool atomic = (desc->flags & CW_STORE) && (desc->flags & CW_ATOMIC);
    if (desc->fence || !(atomic || desc->flags & CW_LOAD)) {
        return;
    }
    /* Its write-back cannot be placed among the others when it issues. */
    desc->flags |= CW_DEFERRED | CW_RETIRE_EARLY;
    desc->latency = cw_less(desc->latency, desc->load_latency);
    for (unsigned i = 0; i < desc->write_count; i++) {
        cw_write *write = &desc->writes[i];
        write->from_memory |= atomic;
        write->latency = cw_less(write->latency, write->from_memory ? desc->load_latency : 0);
    }
}

static void prepare(void *state) {
    lsu *self = state;
    if (self->lone) {
        cw_mute(&self->base, "complete");
    }
}

static void start(void *state) {
    lsu *self = state;
    self->reports = cw_wired(&self->served) || cw_wired(&self->performed);
    self->branches = CW_NEW(self->base.arena, lsu_op *, self->base.core->ring_size);
}

static void explain_entry(const lsu *self, const lsu_entry *entry, const char *wait, FILE *out) {
    if (entry->op.seq >= self->retired) {
        cw_instr_print(entry->instr, out);
    } else {
        fprintf(out, "the retired store #%" PRIu64, entry->op.seq);
    }
    if (entry->op.holds) {
        fprintf(out, " is held by the rule '%s'\n",
                self->rules.each[cw_lowest_bit(entry->op.holds)].name);
    } else {
        fprintf(out, " waits for %s\n", wait);
    }
}

static void explain(void *state, FILE *out) {
    const lsu *self = state;
    for (uint64_t at = self->store_head; at < self->store_tail; at++) {
        const lsu_store *store = lsu_store_at(self, at);
        if (store->committed && !store->entry.op.done) {
            explain_entry(self, &store->entry, store->entry.parts ? "memory" : "an older store",
                          out);
        }
    }
    for (uint64_t at = self->load_head; at < self->load_tail; at++) {
        const lsu_load *load = lsu_load_at(self, at);
        if (load->state != LOAD_IDLE && (!load->entry.op.done || load->entry.op.holds)) {
            explain_entry(self, &load->entry, load->store ? "an older store" : "memory", out);
        }
    }
}

static const cw_param params[] = {
    CW_UINT(lsu, loads, .init = 64, .min = 1, .max = 1 << 16, .help = "load queue entries"),
    CW_UINT(lsu, stores, .init = 48, .min = 1, .max = 1 << 16,
            .help = "store queue entries, which a store keeps until it has performed"),
    CW_UINT(lsu, forward_latency, .init = 4, .min = 1,
            .help = "cycles from a store's data to that of a load within it"),
    CW_UINT(lsu, overlap_penalty,
            .help = "cycles more for a load that a store overlaps but cannot forward to"),
    CW_UINT(lsu, atomic_latency, .init = 4, .min = 1,
            .help = "cycles from an atomic's write to its result"),
    CW_UINT(lsu, drain_width, .init = 2, .min = 1, .help = "stores sent to memory in a cycle"),
    CW_UINT(lsu, merge_stores, .init = 1, .min = 1, .max = 64,
            .help = "successive ordered stores to one line that drain as one"),
    CW_UINT(lsu, line, .init = 64, .min = 8, .max = 4096,
            .help = "an access that crosses a multiple of this is split"),
    CW_PARAM("rules", TEXT, lsu, rules_name,
             .help = "an ordering table or plug-in; by default that of the instruction set"),
    CW_WORDS(lsu, ranges, .help = "addresses with rules of their own, each as FIRST-LAST RULES"),
    CW_CHOICE(lsu, enforce, .choices = "stall|speculate", .init = LSU_SPECULATE,
              .help = "whether a load waits for the rules, or goes early and may be replayed"),
    CW_CHOICE(lsu, speculation, .choices = "store_sets|always|never|perfect",
              .help = "when a load passes older stores whose addresses are unknown"),
    CW_UINT(lsu, store_sets, .init = 4096, .min = 2, .help = "entries of the store-set predictor"),
    CW_UINT(lsu, forget, .init = 250000, .min = 1, .max = 1 << 30,
            .help = "loads after which it is cleared"),
    CW_BOOL(lsu, prefetch_stores, .init = true,
            .help = "a store that the rules hold back asks for its line meanwhile"),
    CW_UINT(lsu, jitter, .help = "the most cycles added at random before an access"),
    CW_SIZE(lsu, seed, .init = 1, .max = UINT64_MAX, .help = "of the jitter"),
    CW_BOOL(lsu, replay, .init = true,
            .help = "no ignores other cores' writes, which breaks the rules; for testing checks"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, lsu_on_allocate, .help = "instructions, in program order"),
    CW_IN(accessed, cw_instr_msg, lsu_on_accessed, .help = "loads and stores as they issue"),
    CW_IN(complete, cw_instr_msg, lsu_on_complete, .flags = CW_LATCHED,
          .help = "tells when branches are resolved"),
    /* It sends credits and stores, but resumes nothing, so it closes no loop with the pipeline. */
    CW_IN(retired, cw_instr_msg, lsu_on_retired, .flags = CW_LATCHED,
          .help = "frees loads, and lets stores drain"),
    CW_IN(flushed, cw_flushed_msg, lsu_on_flushed, .help = "squashed instructions"),
    CW_IN(response, cw_response_msg, on_response, .help = "data and snoops from memory"),
    CW_OUT(lsu, request, cw_request_msg, .help = "accesses, to a TLB or the nearest memory"),
    CW_OUT(lsu, resume, cw_instr_msg, .help = "loads and atomics that have their data"),
    CW_OUT(lsu, limit, cw_count_msg, .flags = CW_AT_ONCE,
           .help = "the first instruction that may not retire, as it may yet be replayed"),
    CW_OUT(lsu, flush, cw_flush_msg, .help = "asks for a replay"),
    CW_OUT(lsu, credits, cw_credit_msg, .help = "free entries"),
    CW_OUT(lsu, cleared, cw_instr_msg, .flags = CW_OPTIONAL,
           .help = "silent: nothing waits for this unit before it issues"),
    CW_OUT(lsu, evaluate, cw_evaluate_msg, .flags = CW_OPTIONAL | CW_AT_ONCE,
           .help = "in a run with values: asks for addresses and data"),
    CW_OUT(lsu, performed, cw_performed_msg, .flags = CW_OPTIONAL | CW_AT_ONCE,
           .help = "what each access read and wrote"),
    CW_OUT(lsu, served, cw_served_msg, .flags = CW_OPTIONAL | CW_AT_ONCE,
           .help = "which level served each load or atomic, and how long it took"),
    CW_OUT(lsu, ordered, cw_ordered_msg, .flags = CW_OPTIONAL,
           .help = "each wait and replay, with its rule"),
};

static const cw_counter counters[] = {
    CW_COUNTER(lsu, load_accesses, "loads that got their data, replayed ones included"),
    CW_COUNTER(lsu, store_accesses, "stores and atomics performed"),
    CW_COUNTER(lsu, atomics, "atomics performed"),
    CW_COUNTER(lsu, merged_stores, "stores that drained with the one before"),
    CW_COUNTER(lsu, forwards, "loads served by an older store"),
    CW_COUNTER(lsu, partial_overlaps,
               "loads that waited for a store with only some of their bytes"),
    CW_COUNTER(lsu, store_set_waits, "waits for a store whose address was unknown"),
    CW_COUNTER(lsu, alias_replays, "replays of a load that passed a store to its address"),
    CW_COUNTER(lsu, coherence_replays, "replays of a load that passed a load of its address"),
    CW_COUNTER(lsu, rule_replays, "replays of a load that was found out ahead of a rule"),
    CW_COUNTER(lsu, fence_replays, "replays of a load that was found out ahead of a fence"),
    CW_COUNTER(lsu, rule_cycles,
               "cycles lost to a rule, as estimated from the waits that it caused"),
    CW_COUNTER(lsu, fence_cycles, "cycles lost to a fence"),
    CW_COUNTER(lsu, replay_cycles, "cycles in which retirement waited for a replay"),
};

CW_TYPE(load_store_unit, lsu, .kind = "lsu", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .amend = amend, .learn = lsu_learn, .prepare = prepare,
        .start = start, .explain = explain,
        .help = "load and store queues with addresses, forwarding, replay and ordering rules");
