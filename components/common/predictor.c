/* Makes a component of a predictor's hooks. */
#include <corewire/predictor.h>

const cw_msg_type cw_branch_msg = {"branch", "one execution of a branch", sizeof(cw_branch_event)};
const cw_msg_type cw_answer_msg = {"answer", "a predicted direction or target"};

static void *note_of(const cw_predictor *p, const cw_branch_event *branch) {
    return p->notes + branch->slot * p->hooks.note_size;
}

static inline void speculate(cw_predictor *p, const cw_branch_event *branch, void *note) {
    if (p->hooks.speculate) {
        p->hooks.speculate(p, branch, note);
    }
}

__attribute__((noinline)) static void ask(cw_predictor *p, const cw_branch_event *branch) {
    void *note = note_of(p, branch);
    cw_branch_event hidden = {branch->pc, 0, branch->slot, branch->kind, branch->size};
    const cw_branch_event *shown = p->hooks.oracle ? branch : &hidden;
    uint64_t answer = 0;
    if (p->hooks.target) {
        answer = p->hooks.target(p, shown, note);
        p->wrong[branch->slot] = branch->taken & (answer != branch->target);
    } else {
        answer = p->hooks.predict(p, shown, note);
        p->wrong[branch->slot] = answer != branch->taken;
    }
    cw_send(&p->answer, cw_msg_of(p, answer));
    speculate(p, branch, note);
}

static void on_lookup(void *self, cw_msg msg) {
    cw_predictor *p = self;
    const cw_branch_event *branch = msg.data;
    if (p->asked & CW_KIND(branch->kind)) {
        ask(p, branch);
    } else {
        speculate(p, branch, note_of(p, branch));
    }
}

static void on_squash(void *self, cw_msg msg) {
    cw_predictor *p = self;
    if (p->hooks.squash) {
        p->hooks.squash(p, msg.data, note_of(p, msg.data));
    }
}

static void on_train(void *self, cw_msg msg) {
    cw_predictor *p = self;
    const cw_branch_event *branch = msg.data;
    if (!(p->hooks.kinds & CW_KIND(branch->kind))) {
        return;
    }
    if (p->asked & CW_KIND(branch->kind)) {
        p->predictions++;
        p->mispredictions += p->wrong[branch->slot];
    }
    if (p->hooks.train) {
        p->hooks.train(p, branch, note_of(p, branch));
    }
}

void cw_predictor_start(void *self) {
    cw_predictor *p = self;
    cw_component *base = &p->component;
    p->hooks = *(const cw_predictor_hooks *)base->type->hooks;
    if (!p->hooks.predict == !p->hooks.target) {
        cw_refuse(base, NULL, "the predictor '%s' needs one of the hooks `predict` and `target`",
                  base->type->name);
        return;
    }
    p->hooks.kinds |= p->hooks.predict ? CW_KIND(CW_CONDITIONAL) : 0;
    p->hooks.kinds = p->hooks.kinds ? p->hooks.kinds : CW_KIND(CW_CONDITIONAL);
    p->asked = p->hooks.target ? p->hooks.kinds : CW_KIND(CW_CONDITIONAL);
    p->notes = cw_alloc(base->arena, base->core->ring_size, p->hooks.note_size);
    p->wrong = CW_NEW(base->arena, bool, base->core->ring_size);
    if (p->hooks.start) {
        p->hooks.start(p);
    }
    p->storage_bits = p->hooks.storage ? p->hooks.storage(p) : 0;
}

bool cw_index_bits(cw_component *self, const char *key, unsigned entries, unsigned *bits) {
    *bits = cw_highest_bit(entries | 1);
    return entries == CW_BIT(*bits) ||
           cw_refuse(self, key, "%s = %u is no power of two; give %u or %u", key, entries,
                     1U << *bits, 2U << *bits);
}

const cw_port cw_predictor_ports[] = {
    CW_IN(lookup, cw_branch_msg, on_lookup, .flags = CW_AT_ONCE, .help = "a branch is fetched"),
    CW_IN(squash, cw_branch_msg, on_squash, .flags = CW_AT_ONCE | CW_LATCHED,
          .help = "a flush takes a branch back"),
    CW_IN(train, cw_branch_msg, on_train, .flags = CW_AT_ONCE | CW_LATCHED,
          .help = "a branch retires"),
    CW_OUT(cw_predictor, answer, cw_answer_msg, .flags = CW_AT_ONCE, .help = "its prediction"),
};

const cw_counter cw_predictor_counters[] = {
    CW_COUNTER(cw_predictor, predictions, "retired branches that it was asked about"),
    CW_COUNTER(cw_predictor, mispredictions, "those for which its answer was wrong or missing"),
    CW_STAT("storage_bits", FIXED, cw_predictor, storage_bits, "its tables and histories"),
};
