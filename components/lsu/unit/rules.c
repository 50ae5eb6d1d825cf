/* Joins the core's ordering table with those of its address ranges. An access holds younger ones
 * back by the table of its own address, so it leads under that table's rules and follows under
 * those of all. */
#include "unit.h"

#include <string.h>

/* A mask of one table's rules as a mask of all. */
static uint64_t widen(const lsu_table *table, uint64_t own) {
    uint64_t rules = 0;
    CW_EACH_BIT (rule, own) {
        rules |= CW_BIT(table->bits[rule]);
    }
    return rules;
}

static uint64_t refine_each(const void *state, const cw_order_access *older,
                            const cw_order_access *younger, uint64_t rules) {
    const lsu_rules *joined = state;
    uint64_t kept = 0;
    for (size_t i = 0; i < joined->tables.count; i++) {
        const lsu_table *table = &joined->tables.at[i];
        const cw_ordering_hooks *hooks = &table->ordering.hooks;
        uint64_t own = 0;
        for (size_t rule = 0; rule < hooks->rule_count; rule++) {
            own |= (rules >> table->bits[rule] & 1) << rule;
        }
        if (own && hooks->refine) {
            own &= hooks->refine(table->ordering.state, older, younger, own);
        }
        kept |= widen(table, own);
    }
    return kept;
}

/* A table's rules have a place in a file, and names that spell out what they order. */
static bool same_rule(const cw_rule *a, const cw_rule *b) {
    return a->where.file && b->where.file && a->kind == b->kind && strcmp(a->name, b->name) == 0;
}

static bool open_table(lsu *self, size_t index, const char *key, const char *name) {
    lsu_table *table = &self->rules.tables.at[index];
    cw_ordering *all = &self->rules.all;
    const cw_ordering *one = &table->ordering;
    if (!cw_ordering_for(&table->ordering, &self->base, key, name)) {
        return false;
    }
    size_t known = all->hooks.rule_count;
    for (size_t i = 0; i < one->hooks.rule_count; i++) {
        size_t bit = 0;
        while (bit < known && !same_rule(&self->rules.each[bit], &one->hooks.rules[i])) {
            bit++;
        }
        bit = bit < known ? bit : all->hooks.rule_count++;
        if (bit == CW_MAX_RULES) {
            return cw_refuse(&self->base, "ranges",
                             "the tables of %s have more than %d different rules; use fewer tables",
                             self->base.name, CW_MAX_RULES);
        }
        self->rules.each[bit] = one->hooks.rules[i];
        table->bits[i] = (uint8_t)bit;
    }
    all->always |= widen(table, one->always);
    all->until_address |= widen(table, one->until_address);
    all->no_forward |= widen(table, one->no_forward);
    all->late_forward |= widen(table, one->late_forward);
    all->hooks.refine = one->hooks.refine ? refine_each : all->hooks.refine;
    return true;
}

static bool add_range(lsu *self, const char *text) {
    lsu_rules *rules = &self->rules;
    cw_words words = cw_split(self->base.arena, text, " \t-");
    lsu_range range = {.table = 1};
    if (words.count < 3 || !cw_parse_uint(words.at[0], &range.first) ||
        !cw_parse_uint(words.at[1], &range.last) || range.last < range.first) {
        return cw_refuse(
            &self->base, "ranges",
            "'%s' is no address range; write FIRST-LAST RULES, as in 0x8000-0x8fff pso", text);
    }
    for (size_t i = 0; i < rules->ranges.count; i++) {
        if (range.first <= rules->ranges.at[i].last && rules->ranges.at[i].first <= range.last) {
            return cw_refuse(&self->base, "ranges", "the ranges '%s' and '%s' overlap; part them",
                             self->ranges.at[i], text);
        }
    }
    /* The rest is one name, which may be a path with hyphens and spaces. */
    const char *name = strstr(text + strlen(words.at[0]), words.at[1]) + strlen(words.at[1]);
    name += strspn(name, " \t");
    while (range.table < rules->tables.count &&
           strcmp(rules->tables.at[range.table].ordering.name, name) != 0) {
        range.table++;
    }
    *CW_PUSH(self->base.arena, rules->ranges) = range;
    if (range.table < rules->tables.count) {
        return true;
    }
    (void)CW_PUSH(self->base.arena, rules->tables);
    return open_table(self, range.table, "ranges", name);
}

bool lsu_rules_init(lsu *self) {
    self->rules.all.state = &self->rules;
    self->rules.all.hooks.rules = self->rules.each;
    (void)CW_PUSH(self->base.arena, self->rules.tables);
    bool fine = !self->rules_name || open_table(self, 0, "rules", self->rules_name);
    for (size_t i = 0; fine && i < self->ranges.count; i++) {
        fine = add_range(self, self->ranges.at[i]);
    }
    return fine;
}

/* The descriptions for an unknown address and then by table. `leads` limits theirs. */
static const cw_order_op *describe(lsu *self, unsigned tags, const char *fence, uint64_t leads) {
    size_t count = self->rules.tables.count;
    cw_order_op *ops = CW_NEW(self->base.arena, cw_order_op, 1 + count);
    ops->tags = tags;
    for (size_t i = 0; i < count; i++) {
        const lsu_table *table = &self->rules.tables.at[i];
        cw_order_op own;
        cw_order_describe(&table->ordering, tags, fence, &own);
        ops[1 + i].leads = widen(table, own.leads) & leads;
        ops->leads |= ops[1 + i].leads;
        ops->follows |= widen(table, own.follows);
        ops->enables |= widen(table, own.enables);
    }
    for (size_t i = 1; i <= count; i++) {
        ops[i] = (cw_order_op){.leads = ops[i].leads, .follows = ops->follows, .tags = tags};
    }
    return ops;
}

static lsu_note *new_note(lsu *self, unsigned tags, const char *fence) {
    lsu_note *note = CW_NEW(self->base.arena, lsu_note, 1);
    note->fence = fence ? describe(self, tags, fence, UINT64_MAX) : NULL;
    /* All that precedes an instruction's retirement is in order by then, but for the store buffer.
     * So where nothing can be found out, only stores need hold anything back. */
    uint64_t early = self->lone ? 0 : UINT64_MAX;
    uint64_t late = early | ~self->rules.all.until_address;
    unsigned access = tags & ~(unsigned)CW_TAG_BRANCH;
    note->atomic = (tags & CW_TAG_W) && (tags & CW_TAG_ATOMIC);
    bool halves = !note->atomic && (tags & CW_TAG_ACCESS) == CW_TAG_ACCESS;
    if (tags & CW_TAG_R && !note->atomic) {
        note->load = describe(self, halves ? cw_order_half(access, CW_TAG_R) : access, NULL, early);
    }
    if (tags & CW_TAG_W) {
        note->store = describe(self, halves ? cw_order_half(access, CW_TAG_W) : access, NULL, late);
    }
    if (tags & CW_TAG_BRANCH && early) {
        const cw_order_op *branch = describe(self, CW_TAG_BRANCH, NULL, early);
        note->branch = branch->leads ? branch : NULL;
    }
    bool plain = !note->fence && !note->branch && !note->atomic;
    note->only_loads = plain && note->load && !note->store;
    note->only_stores = plain && note->store && !note->load;
    return note;
}

void *lsu_learn(void *state, cw_desc *desc) {
    lsu *self = state;
    if (!self->rules_name) {
        self->rules_name = cw_ordering_default(self->base.core->isa->name);
        if (!open_table(self, 0, "rules", self->rules_name)) {
            self->rules.tables.count = 0; /* the run is refused, and nothing is left to ask */
        }
    }
    unsigned tags = cw_order_tags(desc);
    void *of_fence = NULL;
    void **known =
        desc->fence ? &of_fence : cw_map_put(self->base.arena, &self->notes, &tags, sizeof tags);
    lsu_note *note = *known = *known ? *known : new_note(self, tags, desc->fence);
    if (note->load) {
        cw_pool_claim(&self->load_pool, desc, 1, 1);
    }
    if (note->store) {
        cw_pool_claim(&self->store_pool, desc, 1, 1);
    }
    return desc->flags & CW_ACCESSES || note->fence || note->branch ? note : NULL;
}
