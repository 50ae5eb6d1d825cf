/* The state of the load/store unit, which its files share:
 *
 *   unit.c        parameters, ports and counters
 *   rules.c       ordering tables by address range, and what they say of each static instruction
 *   queues.c      entries: allocation, issue, retirement and flushes
 *   loads.c       forwarding, and reads of the cache
 *   stores.c      the store buffer, and atomics
 *   store_sets.c  which unknown stores a load should wait for
 *   order.c       who is held back by which rule
 *   replay.c      loads that went too early
 *   costs.c       what waits and replays cost
 *
 * Each queue is a ring whose entries have positions that count up from 1, so 0 stands for none. */
#ifndef LSU_UNIT_H
#define LSU_UNIT_H

#include <corewire/ordering.h>
#include <corewire/values.h>

enum { LSU_STALL, LSU_SPECULATE };
enum { LSU_STORE_SETS, LSU_ALWAYS, LSU_NEVER, LSU_PERFECT };
/* Two causes of replay that no table has, numbered after its rules. */
enum { LSU_ALIAS = CW_MAX_RULES, LSU_COHERENCE };

typedef struct lsu_table {
    cw_ordering ordering;
    uint8_t bits[CW_MAX_RULES]; /* of its rules among those of all tables */
} lsu_table;

typedef struct lsu_range {
    uint64_t first, last;
    size_t table;
} lsu_range;

/* All tables as one ordering, in which a rule that several have is one rule. */
typedef struct lsu_rules {
    cw_ordering all;
    cw_rule each[CW_MAX_RULES];
    CW_LIST(lsu_table) tables; /* the first is for addresses in no range */
    CW_LIST(lsu_range) ranges;
} lsu_rules;

/* A static instruction. `load` and `store` have an entry for an unknown address, and then one for
 * each table; they are NULL if it does no such access. An atomic has only `store`. */
typedef struct lsu_note {
    const cw_order_op *load, *store, *fence, *branch;
    bool atomic;
    bool only_loads, only_stores; /* and is no atomic */
} lsu_note;

typedef enum lsu_kind { LSU_LOAD, LSU_STORE, LSU_FENCE, LSU_BRANCH } lsu_kind;

/* Anything that is ordered. It is listed for as long as it holds others back or is held. */
typedef struct lsu_op {
    struct lsu_op *older, *younger; /* NULL unless listed */
    cw_order_access access;
    cw_order_walk before; /* what the older ones add up to */
    uint64_t holds;       /* the rules that hold it back */
    uint64_t seq;
    cw_cycle since;  /* from when only those have stood in its way, or 0 */
    uint32_t waited; /* and for how long they did */
    uint8_t rule;    /* the last of them */
    uint8_t kind;
    bool done;
} lsu_op;

/* What loads and stores have in common. */
typedef struct lsu_entry {
    lsu_op op;
    const cw_instr *instr; /* until it retires */
    uint64_t position, pc;
    uint64_t others; /* the tail of the other queue when it came: those before it are older */
    uint64_t after;  /* the store that is predicted to matter to it */
    uint64_t token;  /* of the responses that it expects */
    uint8_t size;    /* 0 if the input gives no address */
    uint8_t parts;   /* responses to come: an access that crosses lines has two */
    bool last;       /* of its instruction in this queue, so it carries the credit */
    struct lsu_entry *next; /* among those that wait for the same thing */
} lsu_entry;

typedef enum lsu_load_state { LOAD_IDLE, LOAD_HELD, LOAD_PARKED, LOAD_SENT } lsu_load_state;

typedef struct lsu_load {
    lsu_entry entry;
    uint64_t store; /* that it is parked on or, once sent, takes its value from */
    const cw_datum *read;
    cw_cycle issued;
    uint8_t state;
    bool split;   /* it has met a store with only some of its bytes */
    bool penalty; /* which it has yet to pay for */
    bool alone;   /* it is its instruction's only access */
    bool exposed; /* another core has taken the line since it got its value */
} lsu_load;

typedef struct lsu_store {
    lsu_entry entry;
    lsu_entry *waiters;
    cw_datum *write;
    cw_cycle data_at;   /* CW_NEVER while that is unknown */
    cw_cycle issued_at; /* of an atomic */
    uint64_t rival;     /* once committed: no store between this one and it overlaps it */
    uint32_t set;       /* its store set, or 0 */
    bool known;         /* loads can see its address */
    bool issued, atomic, missed;
    bool merged;    /* it performs with the store before it */
    bool committed; /* nothing can squash it any more */
} lsu_store;

/* The annex of an instruction in flight. */
typedef struct lsu_slot {
    uint32_t load, store; /* the low bits of its first entries' positions */
    uint8_t loads, stores, loads_due;
} lsu_slot;

/* Positions in the queues. Stores count once their addresses are known, and again once committed.
 */
enum { LSU_OF_LOADS, LSU_OF_STORES, LSU_OF_COMMITTED, LSU_FILTERS };
typedef uint64_t lsu_youngest[LSU_FILTERS];

typedef struct lsu {
    cw_component base;
    unsigned loads, stores, line, forward_latency, overlap_penalty, atomic_latency;
    unsigned drain_width, merge_stores;
    unsigned enforce, speculation, store_sets, forget, jitter;
    bool prefetch_stores, replay;
    uint64_t seed;
    const char *rules_name;
    cw_words ranges;
    cw_out credits, resume, limit, flush, request, cleared, evaluate, performed, served, ordered;

    lsu_rules rules;
    bool lone; /* it speculates and no other core exists, so early loads can never be found out */
    bool reports; /* someone listens on `served` or `performed` */
    cw_pool load_pool, store_pool;
    cw_map notes; /* by tags; equal instructions share one, which so stays in the host's cache */
    lsu_op **branches;           /* by ring index: those that are ordered */
    uint64_t allocated, retired; /* the next instruction to do either */
    uint64_t tokens;

    lsu_load *load_ring;
    lsu_store *store_ring;
    uint64_t load_mask, load_head, load_tail;
    uint64_t store_mask, store_head, store_commit, store_tail;
    /* By a hash of each 8 bytes, the youngest entry that has touched them: most accesses find that
     * it has left its queue, and search nothing. */
    lsu_youngest *filter;
    uint64_t filter_mask;

    lsu_entry *drain_first, *drain_last; /* free to go, but for the drain width */
    cw_timer drain_timer;
    cw_cycle drain_cycle;
    unsigned drained;
    uint64_t owned_line;

    uint32_t *set_of;   /* by a hash of the pc */
    uint64_t *last_of;  /* by set: its youngest store */
    bool predicts;      /* loads may have to wait for stores whose addresses are unknown */
    uint64_t set_mask;  /* 0 until a load has gone wrong */
    uint64_t forget_at; /* the position of the load that clears the sets */

    lsu_op order; /* both ends of the list; its `before` is what a new operation meets */
    lsu_op *spare_ops;
    uint64_t gate; /* the oldest load that is held, or the tail */
    uint64_t limit_sent;
    uint64_t doomed;       /* the oldest instruction whose replay is asked for, or CW_NEVER */
    uint64_t last_exposed; /* no younger load is */
    uint64_t replayed;     /* the last instruction to be replayed, since when and why */
    cw_cycle replayed_at;
    unsigned replayed_by;
    cw_cycle progress; /* the last cycle in which something retired, or up to which it is blamed */
    cw_cycle last_freed; /* the last in which a store left the queue */
    uint64_t lost_slots; /* of the drain width, short of a whole cycle */
    cw_cycle last_allocated;
    cw_cycle full_since, full_until; /* the last stall of dispatch on a full store queue */
    uint64_t window;                 /* the most instructions that have been in flight */
    uint64_t doubted, horizon; /* rules with cycles in doubt, and the instruction that decides */
    uint64_t in_doubt[CW_MAX_RULES];

    uint64_t load_accesses, store_accesses, atomics, merged_stores;
    uint64_t forwards, partial_overlaps, store_set_waits;
    uint64_t alias_replays, coherence_replays, rule_replays, fence_replays;
    uint64_t rule_cycles, fence_cycles, replay_cycles;
} lsu;

static inline lsu_load *lsu_load_at(const lsu *self, uint64_t position) {
    return &self->load_ring[position & self->load_mask];
}

static inline lsu_store *lsu_store_at(const lsu *self, uint64_t position) {
    return &self->store_ring[position & self->store_mask];
}

static inline lsu_slot *lsu_slot_of(const lsu *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static inline uint64_t lsu_address(const lsu_entry *entry) { return entry->op.access.address; }

static inline bool lsu_touches(const lsu_entry *entry, uint64_t address, uint64_t size) {
    return entry->size &&
           (lsu_address(entry) - address < size || address - lsu_address(entry) < entry->size);
}

static inline bool lsu_overlap(const lsu_entry *a, const lsu_entry *b) {
    return lsu_touches(a, lsu_address(b), b->size);
}

/* Whether a load has its value, though its readers may not yet. */
static inline bool lsu_load_bound(const lsu_load *load) {
    return load->entry.op.done || (load->state == LOAD_SENT && load->store);
}

/* Enters `entry`, which has a size, in the filter `own`, and returns the youngest position that
 * the filter `other` had for its bytes. */
static inline uint64_t lsu_filter(const lsu *self, const lsu_entry *entry, unsigned own,
                                  unsigned other) {
    uint64_t youngest = 0;
    uint64_t word = lsu_address(entry) / 8;
    int left = (int)(lsu_address(entry) % 8 + entry->size);
    do {
        uint64_t *known = self->filter[word++ & self->filter_mask];
        youngest = CW_MAX(youngest, known[other]);
        known[own] = CW_MAX(known[own], entry->position);
    } while (CW_UNLIKELY((left -= 8) > 0));
    return youngest;
}

/* A token that no earlier request has had, and that leads back to the entry. */
enum { LSU_TOKEN_STEP = 1 << 20 };
static inline uint64_t lsu_new_token(lsu *self, lsu_entry *entry) {
    self->tokens += LSU_TOKEN_STEP;
    return entry->token = self->tokens | entry->position % LSU_TOKEN_STEP;
}

/* Calls `handler` with a new token for `entry`, `delay` cycles from now. */
static inline void lsu_later(lsu *self, lsu_entry *entry, cw_cycle delay, cw_handler *handler) {
    cw_at(self->base.kernel, cw_now(&self->base) + delay, CW_RELEASE, handler, self,
          cw_msg_of(entry, lsu_new_token(self, entry)));
}

/* Half of all accesses go undelayed, so that others can overtake them by much or by nothing. */
static inline cw_cycle lsu_jitter(lsu *self) {
    if (CW_LIKELY(!self->jitter)) {
        return 0;
    }
    uint64_t random = cw_random(&self->seed);
    return random & 1 ? 0 : 1 + (random >> 1) % self->jitter;
}

/* Sends `first`, and the like for each further line that `entry` crosses into. */
void lsu_request_split(lsu *self, lsu_entry *entry, const cw_access *first);

/* Sends one request for each line that `entry` touches. */
static inline void lsu_request(lsu *self, lsu_entry *entry, cw_access_op op, cw_datum *write) {
    uint64_t address = lsu_address(entry);
    unsigned room = self->line - (unsigned)(address & (self->line - 1));
    cw_access access = {.address = address,
                        .pc = entry->pc,
                        .token = lsu_new_token(self, entry),
                        .from = &self->base,
                        .data = write,
                        .size = entry->size,
                        .op = (uint8_t)op,
                        .watches = true};
    entry->parts = 1;
    if (CW_LIKELY(access.size <= room)) {
        cw_send_access(&self->request, &access);
    } else {
        access.size = room;
        lsu_request_split(self, entry, &access);
    }
}

/* Of rules that hold together, a fence is blamed only if nothing else would have held. */
static inline unsigned lsu_blame(const lsu *self, uint64_t holds) {
    uint64_t standing = holds & self->rules.all.always;
    return cw_lowest_bit(standing ? standing : holds);
}

static inline bool lsu_is_fence(const lsu *self, unsigned rule) {
    return rule < CW_MAX_RULES && self->rules.each[rule].kind == CW_RULE_FENCE;
}

/* rules.c */
bool lsu_rules_init(lsu *self);
void *lsu_learn(void *state, cw_desc *desc);
/* Of a note's descriptions, the one for `address`. */
static inline const cw_order_op *lsu_rules_at(const lsu *self, const cw_order_op *ops,
                                              uint64_t address) {
    for (size_t i = 0; i < self->rules.ranges.count; i++) {
        const lsu_range *range = &self->rules.ranges.at[i];
        if (range->first <= address && address <= range->last) {
            return &ops[1 + range->table];
        }
    }
    return &ops[1];
}

/* queues.c */
cw_handler lsu_on_allocate, lsu_on_accessed, lsu_on_complete, lsu_on_retired, lsu_on_flushed;
void lsu_free_stores(lsu *self);

/* loads.c */
void lsu_load_issue(lsu *self, lsu_load *load);
void lsu_load_try(lsu *self, lsu_load *load);
void lsu_load_answered(lsu *self, const cw_access *response);

/* stores.c */
/* `has_data` is false if that comes from a load of the same instruction. */
void lsu_store_issue(lsu *self, lsu_store *store, bool has_data);
void lsu_store_reveal(lsu *self, lsu_store *store);
void lsu_store_wake(lsu *self, lsu_store *store);
void lsu_store_commit(lsu *self, lsu_store *store);
void lsu_store_try(lsu *self, lsu_store *store);
void lsu_store_answered(lsu *self, const cw_access *response);
void lsu_drain(void *state);

/* store_sets.c */
void lsu_predict_load(lsu *self, lsu_load *load);
void lsu_predict_store(lsu *self, lsu_store *store);
void lsu_unpredict_store(lsu *self, const lsu_store *store);
/* A store that `load` should still wait for, or NULL. */
lsu_store *lsu_predicted_store(lsu *self, lsu_load *load);
void lsu_train(lsu *self, const lsu_load *load, const lsu_store *store);

/* order.c */
void lsu_order_add(lsu *self, lsu_op *op);
lsu_op *lsu_order_mark(lsu *self, lsu_kind kind, const cw_order_op *description, uint64_t seq);
/* A listed operation has performed, or its address has become known. */
void lsu_order_update(lsu *self, lsu_op *op);
void lsu_order_squash(lsu *self, uint64_t first);
void lsu_order_limit(lsu *self);

/* An access issues, and so shows its address to the rules. */
static inline void lsu_give_address(lsu *self, lsu_entry *entry) {
    cw_order_access *access = &entry->op.access;
    const cw_order_op *unknown = access->op;
    bool ranged = CW_UNLIKELY(self->rules.ranges.count) && entry->size;
    access->op = ranged ? lsu_rules_at(self, unknown, access->address) : &unknown[1];
    access->addressed = true;
    if (entry->op.older && (cw_order_leads(&self->rules.all, access) != unknown->leads ||
                            self->rules.all.hooks.refine)) {
        lsu_order_update(self, &entry->op);
    }
}

/* replay.c */
void lsu_check_aliases(lsu *self, const lsu_store *store, uint64_t youngest);
void lsu_check_exposed(lsu *self, const lsu_load *load);
void lsu_snooped(lsu *self, const cw_access *snoop);

/* costs.c */
/* Counts the wait of `op`, and as lost what of it fits in the last `idle` cycles. */
void lsu_charge(lsu *self, lsu_op *op, cw_cycle idle);
void lsu_charge_early(lsu *self, lsu_op *op, cw_cycle idle);
/* `first` is about to retire, after `idle` cycles in which nothing did. */
void lsu_settle_doubts(lsu *self, uint64_t first, cw_cycle idle);
void lsu_charge_store(lsu *self, lsu_store *store);
void lsu_charge_replay(lsu *self, cw_cycle idle);

#endif
