/* Rules of memory ordering: total store order, in which only a load may pass, and only a store.
 * An operation `leads` the rules under which it holds younger ones back, and `follows` those under
 * which it waits. See corewire/ordering.h, whose `refine` hook can also look at addresses. */
#include <corewire/ordering.h>

enum { AFTER_LOAD, STORE_AFTER_STORE, ACROSS_FENCE };

static const cw_rule rules[] = {
    [AFTER_LOAD] = {.name = "anything after a load", .kind = CW_RULE_ORDER},
    [STORE_AFTER_STORE] = {.name = "a store after a store", .kind = CW_RULE_ORDER},
    [ACROSS_FENCE] = {.name = "anything across a fence", .kind = CW_RULE_FENCE},
};

static bool describe(const void *self, const char *fence, cw_order_op *op) {
    if (fence) {
        op->enables = CW_BIT(ACROSS_FENCE); /* every fence is a full one */
    }
    if (op->tags & CW_TAG_ACCESS) {
        op->leads |= CW_BIT(ACROSS_FENCE);
        op->follows |= CW_BIT(ACROSS_FENCE) | CW_BIT(AFTER_LOAD);
    }
    if (op->tags & CW_TAG_R) {
        op->leads |= CW_BIT(AFTER_LOAD);
    }
    if (op->tags & CW_TAG_W) {
        op->leads |= CW_BIT(STORE_AFTER_STORE);
        op->follows |= CW_BIT(STORE_AFTER_STORE);
    }
    return true;
}

static const cw_ordering_hooks hooks = {
    .rules = rules, .rule_count = CW_COUNT(rules), .describe = describe};

CW_ORDERING_TYPE(mine, cw_component, &hooks, .help = "total store order");
CW_PLUGIN(&cw_type_mine);
