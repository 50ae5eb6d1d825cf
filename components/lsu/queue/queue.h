/* A load/store unit that knows no addresses. The llvm_mca ordering says what may pass what; unless
 * nothing is assumed to alias, a store and any other access also wait for each other. Instructions
 * that may pass one another form a set, and edges between sets hold them back: see memory_order.h.
 */
#ifndef COMPONENTS_LSU_QUEUE_QUEUE_H
#define COMPONENTS_LSU_QUEUE_QUEUE_H

#include <corewire/memory_order.h>

/* What an instruction stands for at one end of an edge, and how long that edge holds. */
typedef enum role { LOAD, STORE, LOAD_BARRIER, STORE_BARRIER, ROLES } role;
typedef enum edge_kind { NO_EDGE, UNTIL_ISSUED, UNTIL_FINISHED } edge_kind;

typedef struct set set;

typedef struct edge {
    struct edge *next;
    set *later;
} edge;

/* The annex of an instruction. */
typedef struct member {
    struct member *next; /* in its set while that is held, or in the line */
    set *owner;          /* NULL once complete */
    const cw_instr *instr;
    uint64_t issued_tag; /* its own, once it has, which a slow wire may bring before it arrives */
    bool cleared;
} member;

struct set {
    uint64_t number, youngest;
    unsigned holds, unissued, unfinished;
    member *first_held, **last_held;
    edge *until_issued, *until_finished; /* those that it holds */
    edge edges[CW_MAX_ORDER_EDGES];      /* those that hold it */
    set *next_spare;
};

typedef struct load_store_queue {
    cw_component base;
    cw_pool loads, stores;
    bool noalias, ordered_stores;
    const char *rules, *enforce, *ranges; /* only to say where they belong */
    cw_out cleared, credits, ordered;

    edge_kind edges[ROLES][ROLES]; /* by the earlier role, and then the later */

    set *load_set, *store_set, *load_barrier, *store_barrier; /* the latest, until they finish */
    uint64_t sets;
    set *spare;
    member *first, **last; /* the line */
    uint64_t arrived;
    uint32_t seen;  /* the flags of all instructions so far */
    bool unordered; /* there are only loads, which never wait for one another */
    bool
        only_order; /* no edge waits for completion, so a set is of no account once it has issued */
    /* Such sets come down to one line, from the oldest access that has not issued, in which a store
     * waits to be first. That is quicker, unless a view wants to hear of the sets. */
    bool in_line;
} load_store_queue;

enum { LOADS = CW_LOAD | CW_LOAD_BARRIER, STORES = CW_STORE | CW_STORE_BARRIER };

static inline member *member_of(const load_store_queue *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static inline bool has_issued(const member *one) { return one->issued_tag == one->instr->tag; }

static inline void clear(load_store_queue *self, member *freed) {
    if (!freed->cleared) {
        freed->cleared = true;
        cw_send(&self->cleared, cw_just(self->base.core, freed->instr));
    }
}

static inline member *admit(const load_store_queue *self, const cw_instr *instr) {
    member *added = member_of(self, instr);
    added->instr = instr;
    added->cleared = !(instr->desc->flags & CW_GATED);
    return added;
}

/* sets.c */
void queue_join_sets(load_store_queue *self, cw_msg msg);
void queue_issue_from_sets(load_store_queue *self, cw_msg msg);
void queue_on_complete(void *state, cw_msg msg);
/* Takes every set apart, and forms them again from those before `first`. */
void queue_flush_sets(load_store_queue *self, uint64_t first);
/* Fills in `edges`. False after refusing the model. */
bool queue_ask_ordering(load_store_queue *self);

#endif
