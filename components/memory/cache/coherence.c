/* MESI. A cache that several cores share includes their lines and knows who may hold each. Before
 * it grants a line it snoops the other holders; a private cache passes each snoop up before it
 * answers for itself. Wires keep their order and a line has one probe at a time, so no state needs
 * to describe a race: a write-back always arrives before the answer that lacks its data. */
#include "cache.h"

static void finish(cache *self, cache_probe *probe);

static cache_probe *new_probe(cache *self, uint64_t key, cw_access_op op, uint64_t targets) {
    cache_probe *probe = self->spare_probes;
    probe = probe ? probe : CW_NEW(self->base.arena, cache_probe, 1);
    self->spare_probes = probe->next;
    *probe = (cache_probe){.next = self->probes,
                           .key = key,
                           .op = op,
                           .targets = targets,
                           .unanswered = targets & self->snoopers};
    self->probes = probe;
    return probe;
}

static void launch(cache *self, cache_probe *probe) {
    uint64_t told = probe->op == CW_ACCESS_INVALIDATE ? probe->targets : probe->unanswered;
    CW_EACH_BIT (wire, told) {
        cw_access snoop = cache_message(self, probe->op, probe->key);
        snoop.address ^= self->spaces[wire];
        cw_send_to(&self->response, wire, cw_msg_of(&snoop, 0));
    }
    if (!probe->unanswered) {
        finish(self, probe);
    }
}

bool cache_grant(cache *self, cache_line *line, cw_pending *request) {
    cw_access *access = &request->access;
    bool writes = cw_access_writes(access);
    bool holds = access->snoops || access->watches;
    uint64_t own = holds ? CW_BIT(request->wire) : 0;
    uint64_t others = line->holders & ~own;
    if (others && (writes || line->lent)) {
        cache_probe *probe = new_probe(self, cache_key(self, access),
                                       writes ? CW_ACCESS_INVALIDATE : CW_ACCESS_DOWNGRADE, others);
        cw_pending_push(&probe->waiting, request);
        launch(self, probe);
        return false;
    }
    access->exclusive = line->writable && !others && access->op != CW_ACCESS_FETCH;
    line->holders |= own;
    line->lent |= access->exclusive && access->snoops;
    return true;
}

/* A recall is a snoop from nobody, which names its targets since the line is gone. */
void cache_recall(cache *self, uint64_t key, uint64_t holders) {
    cw_access access = {
        .address = key << self->shift, .token = holders, .op = CW_ACCESS_INVALIDATE};
    cw_pending *recall = cw_pending_new(&self->spare, self->base.arena, &access);
    cache_probe *probe = cache_probe_of(self, key);
    self->recalls++;
    if (!probe) {
        cache_snoop(self, recall);
        return;
    }
    /* It goes first: those who wait must not fetch the line anew while copies remain. */
    recall->next = probe->waiting.first;
    probe->waiting.last = recall->next ? probe->waiting.last : recall;
    probe->waiting.first = recall;
}

static uint64_t targets_of(cache *self, const cw_access *snoop) {
    if (!snoop->from) {
        return snoop->token;
    }
    if (!self->shared) {
        return self->snoopers | self->watchers;
    }
    const cache_line *line = cache_find(self, cache_key(self, snoop), NULL);
    return line && (line->lent || snoop->op == CW_ACCESS_INVALIDATE) ? line->holders : 0;
}

void cache_snoop(cache *self, cw_pending *snoop) {
    uint64_t key = cache_key(self, &snoop->access);
    cache_probe *probe = cache_probe_of(self, key);
    if (probe) {
        cw_pending_push(&probe->waiting, snoop);
        return;
    }
    probe = new_probe(self, key, snoop->access.op, targets_of(self, &snoop->access));
    if (snoop->access.from) {
        probe->snoop = snoop;
    } else {
        cw_pending_free(&self->spare, snoop);
    }
    launch(self, probe);
}

void cache_take_answer(cache *self, const cw_pending *answer) {
    cache_probe *probe = cache_probe_of(self, cache_key(self, &answer->access));
    if (!probe) {
        return;
    }
    if (answer->access.dirty) {
        probe->data = answer->access.data;
        probe->dirty = true;
    }
    probe->unanswered &= ~CW_BIT(answer->wire);
    if (!probe->unanswered) {
        finish(self, probe);
    }
}

/* Gives up this cache's own rights, now that those above have, and tells the level below. */
static void answer_below(cache *self, const cache_probe *probe, cache_line *line) {
    cw_access answer = cache_message(self, CW_ACCESS_SNOOPED, probe->key);
    answer.data = line ? line->data : probe->data;
    answer.dirty = line ? line->dirty : probe->dirty;
    if (line && probe->op == CW_ACCESS_INVALIDATE) {
        self->invalidations++;
        self->tags.keys[line - self->lines] = 0;
    } else if (line) {
        self->downgrades += line->writable;
        line->writable = line->dirty = false;
    }
    cw_pending_free(&self->spare, probe->snoop);
    cw_send_access(&self->miss, &answer);
}

static void finish(cache *self, cache_probe *probe) {
    cache_probe done = *probe;
    cache_probe **link = &self->probes;
    while (*link != probe) {
        link = &(*link)->next;
    }
    *link = probe->next;
    probe->next = self->spare_probes;
    self->spare_probes = probe;

    cache_line *line = cache_find(self, done.key, NULL);
    if (line) {
        line->data = done.dirty ? done.data : line->data;
        line->dirty |= done.dirty;
        line->holders &= done.op == CW_ACCESS_INVALIDATE ? ~done.targets : UINT64_MAX;
        line->lent = false;
    }
    if (done.snoop) {
        answer_below(self, &done, line);
    } else if (!line && done.dirty) {
        cache_write_back(self, done.key, done.data);
    }
    for (cw_pending *next; (next = cw_pending_pop(&done.waiting));) {
        if (next->access.op >= CW_ACCESS_INVALIDATE) {
            cache_snoop(self, next);
        } else {
            cache_look_up(self, next);
        }
    }
}
