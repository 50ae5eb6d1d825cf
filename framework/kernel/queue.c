/* A timing wheel for the next CW_WHEEL cycles, and a heap for the rest. */
#include "queue.h"

enum { EVENT_BATCH = 64, MOST_EVENTS_A_CYCLE = 1 << 26 };

cw_kernel *cw_kernel_new(cw_arena *arena) {
    cw_kernel *kernel = CW_NEW(arena, cw_kernel, 1);
    kernel->rest = CW_NEW(arena, struct cw_kernel_rest, 1);
    kernel->rest->arena = arena;
    for (size_t cycle = 0; cycle < CW_WHEEL; cycle++) {
        for (size_t slot = 0; slot < CW_SLOTS; slot++) {
            kernel->wheel[cycle][slot].tail = &kernel->wheel[cycle][slot].first;
        }
    }
    return kernel;
}

static void fault(cw_kernel *kernel, cw_fault what, const cw_event *event) {
    kernel->rest->fault = what;
    kernel->rest->culprit = event->handler ? event->self : ((cw_timer *)event->self)->self;
}

static bool sooner(const cw_far_event *a, const cw_far_event *b) {
    return a->cycle != b->cycle ? a->cycle < b->cycle : a->order < b->order;
}

static void push_far(struct cw_kernel_rest *rest, cw_far_event added) {
    size_t at = rest->far.count;
    (void)CW_PUSH(rest->arena, rest->far);
    for (; at && sooner(&added, &rest->far.at[(at - 1) / 2]); at = (at - 1) / 2) {
        rest->far.at[at] = rest->far.at[(at - 1) / 2];
    }
    rest->far.at[at] = added;
}

static cw_far_event pop_far(struct cw_kernel_rest *rest) {
    cw_far_event *heap = rest->far.at;
    cw_far_event top = heap[0];
    size_t count = --rest->far.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && sooner(&heap[child + 1], &heap[child]);
        if (!sooner(&heap[child], &heap[count])) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return top;
}

void cw_kernel_post_slowly(cw_kernel *kernel, cw_cycle cycle, unsigned slot, cw_handler *handler,
                           void *self, cw_msg msg) {
    struct cw_kernel_rest *rest = kernel->rest;
    cw_event event = {NULL, handler, self, msg};
    if (cycle < kernel->now) {
        fault(kernel, CW_FAULT_PAST, &event);
    } else if (cycle - kernel->now >= CW_WHEEL) {
        push_far(rest, (cw_far_event){cycle, rest->far_order++, slot, event});
    } else {
        kernel->spare = CW_NEW(rest->arena, cw_event, EVENT_BATCH);
        for (size_t i = 1; i < EVENT_BATCH; i++) {
            kernel->spare[i - 1].next = &kernel->spare[i];
        }
        cw_kernel_post(kernel, cycle, slot, handler, self, msg);
    }
}

static cw_cycle next_cycle(const cw_kernel *kernel) {
    for (cw_cycle cycle = kernel->now + 1; cycle < kernel->now + CW_WHEEL; cycle++) {
        if (kernel->busy_slots[cycle % CW_WHEEL]) {
            return cycle;
        }
    }
    return kernel->rest->far.count ? kernel->rest->far.at[0].cycle : CW_NEVER;
}

cw_cycle cw_kernel_run_cycle(cw_kernel *kernel) {
    const cw_cycle now = kernel->now;
    uint32_t *busy = &kernel->busy_slots[now % CW_WHEEL];
    cw_slot *slots = kernel->wheel[now % CW_WHEEL];
    for (unsigned left = MOST_EVENTS_A_CYCLE; *busy;) {
        unsigned slot = cw_lowest_bit(*busy);
        cw_slot *queue = &slots[slot];
        cw_event *event = queue->first;
        if (CW_UNLIKELY(slot / 2 < kernel->phase || !--left)) {
            fault(kernel, left ? CW_FAULT_PAST : CW_FAULT_ENDLESS, event);
            return CW_NEVER;
        }
        kernel->phase = (cw_phase)(slot / 2);
        queue->first = event->next;
        if (!event->next) {
            queue->tail = &queue->first;
            *busy &= *busy - 1;
        }
        event->next = kernel->spare;
        kernel->spare = event;
        if (event->handler) {
            event->handler(event->self, event->msg);
            continue;
        }
        /* A timer that was since set for an earlier cycle leaves its event behind. */
        cw_timer *timer = event->self;
        if (timer->due == now) {
            timer->due = CW_NEVER;
            timer->fire(timer->self);
        }
    }
    return next_cycle(kernel);
}

void cw_kernel_advance(cw_kernel *kernel, cw_cycle cycle) {
    struct cw_kernel_rest *rest = kernel->rest;
    kernel->now = cycle;
    kernel->phase = CW_RETIRE;
    while (rest->far.count && rest->far.at[0].cycle - cycle < CW_WHEEL) {
        cw_far_event far = pop_far(rest);
        cw_kernel_post(kernel, far.cycle, far.slot, far.event.handler, far.event.self,
                       far.event.msg);
    }
}
