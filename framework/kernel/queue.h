/* The side of the event queue that only the model sees. */
#ifndef FRAMEWORK_KERNEL_QUEUE_H
#define FRAMEWORK_KERNEL_QUEUE_H

#include <corewire/kernel.h>

typedef enum cw_fault { CW_NO_FAULT, CW_FAULT_PAST, CW_FAULT_ENDLESS } cw_fault;

typedef struct cw_far_event {
    cw_cycle cycle;
    uint64_t order;
    cw_phase phase;
    cw_event event;
} cw_far_event;

/* Timers of one phase that have no bit of their own in cw_kernel.busy. */
typedef struct cw_crowd {
    struct cw_crowd *next;
    unsigned count;
    uint64_t busy[CW_WHEEL];
    cw_timer *timers[64];
} cw_crowd;

struct cw_kernel_rest {
    cw_arena *arena;
    CW_LIST(cw_far_event) far; /* a heap of what lies beyond the wheel */
    uint64_t far_order;
    struct cw_parcel *parcels[64]; /* spare ones, by the logarithm of their size */
    cw_crowd *crowds[CW_PHASES];
    cw_timer none; /* never due; stands in each slot that has no timer of its own */
    cw_cycle pause;
    cw_fault fault;
    const void *culprit; /* the receiver of the event at fault */
};

cw_kernel *cw_kernel_new(cw_arena *arena);
/* Runs the current cycle and later ones, counting `cycles` down, until that is 0 or the next
 * cycle with any work is the pause or after it. Returns that next cycle, or CW_NEVER. */
cw_cycle cw_kernel_run(cw_kernel *kernel, uint64_t *cycles);
static inline void cw_kernel_pause(cw_kernel *kernel, cw_cycle cycle) {
    kernel->rest->pause = cycle;
}
void cw_kernel_add_timer(cw_kernel *kernel, cw_timer *timer);
void cw_kernel_bring_near(cw_kernel *kernel);

static inline void cw_kernel_advance(cw_kernel *kernel, cw_cycle cycle) {
    kernel->now = cycle;
    kernel->phase = CW_RETIRE;
    if (kernel->rest->far.count) {
        cw_kernel_bring_near(kernel);
    }
}

/* A wire that goes through the queue: a cw_link with cw_delay_send as its handler. */
typedef struct cw_delay {
    cw_kernel *kernel;
    const cw_msg_type *type;
    cw_link target;
    unsigned latency;
} cw_delay;

void cw_delay_send(void *delay, cw_msg msg);

#endif
