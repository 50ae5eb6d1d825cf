/* Wires with latency. What a message points to may not outlast the call, so it waits in a parcel.
 */
#include "queue.h"

#include <string.h>

typedef struct cw_parcel {
    struct cw_parcel *next;
    unsigned size_class;
    void *data;
    max_align_t held[];
} parcel;

static parcel *take_parcel(struct cw_kernel_rest *rest, size_t size) {
    unsigned size_class = cw_highest_bit(cw_round_up(size));
    parcel *taken = rest->parcels[size_class];
    if (taken) {
        rest->parcels[size_class] = taken->next;
        return taken;
    }
    taken = cw_alloc(rest->arena, 1, sizeof(parcel) + CW_BIT(size_class));
    taken->size_class = size_class;
    return taken;
}

static void deliver(void *self, cw_msg msg) {
    const cw_delay *delay = self;
    parcel *arrived = msg.data;
    msg.data = arrived->data;
    if (!delay->type->deliver || delay->type->deliver(&msg, arrived->held)) {
        delay->target.handler(delay->target.self, msg);
    }
    parcel **spare = &delay->kernel->rest->parcels[arrived->size_class];
    arrived->next = *spare;
    *spare = arrived;
}

void cw_delay_send(void *self, cw_msg msg) {
    cw_delay *delay = self;
    cw_kernel *kernel = delay->kernel;
    const cw_msg_type *type = delay->type;
    cw_cycle due = kernel->now + delay->latency;
    if (!type->payload && !type->hold) {
        cw_at(kernel, due, kernel->phase, delay->target.handler, delay->target.self, msg);
        return;
    }
    parcel *sent = take_parcel(kernel->rest, type->hold ? type->held_size(msg) : type->payload);
    if (type->hold) {
        sent->data = msg.data;
        type->hold(msg, sent->held);
    } else {
        sent->data = memcpy(sent->held, msg.data, type->payload);
    }
    cw_at(kernel, due, kernel->phase, deliver, delay, cw_msg_of(sent, msg.value));
}
