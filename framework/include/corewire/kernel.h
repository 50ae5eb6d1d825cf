/* Simulated time, events and ports. The hot paths are inline, so a plug-in is as fast as a
 * built-in. */
#ifndef COREWIRE_KERNEL_H
#define COREWIRE_KERNEL_H

#include <corewire/base.h>

CW_BEGIN_DECLS

typedef uint64_t cw_cycle;
#define CW_NEVER UINT64_MAX

/* The order of work within a cycle. In each phase, messages run in the order sent, then timers in
 * the order made. */
typedef enum cw_phase {
    CW_RETIRE,
    CW_RELEASE,
    CW_COMPLETE,
    CW_PROMOTE,
    CW_ISSUE,
    CW_DISPATCH,
    CW_FETCH,
    CW_SAMPLE,
    CW_PHASES
} cw_phase;

/* Two words, passed in registers. The port's message type says what they mean. */
typedef struct cw_msg {
    void *data;
    uint64_t value;
} cw_msg;

static inline cw_msg cw_msg_of(const void *data, uint64_t value) {
    cw_msg msg = {(void *)(uintptr_t)data, value};
    return msg;
}

typedef struct cw_msg_type {
    const char *name, *help;
    /* If not 0, `data` points to this many bytes that last only for the call. A wire with
     * latency copies them. */
    size_t payload;
    /* For a message that can go stale on a wire with latency. `hold` writes what must wait into
     * the `held_size(msg)` bytes at `held`; `deliver` mends `msg` from them, or drops it. */
    size_t (*held_size)(cw_msg msg);
    void (*hold)(cw_msg msg, void *held);
    bool (*deliver)(cw_msg *msg, void *held);
} cw_msg_type;

typedef void cw_handler(void *self, cw_msg msg);

/* ---- The event queue. Its fields belong to the kernel, but for reading `now` and `phase`. ---- */

/* A cycle's work is a mask with a byte for each phase: a bit for its messages, then its timers'. */
#define CW_WHEEL 64U
#define CW_SLOTS_A_PHASE 8U

typedef struct cw_event {
    struct cw_event *next;
    cw_handler *handler;
    void *self;
    cw_msg msg;
} cw_event;

typedef struct cw_slot {
    cw_event *first, **tail;
} cw_slot;

typedef struct cw_kernel {
    cw_cycle now;
    cw_phase phase;
    cw_event *spare;
    uint64_t busy[CW_WHEEL];
    cw_slot wheel[CW_WHEEL][CW_PHASES];
    struct cw_timer *timers[CW_PHASES * CW_SLOTS_A_PHASE];
    struct cw_kernel_rest *rest;
} cw_kernel;

/* For a far or past time, or with no event to spare. */
void cw_at_slowly(cw_kernel *kernel, cw_cycle cycle, cw_phase phase, cw_handler *handler,
                  void *self, const cw_msg *msg) __attribute__((cold));

/* The first cycle in which `phase` is not yet over. */
static inline cw_cycle cw_soonest(const cw_kernel *kernel, cw_phase phase) {
    return kernel->now + (phase < kernel->phase);
}

/* Calls `handler` at that time. A time that has passed stops the run with an error. */
static inline void cw_at(cw_kernel *kernel, cw_cycle cycle, cw_phase phase, cw_handler *handler,
                         void *self, cw_msg msg) {
    cw_event *event = kernel->spare;
    if (CW_UNLIKELY(cycle - kernel->now >= CW_WHEEL || !event)) {
        cw_msg copy = msg;
        cw_at_slowly(kernel, cycle, phase, handler, self, &copy);
        return;
    }
    kernel->spare = event->next;
    event->handler = handler;
    event->self = self;
    event->msg = msg;
    cw_slot *queue = &kernel->wheel[cycle % CW_WHEEL][phase];
    *queue->tail = event;
    queue->tail = &event->next;
    kernel->busy[cycle % CW_WHEEL] |= CW_BIT(phase * CW_SLOTS_A_PHASE);
}

/* A component's own turn in a phase. It is set for one cycle at a time, and the earliest request
 * wins, so whoever wakes must ask again for any later work. */
typedef struct cw_timer {
    cw_cycle due;
    void (*fire)(void *self);
    void *self;
    cw_kernel *kernel;
    cw_phase phase;
    uint64_t bit; /* in cw_kernel.busy */
    /* If many timers share that bit, as in a model of many cores: a wheel that tells them apart. */
    uint64_t *crowd, crowd_bit;
} cw_timer;

static inline void cw_timer_mark(const cw_timer *timer, cw_cycle cycle) {
    timer->kernel->busy[cycle % CW_WHEEL] |= timer->bit;
    if (CW_UNLIKELY(timer->crowd)) {
        timer->crowd[cycle % CW_WHEEL] |= timer->crowd_bit;
    }
}

/* Fires in `cycle`, which is no earlier than cw_soonest, unless it is set to fire by then. */
static inline void cw_wake_at(cw_timer *timer, cw_cycle cycle) {
    if (cycle < timer->due) {
        const cw_kernel *kernel = timer->kernel;
        timer->due = cycle;
        if (CW_UNLIKELY(cycle - kernel->now >= CW_WHEEL)) {
            cycle = kernel->now - 1; /* from where the kernel moves it on */
        }
        cw_timer_mark(timer, cycle);
    }
}

static inline void cw_wake(cw_timer *timer) {
    cw_cycle cycle = cw_soonest(timer->kernel, timer->phase);
    if (cycle < timer->due) {
        timer->due = cycle;
        cw_timer_mark(timer, cycle);
    }
}

/* ---- Output ports ---- */

typedef struct cw_link {
    cw_handler *handler;
    void *self;
} cw_link;

/* Filled in just before `start`. Wires go in the order of their receivers' names. */
typedef struct cw_out {
    cw_link all; /* the only link, or one that calls each; no handler if there is none */
    const cw_link *links, *end;
    struct cw_component *const *peers; /* the receiver of each link */
} cw_out;

static inline size_t cw_wires(const cw_out *out) { return (size_t)(out->end - out->links); }
static inline bool cw_wired(const cw_out *out) { return out->all.handler != NULL; }

/* A wire without latency calls its receiver now. One with latency delivers that many cycles later,
 * in the phase of sending. */
static inline void cw_send(const cw_out *out, cw_msg msg) {
    if (out->all.handler) {
        out->all.handler(out->all.self, msg);
    }
}

/* Sends along one wire only, such as the one back to a requester. */
static inline void cw_send_to(const cw_out *out, size_t wire, cw_msg msg) {
    out->links[wire].handler(out->links[wire].self, msg);
}

CW_END_DECLS
#endif
