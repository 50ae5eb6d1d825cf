/* A timing wheel for the next CW_WHEEL cycles, and a heap for the rest. */
#include "queue.h"

enum { EVENT_BATCH = 64, MOST_EVENTS_A_CYCLE = 1 << 26 };

cw_kernel *cw_kernel_new(cw_arena *arena) {
    cw_kernel *kernel = CW_NEW(arena, cw_kernel, 1);
    kernel->rest = CW_NEW(arena, struct cw_kernel_rest, 1);
    kernel->rest->arena = arena;
    kernel->rest->none.due = CW_NEVER;
    for (size_t slot = 0; slot < CW_COUNT(kernel->timers); slot++) {
        kernel->timers[slot] = &kernel->rest->none;
    }
    for (size_t cycle = 0; cycle < CW_WHEEL; cycle++) {
        for (size_t slot = 0; slot < CW_PHASES; slot++) {
            kernel->wheel[cycle][slot].tail = &kernel->wheel[cycle][slot].first;
        }
    }
    return kernel;
}

/* The first timers of a phase get a bit each, and the rest share the last. */
void cw_kernel_add_timer(cw_kernel *kernel, cw_timer *timer) {
    unsigned slot = timer->phase * CW_SLOTS_A_PHASE + 1;
    while (kernel->timers[slot] != &kernel->rest->none) {
        slot++;
    }
    timer->bit = CW_BIT(slot);
    if ((slot + 1) % CW_SLOTS_A_PHASE) {
        kernel->timers[slot] = timer;
        return;
    }
    cw_crowd **last = &kernel->rest->crowds[timer->phase];
    while (*last && (*last)->count == CW_COUNT((*last)->timers)) {
        last = &(*last)->next;
    }
    cw_crowd *crowd = *last = *last ? *last : CW_NEW(kernel->rest->arena, cw_crowd, 1);
    timer->crowd = crowd->busy;
    timer->crowd_bit = CW_BIT(crowd->count);
    crowd->timers[crowd->count++] = timer;
}

__attribute__((cold)) static void fault(cw_kernel *kernel, cw_fault what, const void *culprit) {
    kernel->rest->fault = what;
    kernel->rest->culprit = culprit;
    cw_kernel_pause(kernel, 0);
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

void cw_at_slowly(cw_kernel *kernel, cw_cycle cycle, cw_phase phase, cw_handler *handler,
                  void *self, const cw_msg *msg) {
    struct cw_kernel_rest *rest = kernel->rest;
    if (cycle < kernel->now) {
        fault(kernel, CW_FAULT_PAST, self);
    } else if (cycle - kernel->now >= CW_WHEEL) {
        push_far(rest,
                 (cw_far_event){cycle, rest->far_order++, phase, {NULL, handler, self, *msg}});
    } else {
        kernel->spare = CW_NEW(rest->arena, cw_event, EVENT_BATCH);
        for (size_t i = 1; i < EVENT_BATCH; i++) {
            kernel->spare[i - 1].next = &kernel->spare[i];
        }
        cw_at(kernel, cycle, phase, handler, self, *msg);
    }
}

static cw_cycle next_cycle(const cw_kernel *kernel) {
    for (cw_cycle cycle = kernel->now + 2; cycle < kernel->now + CW_WHEEL; cycle++) {
        if (kernel->busy[cycle % CW_WHEEL]) {
            return cycle;
        }
    }
    return kernel->rest->far.count ? kernel->rest->far.at[0].cycle : CW_NEVER;
}

static inline void fire(cw_timer *timer) {
    timer->due = CW_NEVER;
    timer->fire(timer->self);
}

/* A bit outlives a timer that was set again for an earlier cycle, and comes early for a far one. */
static inline void visit(cw_kernel *kernel, cw_timer *timer, cw_cycle now) {
    cw_cycle due = timer->due;
    if (due == now) {
        fire(timer);
    } else if (due < now) {
        fault(kernel, CW_FAULT_PAST, timer->self);
    } else if (due != CW_NEVER) {
        timer->due = CW_NEVER;
        cw_wake_at(timer, due);
    }
}

__attribute__((noinline)) static void visit_slot(cw_kernel *kernel, size_t slot) {
    if ((slot + 1) % CW_SLOTS_A_PHASE) {
        visit(kernel, kernel->timers[slot], kernel->now);
        return;
    }
    for (cw_crowd *crowd = kernel->rest->crowds[kernel->phase]; crowd; crowd = crowd->next) {
        uint64_t *busy = &crowd->busy[kernel->now % CW_WHEEL];
        for (uint64_t ahead = UINT64_MAX; *busy & ahead;) {
            unsigned at = cw_lowest_bit(*busy & ahead);
            *busy &= ~CW_BIT(at);
            ahead = ~UINT64_C(1) << at;
            visit(kernel, crowd->timers[at], kernel->now);
        }
    }
}

/* The receiver of the first work in a slot of this cycle. */
static const void *receiver_of(const cw_kernel *kernel, size_t slot) {
    size_t phase = slot / CW_SLOTS_A_PHASE;
    size_t at = kernel->now % CW_WHEEL;
    if (slot % CW_SLOTS_A_PHASE == 0) {
        return kernel->wheel[at][phase].first->self;
    }
    if ((slot + 1) % CW_SLOTS_A_PHASE) {
        return kernel->timers[slot]->self;
    }
    const cw_crowd *crowd = kernel->rest->crowds[phase];
    while (crowd && !crowd->busy[at]) {
        crowd = crowd->next;
    }
    return crowd ? crowd->timers[cw_lowest_bit(crowd->busy[at])]->self : NULL;
}

static inline void run_cycle(cw_kernel *kernel, cw_cycle now) {
    uint64_t *busy = &kernel->busy[now % CW_WHEEL];
    int left = MOST_EVENTS_A_CYCLE;
    for (uint64_t work = *busy; work; work = *busy) {
        size_t slot = cw_lowest_bit(work);
        cw_phase phase = (cw_phase)(slot / CW_SLOTS_A_PHASE);
        if (CW_UNLIKELY(phase < kernel->phase || --left <= 0)) {
            fault(kernel, left > 0 ? CW_FAULT_PAST : CW_FAULT_ENDLESS, receiver_of(kernel, slot));
            return;
        }
        kernel->phase = phase;
        *busy = work & (work - 1);
        cw_timer *timer = kernel->timers[slot];
        if (timer->due == now) {
            fire(timer);
        } else if (slot % CW_SLOTS_A_PHASE) {
            visit_slot(kernel, slot);
        } else {
            /* What these send for the same time forms the next list. */
            cw_slot *queue = &kernel->wheel[now % CW_WHEEL][phase];
            cw_event *event = queue->first;
            *queue->tail = NULL;
            queue->tail = &queue->first;
            for (cw_event *next = NULL; event; event = next, left--) {
                next = event->next;
                event->next = kernel->spare;
                kernel->spare = event;
                event->handler(event->self, event->msg);
            }
        }
    }
}

cw_cycle cw_kernel_run(cw_kernel *kernel, uint64_t *cycles) {
    for (cw_cycle now = kernel->now;;) {
        run_cycle(kernel, now);
        now = kernel->busy[(now + 1) % CW_WHEEL] ? now + 1 : next_cycle(kernel);
        if (!--*cycles || now >= kernel->rest->pause) {
            return now;
        }
        cw_kernel_advance(kernel, now);
    }
}

void cw_kernel_bring_near(cw_kernel *kernel) {
    struct cw_kernel_rest *rest = kernel->rest;
    while (rest->far.count && rest->far.at[0].cycle - kernel->now < CW_WHEEL) {
        cw_far_event far = pop_far(rest);
        cw_at(kernel, far.cycle, far.phase, far.event.handler, far.event.self, far.event.msg);
    }
}
