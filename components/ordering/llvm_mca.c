/* llvm-mca's memory ordering, and the example of an ordering written in C. A table cannot say it:
 * a barrier is a flag that any load or store may carry, and it orders only its own kind. */
#include <corewire/ordering.h>

#include <strings.h>

enum { STORE_AFTER_ACCESS, AFTER_STORE_BARRIER, AFTER_LOAD_BARRIER, LOAD_BARRIER_AFTER_LOAD };

static const cw_rule rules[] = {
    [STORE_AFTER_ACCESS] = {.name = "store after access", .kind = CW_RULE_ADDRESS},
    [AFTER_STORE_BARRIER] = {.name = "store after store barrier", .kind = CW_RULE_ORDER},
    [AFTER_LOAD_BARRIER] = {.name = "load after load barrier", .kind = CW_RULE_ORDER},
    [LOAD_BARRIER_AFTER_LOAD] = {.name = "load barrier after load", .kind = CW_RULE_ORDER},
};

/* LLVM has x86's fences load and store, and flags them as barriers. It orders no other fence. */
static unsigned fence_tags(const char *fence) {
    bool both = strcasecmp(fence, "mfence") == 0 || strcasecmp(fence, "full") == 0;
    return CW_TAG_ACCESS | (both || strcasecmp(fence, "lfence") == 0 ? CW_TAG_LOAD_BARRIER : 0) |
           (both || strcasecmp(fence, "sfence") == 0 ? CW_TAG_STORE_BARRIER : 0);
}

static bool describe(const void *self, const char *fence, cw_order_op *op) {
    (void)self;
    unsigned tags = op->tags | (fence ? fence_tags(fence) : 0);
    if (tags & CW_TAG_R) {
        op->leads |= CW_BIT(STORE_AFTER_ACCESS) | CW_BIT(LOAD_BARRIER_AFTER_LOAD);
        op->leads |= tags & CW_TAG_LOAD_BARRIER ? CW_BIT(AFTER_LOAD_BARRIER) : 0;
    }
    if (tags & CW_TAG_W) {
        op->leads |= CW_BIT(STORE_AFTER_ACCESS);
        op->leads |= tags & CW_TAG_STORE_BARRIER ? CW_BIT(AFTER_STORE_BARRIER) : 0;
        op->follows |= CW_BIT(STORE_AFTER_ACCESS) | CW_BIT(AFTER_STORE_BARRIER);
    } else if (tags & CW_TAG_R) {
        /* What also stores waits only as a store. */
        op->follows |= CW_BIT(AFTER_LOAD_BARRIER);
        op->follows |= tags & CW_TAG_LOAD_BARRIER ? CW_BIT(LOAD_BARRIER_AFTER_LOAD) : 0;
    }
    return true;
}

static const cw_ordering_hooks hooks = {
    .rules = rules, .rule_count = CW_COUNT(rules), .describe = describe};

CW_ORDERING_TYPE(
    llvm_mca, cw_component, &hooks,
    .help = "llvm-mca's rules: stores issue in order, and barriers hold their own kind");
