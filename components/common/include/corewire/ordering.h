/* Whether one memory operation may pass another. Load/store units and the litmus enumerator both
 * ask here, of a table in configs/ordering/ or of a C plug-in.
 *
 * An ordering has up to 64 rules, each a bit of a mask. It describes an operation once, by the
 * rules under which it holds others back and those under which it waits; every question after that
 * is an AND. Accesses to one address are not its business: they always stay coherent. */
#ifndef COREWIRE_ORDERING_H
#define COREWIRE_ORDERING_H

#include <corewire/design.h>

CW_BEGIN_DECLS

enum {
    CW_TAG_R = 1 << 0,
    CW_TAG_W = 1 << 1,
    CW_TAG_ACQ = 1 << 2,
    CW_TAG_REL = 1 << 3,
    CW_TAG_SC = 1 << 4, /* the RCsc kind of either */
    CW_TAG_ATOMIC = 1 << 5,
    CW_TAG_NORET = 1 << 6,
    CW_TAG_BRANCH = 1 << 7, /* conditional or indirect; it performs when it is resolved */
    CW_TAG_LOAD_BARRIER = 1 << 8,
    CW_TAG_STORE_BARRIER = 1 << 9,
    CW_TAG_ACCESS = CW_TAG_R | CW_TAG_W
};

enum { CW_MAX_RULES = 64 };

typedef enum cw_rule_kind {
    CW_RULE_ORDER,        /* the older operation performs first */
    CW_RULE_FENCE,        /* the same, if a fence that `enables` the rule lies between them */
    CW_RULE_ADDRESS,      /* the older one has issued, so that its address is known */
    CW_RULE_NO_FORWARD,   /* the load gets this store's value only once the store has performed */
    CW_RULE_LATE_FORWARD, /* or only once the load that is paired with the store has */
} cw_rule_kind;

typedef struct cw_rule {
    const char *name; /* "order W>W", "mfence *>*", "after_branch W" */
    cw_rule_kind kind;
    cw_where where;
} cw_rule;

/* A static operation. A fence performs, without touching memory, as soon as nothing holds it; one
 * without `leads` need not be waited for at all. */
typedef struct cw_order_op {
    uint64_t leads;   /* the rules under which it holds back younger operations */
    uint64_t follows; /* those under which it waits for older ones */
    uint64_t enables; /* of a fence: the CW_RULE_FENCE rules in force across it */
    unsigned tags;
} cw_order_op;

/* One execution of an operation that has not yet performed. */
typedef struct cw_order_access {
    const cw_order_op *op;
    uint64_t address;
    bool addressed; /* `address` is known */
} cw_order_access;

/* What a policy of kind "ordering" supplies. */
typedef struct cw_ordering_hooks {
    const cw_rule *rules; /* rule i is bit i */
    size_t rule_count;
    bool split_atomics; /* an atomic is a load and a paired store, not one step */
    bool flag_depends;  /* a store-conditional's success flag waits for the store to perform */
    bool pick;          /* a select passes on the chosen value without waiting for its condition */
    /* Fills in the masks of `op` from op->tags and `fence`, which is NULL for anything else.
     * False for a fence that it does not know. */
    bool (*describe)(const void *self, const char *fence, cw_order_op *op);
    /* Optional, for what depends on addresses: those of `rules` that do hold between the two. */
    uint64_t (*refine)(const void *self, const cw_order_access *older,
                       const cw_order_access *younger, uint64_t rules);
} cw_ordering_hooks;

#define CW_ORDERING_TYPE(name, state, hooks_, ...)                                                 \
    CW_TYPE(name, state, .kind = "ordering", .hooks = CW_HOOKS(cw_ordering_hooks, hooks_),         \
            .policy = true, __VA_ARGS__)

typedef struct cw_ordering {
    const char *name;
    cw_ordering_hooks hooks;
    const void *state;
    /* The rules by kind. `always` has CW_RULE_ORDER and CW_RULE_ADDRESS. */
    uint64_t always, until_address, no_forward, late_forward;
    uint64_t dropped; /* rules that descriptions leave out; set it in a copy to try without them */
} cw_ordering;

/* `name` is a type of kind "ordering", a plug-in (NAME.so) with one such type, a table's path as
 * seen from `where`, or a shipped table. It all lives in `arena`. */
bool cw_ordering_open(cw_ordering *ordering, cw_registry *registry, const char *name,
                      cw_where where, cw_arena *arena, cw_error *error);
/* The same for the value of a component's `key`, which may also name a section with such a type.
 * On failure it has refused the model. */
bool cw_ordering_for(cw_ordering *ordering, cw_component *host, const char *key, const char *name);
/* The shipped table that is the model of a cw_isa.name. */
const char *cw_ordering_default(const char *isa);

/* Describes an operation. A fence that the ordering does not know is described as the one called
 * "full", and the answer is false. */
bool cw_order_describe(const cw_ordering *ordering, unsigned tags, const char *fence,
                       cw_order_op *op);
/* The tags of an instruction taken as one step. One with desc->fence accesses nothing. */
unsigned cw_order_tags(const cw_desc *desc);
uint32_t cw_order_flags(unsigned tags); /* the reverse, for cw_desc.flags */
/* The tags of the load (`half` is CW_TAG_R) or the store (CW_TAG_W) of an instruction in two. */
unsigned cw_order_half(unsigned tags, unsigned half);

/* The rules that `older` still stands in the way of. */
static inline uint64_t cw_order_leads(const cw_ordering *ordering, const cw_order_access *older) {
    return older->op->leads & ~(older->addressed ? ordering->until_address : 0);
}

static inline uint64_t cw_order_among(const cw_ordering *ordering, const cw_order_access *older,
                                      const cw_order_access *younger, uint64_t rules) {
    rules &= cw_order_leads(ordering, older) & younger->op->follows;
    if (CW_UNLIKELY(ordering->hooks.refine != NULL) && rules) {
        return rules & ordering->hooks.refine(ordering->state, older, younger, rules);
    }
    return rules;
}

/* The rules that forbid `younger` to pass `older`: 0 if it may. `between` is the OR of `enables`
 * over the fences between them, performed or not. */
static inline uint64_t cw_order_holds(const cw_ordering *ordering, const cw_order_access *older,
                                      const cw_order_access *younger, uint64_t between) {
    return cw_order_among(ordering, older, younger, ordering->always | between);
}

/* The rules that forbid `load` to take its value from `store`, which has not performed. `read` says
 * whether the load paired with the store, if there is one, has. */
static inline uint64_t cw_order_withholds(const cw_ordering *ordering, const cw_order_access *store,
                                          const cw_order_access *load, bool read) {
    return cw_order_among(ordering, store, load,
                          ordering->no_forward | (read ? 0 : ordering->late_forward));
}

/* cw_order_holds against all older operations at once, for a walk in program order that starts
 * from zeros. If hooks.refine is set, an answer other than 0 must be confirmed pair by pair. */
typedef struct cw_order_walk {
    uint64_t led, armed;
} cw_order_walk;

/* Steps over a fence, or over an operation that has not performed. A fence that has not performed
 * gets both calls. */
static inline void cw_order_walk_fence(cw_order_walk *walk, const cw_order_op *fence) {
    walk->armed |= walk->led & fence->enables;
}
static inline void cw_order_walk_pending(cw_order_walk *walk, const cw_ordering *ordering,
                                         const cw_order_access *older) {
    uint64_t leads = cw_order_leads(ordering, older);
    walk->led |= leads;
    walk->armed |= leads & ordering->always;
}
static inline uint64_t cw_order_walk_holds(const cw_order_walk *walk, const cw_order_op *younger) {
    return walk->armed & younger->follows;
}

CW_END_DECLS
#endif
