/* A load/store unit that knows no addresses. The llvm_mca ordering says what may pass what; unless
 * nothing is assumed to alias, a store and any other access also wait for each other. Instructions
 * that may pass one another form a set, and edges between sets hold them back: see memory_order.h.
 */
#include <corewire/addresses.h>
#include <corewire/memory_order.h>
#include <corewire/model.h>
#include <corewire/ordering.h>

#include <strings.h>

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
    bool cleared, issued;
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

static inline member *member_of(const load_store_queue *self, const cw_instr *instr) {
    return cw_annex(&self->base, instr);
}

static inline void clear(load_store_queue *self, member *freed) {
    if (!freed->cleared) {
        freed->cleared = true;
        cw_send(&self->cleared, cw_just(self->base.core, freed->instr));
    }
}

static inline void let_go(load_store_queue *self, edge **edges) {
    edge *first = *edges;
    *edges = NULL;
    for (const edge *met = first; met; met = met->next) {
        if (!--met->later->holds) {
            for (member *freed = met->later->first_held; freed; freed = freed->next) {
                clear(self, freed);
            }
        }
    }
}

static set *open_set(load_store_queue *self, cw_order *order) {
    set *opened = self->spare ? self->spare : CW_NEW(self->base.arena, set, 1);
    self->spare = opened->next_spare;
    opened->number = ++self->sets;
    opened->holds = opened->unissued = opened->unfinished = 0;
    opened->first_held = NULL;
    opened->last_held = &opened->first_held;
    opened->until_issued = opened->until_finished = NULL;
    order->opens = true;
    return opened;
}

static inline void follow(set *later, set *earlier, edge_kind kind, cw_order *order) {
    bool data = kind == UNTIL_FINISHED;
    if (earlier && (data || (kind && earlier->unissued))) {
        edge **list = data ? &earlier->until_finished : &earlier->until_issued;
        later->edges[later->holds] = (edge){*list, later};
        *list = &later->edges[later->holds++];
        order->edges[order->edge_count++] =
            (cw_order_edge){earlier->number, earlier->youngest, data};
    }
}

static set *find_set(load_store_queue *self, uint32_t flags, cw_order *order) {
    set *loads = self->load_set;
    if (!loads || (self->load_barrier && self->load_barrier->number > loads->number)) {
        loads = self->load_barrier;
    }
    if (!(flags & (STORES | CW_LOAD_BARRIER)) && loads && loads != self->load_barrier &&
        loads->unissued && (!self->store_set || loads->number > self->store_set->number)) {
        return loads;
    }
    set *opened = open_set(self, order);
    if (flags & STORES) {
        follow(opened, loads, self->edges[LOAD][STORE], order);
        follow(opened, self->store_barrier, self->edges[STORE_BARRIER][STORE], order);
        follow(opened, self->store_set == self->store_barrier ? NULL : self->store_set,
               self->edges[STORE][STORE], order);
        self->store_set = opened;
        self->store_barrier = flags & CW_STORE_BARRIER ? opened : self->store_barrier;
    } else {
        follow(opened, self->store_set, self->edges[STORE][LOAD], order);
        if (flags & CW_LOAD_BARRIER) {
            follow(opened, loads, self->edges[LOAD][LOAD_BARRIER], order);
        } else {
            follow(opened, self->load_barrier, self->edges[LOAD_BARRIER][LOAD], order);
        }
    }
    self->load_set = flags & LOADS ? opened : self->load_set;
    self->load_barrier = flags & CW_LOAD_BARRIER ? opened : self->load_barrier;
    return opened;
}

static void join_set(load_store_queue *self, member *added) {
    cw_order order;
    order.instr = added->instr;
    order.opens = false;
    order.edge_count = 0;
    set *own = added->owner = find_set(self, added->instr->desc->flags, &order);
    own->youngest = added->instr->seq;
    own->unissued += !added->issued;
    own->unfinished++;
    order.set = own->number;
    cw_send(&self->ordered, cw_msg_of(&order, 0));
    if (own->holds) {
        added->next = NULL;
        *own->last_held = added;
        own->last_held = &added->next;
    } else {
        clear(self, added);
    }
}

static inline void join_line(load_store_queue *self, member *added) {
    added->next = NULL;
    *self->last = added;
    self->last = &added->next;
}

static inline void advance_line(load_store_queue *self) {
    member *first = self->first;
    while (first && first->issued) {
        first = first->next;
    }
    self->first = first;
    if (first) {
        clear(self, first);
    } else {
        self->last = &self->first;
    }
}

static inline member *admit(const load_store_queue *self, const cw_instr *instr) {
    member *added = member_of(self, instr);
    added->instr = instr;
    added->cleared = !(instr->desc->flags & CW_GATED);
    added->issued = false;
    return added;
}

static inline void count_accesses(cw_msg msg, uint64_t *loads, uint64_t *stores) {
    CW_EACH_INSTR (instr, msg) {
        *loads += (instr->desc->flags & LOADS) != 0;
        *stores += (instr->desc->flags & STORES) != 0;
    }
}

__attribute__((noinline)) static void join_sets(load_store_queue *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        if (instr->desc->flags & (LOADS | STORES)) {
            join_set(self, admit(self, instr));
        }
    }
}

static void on_allocate(void *state, cw_msg msg) {
    load_store_queue *self = state;
    self->arrived += msg.value;
    if (self->loads.size | self->stores.size) {
        uint64_t loads = 0;
        uint64_t stores = 0;
        count_accesses(msg, &loads, &stores);
        if (loads && self->loads.size) {
            cw_pool_take(&self->loads, loads);
        }
        if (stores && self->stores.size) {
            cw_pool_take(&self->stores, stores);
        }
    }
    if (self->in_line) {
        CW_EACH_INSTR (instr, msg) {
            if (instr->desc->flags & (LOADS | STORES)) {
                join_line(self, admit(self, instr));
            }
        }
        if (self->first) {
            clear(self, self->first);
        }
    } else if (!self->unordered) {
        join_sets(self, msg);
    }
}

static void close_set(load_store_queue *self, set *closed) {
    self->load_set = self->load_set == closed ? NULL : self->load_set;
    self->store_set = self->store_set == closed ? NULL : self->store_set;
    self->load_barrier = self->load_barrier == closed ? NULL : self->load_barrier;
    self->store_barrier = self->store_barrier == closed ? NULL : self->store_barrier;
    closed->next_spare = self->spare;
    self->spare = closed;
}

__attribute__((noinline)) static void issue_from_sets(load_store_queue *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        member *issued = member_of(self, instr);
        set *own = issued->owner;
        issued->issued = true;
        if (!own) {
            continue;
        }
        issued->owner = self->only_order ? NULL : own;
        own->unfinished -= self->only_order;
        if (!--own->unissued) {
            let_go(self, &own->until_issued);
            if (self->only_order) {
                close_set(self, own);
            }
        }
    }
}

static void on_accessed(void *state, cw_msg msg) {
    load_store_queue *self = state;
    if (!self->in_line) {
        issue_from_sets(self, msg);
        return;
    }
    CW_EACH_INSTR (instr, msg) {
        member_of(self, instr)->issued = true;
    }
    advance_line(self);
}

static void on_complete(void *state, cw_msg msg) {
    load_store_queue *self = state;
    CW_EACH_INSTR (instr, msg) {
        member *done = member_of(self, instr);
        set *own = done->owner;
        if (!own) {
            continue;
        }
        done->owner = NULL;
        own->unissued -= !done->issued; /* the news of its issue is on a slower wire */
        if (!own->unissued) {
            let_go(self, &own->until_issued);
        }
        if (!--own->unfinished) {
            let_go(self, &own->until_finished);
            close_set(self, own);
        }
    }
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

/* Takes every set apart, and forms them again from the survivors. */
static void on_flushed(void *state, cw_msg msg) {
    load_store_queue *self = state;
    const cw_core *core = self->base.core;
    const cw_flush *flush = msg.data;
    uint64_t oldest = self->arrived - CW_MIN(self->arrived, core->ring_size);
    for (uint64_t seq = oldest; seq < self->arrived; seq++) {
        member *held = member_of(self, cw_instr_at(core, seq));
        set *own = held->owner;
        if (own && !--own->unfinished) {
            close_set(self, own);
        }
        held->owner = seq < flush->first ? own : NULL;
    }
    if (self->loads.size) {
        cw_pool_flush(&self->loads, flush, self->arrived);
    }
    if (self->stores.size) {
        cw_pool_flush(&self->stores, flush, self->arrived);
    }
    self->arrived = CW_MIN(self->arrived, flush->first);
    self->last = &self->first;
    while (*self->last && (*self->last)->instr->seq < flush->first) {
        self->last = &(*self->last)->next;
    }
    *self->last = NULL;
    for (uint64_t seq = oldest; seq < self->arrived; seq++) {
        if (member_of(self, cw_instr_at(core, seq))->owner) {
            join_set(self, member_of(self, cw_instr_at(core, seq)));
        }
    }
}

static bool ask_ordering(load_store_queue *self) {
    static const unsigned tags[ROLES] = {CW_TAG_R, CW_TAG_W, CW_TAG_R | CW_TAG_LOAD_BARRIER,
                                         CW_TAG_W | CW_TAG_STORE_BARRIER};
    cw_ordering ordering;
    cw_order_op ops[ROLES];
    if (!cw_ordering_open(&ordering, cw_model_design(self->base.model)->registry, "llvm_mca",
                          cw_key_where(&self->base, NULL), self->base.arena, self->base.error)) {
        return cw_abandon(&self->base);
    }
    for (role one = 0; one < ROLES; one++) {
        cw_order_describe(&ordering, tags[one], NULL, &ops[one]);
    }
    for (role earlier = 0; earlier < ROLES; earlier++) {
        for (role later = 0; later < ROLES; later++) {
            uint64_t rules = cw_order_holds(&ordering, &(cw_order_access){.op = &ops[earlier]},
                                            &(cw_order_access){.op = &ops[later]}, 0);
            bool may_alias = !self->noalias && (tags[earlier] | tags[later]) & CW_TAG_W;
            self->edges[earlier][later] = may_alias || rules & ~ordering.until_address
                                              ? UNTIL_FINISHED
                                          : rules ? UNTIL_ISSUED
                                                  : NO_EDGE;
        }
    }
    return true;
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
    return ask_ordering(self) && cw_pool_add(&self->base, &self->loads) &&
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
    CW_IN(complete, cw_instr_msg, on_complete, .help = "and as they complete"),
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
