/* The return address stack: calls push and returns pop, as they are fetched. It is circular, so
 * deep recursion overwrites the oldest entries. */
#include <corewire/predictor.h>

enum { ADDRESS_BITS = 48, LONGEST_CALL = 15 };

typedef struct call {
    uint64_t pc;
    unsigned size; /* 0 if unknown */
} call;

typedef struct return_stack {
    cw_predictor base;
    unsigned entries;
    unsigned top;
    call *stack;
} return_stack;

static bool is_call(const cw_branch_event *branch) {
    return branch->kind == CW_CALL || branch->kind == CW_INDIRECT_CALL;
}

static void move(return_stack *p, bool up) {
    unsigned top = p->top + (up ? 1 : p->entries - 1);
    p->top = top < p->entries ? top : top - p->entries;
}

static uint64_t target(void *self, const cw_branch_event *branch, void *note) {
    (void)note;
    const return_stack *p = self;
    const call *last = &p->stack[p->top];
    /* Hardware knows the size of a call. If a trace does not, any return just past it is right. */
    if (!last->size && branch->target - last->pc - 1 < LONGEST_CALL) {
        return branch->target;
    }
    return last->pc + last->size;
}

/* A call's note is the entry that it overwrote. */
static void speculate(void *self, const cw_branch_event *branch, void *note) {
    return_stack *p = self;
    if (is_call(branch)) {
        move(p, true);
        *(call *)note = p->stack[p->top];
        p->stack[p->top] = (call){branch->pc, branch->size};
    } else if (branch->kind == CW_RETURN) {
        move(p, false);
    }
}

static void squash(void *self, const cw_branch_event *branch, void *note) {
    return_stack *p = self;
    if (is_call(branch)) {
        p->stack[p->top] = *(call *)note;
        move(p, false);
    } else if (branch->kind == CW_RETURN) {
        move(p, true);
    }
}

static uint64_t storage(const void *self) {
    return (uint64_t)((const return_stack *)self)->entries * ADDRESS_BITS;
}

static void start(void *self) {
    return_stack *p = self;
    p->stack = CW_NEW(p->base.component.arena, call, p->entries);
}

static const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_UINT(return_stack, entries, .init = 32, .min = 1, .help = "return addresses"),
};
static const cw_predictor_hooks hooks = {.target = target,
                                         .speculate = speculate,
                                         .squash = squash,
                                         .storage = storage,
                                         .start = start,
                                         .note_size = sizeof(call),
                                         .kinds = CW_KIND(CW_RETURN),
                                         .oracle = true};

CW_PREDICTOR_TYPE(return_stack, return_stack, &hooks, CW_PARAMS(params),
                  .help = "predicts where returns go");
