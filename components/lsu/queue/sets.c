/* The sets of memory instructions that may pass one another, and the edges between them. */
#include "queue.h"

#include <corewire/model.h>
#include <corewire/ordering.h>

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
    own->unissued += !has_issued(added);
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

void queue_join_sets(load_store_queue *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        if (instr->desc->flags & (LOADS | STORES) && !has_issued(admit(self, instr))) {
            join_set(self, member_of(self, instr));
        }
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

void queue_issue_from_sets(load_store_queue *self, cw_msg msg) {
    CW_EACH_INSTR (instr, msg) {
        member *issued = member_of(self, instr);
        set *own = issued->owner;
        issued->issued_tag = instr->tag;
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

void queue_on_complete(void *state, cw_msg msg) {
    load_store_queue *self = state;
    CW_EACH_INSTR (instr, msg) {
        member *done = member_of(self, instr);
        set *own = done->owner;
        if (!own) {
            continue;
        }
        done->owner = NULL;
        own->unissued -= !has_issued(done); /* the news of its issue is on a slower wire */
        if (!own->unissued) {
            let_go(self, &own->until_issued);
        }
        if (!--own->unfinished) {
            let_go(self, &own->until_finished);
            close_set(self, own);
        }
    }
}

void queue_flush_sets(load_store_queue *self, uint64_t first) {
    const cw_core *core = self->base.core;
    uint64_t oldest = self->arrived - CW_MIN(self->arrived, core->ring_size);
    for (uint64_t seq = oldest; seq < self->arrived; seq++) {
        member *held = member_of(self, cw_instr_at(core, seq));
        set *own = held->owner;
        if (own && !--own->unfinished) {
            close_set(self, own);
        }
        held->owner = seq < first ? own : NULL;
    }
    for (uint64_t seq = oldest; seq < CW_MIN(self->arrived, first); seq++) {
        member *held = member_of(self, cw_instr_at(core, seq));
        if (held->owner) {
            join_set(self, held);
        }
    }
}

bool queue_ask_ordering(load_store_queue *self) {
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
