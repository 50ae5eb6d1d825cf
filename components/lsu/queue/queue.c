/* The entries of the load and store queues, and the line that stands in for the simplest sets. */
#include "queue.h"

#include <corewire/addresses.h>

#include <strings.h>

static void *learn(void *state, cw_desc *desc) {
    load_store_queue *self = state;
    if (desc->flags & LOADS) {
        cw_pool_claim(&self->loads, desc, 1, 1);
    }
    if (desc->flags & STORES) {
        cw_pool_claim(&self->stores, desc, 1, 1);
    }
    self->seen |= desc->flags;
    /* Once loads wait for stores, stores that kept their order would close chains that are not. */
    const cw_loop_access *access =
        self->base.core->input ? cw_loop_access_of(self->base.core, desc) : NULL;
    self->ordered_stores &= !access || !access->overlap;
    return NULL;
}

static void amend(void *state, cw_desc *desc) {
    (void)state;
    desc->flags |= desc->flags & (LOADS | STORES) ? CW_GATED : 0;
}

static inline void join_line(load_store_queue *self, member *added) {
    added->next = NULL;
    *self->last = added;
    self->last = &added->next;
}

static inline void advance_line(load_store_queue *self) {
    member *first = self->first;
    while (first && has_issued(first)) {
        first = first->next;
    }
    self->first = first;
    if (first) {
        clear(self, first);
    } else {
        self->last = &self->first;
    }
}

static inline void count_accesses(cw_msg msg, uint64_t *loads, uint64_t *stores) {
    CW_EACH_INSTR (instr, msg) {
        *loads += (instr->desc->flags & LOADS) != 0;
        *stores += (instr->desc->flags & STORES) != 0;
    }
}

static inline void put_in_order(load_store_queue *self, cw_msg msg) {
    if (self->in_line) {
        CW_EACH_INSTR (instr, msg) {
            if (instr->desc->flags & (LOADS | STORES)) {
                join_line(self, admit(self, instr));
            }
        }
        advance_line(self);
    } else if (!self->unordered) {
        queue_join_sets(self, msg);
    }
}

__attribute__((noinline)) static void take_entries(load_store_queue *self, cw_msg msg) {
    uint64_t loads = 0;
    uint64_t stores = 0;
    count_accesses(msg, &loads, &stores);
    if (loads && self->loads.size) {
        cw_pool_take(&self->loads, loads);
    }
    if (stores && self->stores.size) {
        cw_pool_take(&self->stores, stores);
    }
    if (loads | stores) {
        put_in_order(self, msg);
    }
}

static void on_allocate(void *state, cw_msg msg) {
    load_store_queue *self = state;
    self->arrived += msg.value;
    if (self->loads.size | self->stores.size) {
        take_entries(self, msg);
    } else {
        put_in_order(self, msg);
    }
}

static void on_accessed(void *state, cw_msg msg) {
    load_store_queue *self = state;
    if (!self->in_line) {
        queue_issue_from_sets(self, msg);
        return;
    }
    CW_EACH_INSTR (instr, msg) {
        member_of(self, instr)->issued_tag = instr->tag;
    }
    advance_line(self);
}

static void on_retired(void *state, cw_msg msg) {
    load_store_queue *self = state;
    uint64_t loads = 0;
    uint64_t stores = 0;
    count_accesses(msg, &loads, &stores);
    if (loads && self->loads.size) {
        cw_pool_release(&self->loads, loads);
    }
    if (stores && self->stores.size) {
        cw_pool_release(&self->stores, stores);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    load_store_queue *self = state;
    const cw_flush *flush = msg.data;
    if (self->loads.size) {
        cw_pool_flush(&self->loads, flush, self->arrived);
    }
    if (self->stores.size) {
        cw_pool_flush(&self->stores, flush, self->arrived);
    }
    if (self->in_line) {
        self->last = &self->first;
        while (*self->last && (*self->last)->instr->seq < flush->first) {
            self->last = &(*self->last)->next;
        }
        *self->last = NULL;
    } else {
        queue_flush_sets(self, flush->first);
    }
    self->arrived = CW_MIN(self->arrived, flush->first);
}

static bool init(void *state) {
    load_store_queue *self = state;
    bool other_rules = self->rules && strcasecmp(self->rules, "llvm_mca") != 0;
    if (other_rules || self->enforce || self->ranges) {
        const char *key = self->enforce ? "enforce" : "ranges";
        return cw_refuse(&self->base, other_rules ? "rules" : key,
                         "this core's load_store_queue has no addresses or store buffer, and keeps "
                         "llvm-mca's rules; for a unit that obeys rule tables, add --set "
                         "core.include=parts/data-memory.ini, or end `include` with that file");
    }
    self->loads = (cw_pool){"loads", CW_CAUSE_LOAD_QUEUE, self->loads.size, &self->credits};
    self->stores = (cw_pool){"stores", CW_CAUSE_STORE_QUEUE, self->stores.size, &self->credits};
    cw_annex_add(&self->base, sizeof(member));
    return queue_ask_ordering(self) && cw_pool_add(&self->base, &self->loads) &&
           cw_pool_add(&self->base, &self->stores);
}

/* Where all instructions are known, it listens only to what can matter. */
static void prepare(void *state) {
    load_store_queue *self = state;
    const cw_core *core = self->base.core;
    uint32_t seen = core->stream.closed ? self->seen : LOADS | STORES;
    bool limited = self->loads.size || self->stores.size;
    self->only_order = !(seen & (CW_LOAD_BARRIER | CW_STORE_BARRIER)) &&
                       (!(seen & STORES) ||
                        (!self->edges[STORE][LOAD] && self->edges[LOAD][STORE] != UNTIL_FINISHED &&
                         self->edges[STORE][STORE] != UNTIL_FINISHED));
    uint32_t ordered = self->ordered_stores ? STORES : 0;
    for (size_t i = 0; self->only_order && i < core->descs.count; i++) {
        core->descs.at[i]->flags &=
            core->descs.at[i]->flags & ordered ? UINT32_MAX : ~(uint32_t)CW_GATED;
    }
    self->unordered = self->only_order && !(seen & ordered);
    if (self->only_order) {
        cw_mute(&self->base, "complete");
    }
    if (self->unordered) {
        cw_mute(&self->base, "accessed");
    }
    if (!limited || !(seen & (LOADS | STORES))) {
        cw_mute(&self->base, "retired");
    }
    if (self->unordered && (!limited || !(seen & (LOADS | STORES)))) {
        cw_mute(&self->base, "allocate");
    }
}

static void start(void *state) {
    load_store_queue *self = state;
    self->last = &self->first;
    self->in_line = self->only_order && !self->unordered && !cw_wired(&self->ordered) &&
                    self->edges[LOAD][STORE] && self->edges[STORE][STORE];
}

static void explain(void *state, FILE *out) {
    const load_store_queue *self = state;
    const cw_core *core = self->base.core;
    for (uint64_t seq = core->retired; seq < self->arrived; seq++) {
        const member *held = member_of(self, cw_instr_at(core, seq));
        if (held->instr && !held->cleared && held->instr->desc->flags & CW_GATED) {
            cw_instr_print(held->instr, out);
            fputs(" waits for an older memory instruction\n", out);
        }
    }
}

static const cw_param params[] = {
    CW_PARAM("loads", UINT, load_store_queue, loads.size,
             .help = "load queue entries; 0 is unlimited"),
    CW_PARAM("stores", UINT, load_store_queue, stores.size,
             .help = "store queue entries; 0 is unlimited"),
    CW_BOOL(load_store_queue, noalias, .init = true,
            .help = "assume that no load reads an earlier store"),
    CW_PARAM("rules", TEXT, load_store_queue, rules, .text = "llvm_mca",
             .help = "for any others, include parts/data-memory.ini"),
    CW_PARAM("enforce", TEXT, load_store_queue, enforce, .help = "needs parts/data-memory.ini"),
    CW_PARAM("ranges", TEXT, load_store_queue, ranges, .help = "needs parts/data-memory.ini"),
    CW_BOOL(load_store_queue, ordered_stores, .init = true,
            .help = "no: in a loop without barriers, a store may issue before older accesses"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, on_allocate, .help = "in program order"),
    CW_IN(accessed, cw_instr_msg, on_accessed, .help = "memory instructions, as they issue"),
    CW_IN(complete, cw_instr_msg, queue_on_complete, .help = "and as they complete"),
    CW_IN(retired, cw_instr_msg, on_retired, .help = "frees their entries"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "drops the squashed"),
    CW_OUT(load_store_queue, cleared, cw_instr_msg, .help = "those that no older one holds back"),
    CW_OUT(load_store_queue, credits, cw_credit_msg, .flags = CW_OPTIONAL, .help = "free entries"),
    CW_OUT(load_store_queue, ordered, cw_order_msg, .flags = CW_OPTIONAL,
           .help = "what each waits for"),
};

CW_TYPE(load_store_queue, load_store_queue, .kind = "lsu",
        .help = "load and store queues with barriers, for inputs without addresses",
        CW_PARAMS(params), CW_PORTS(ports), .init = init, .amend = amend, .learn = learn,
        .prepare = prepare, .start = start, .explain = explain);
