/* A component with ports of its own: a result bus, which tells the reorder buffer of only so many
 * instructions a cycle. mine.ini wires it in. See corewire/component.h and corewire/kernel.h. */
#include <corewire/core.h>

typedef struct bus {
    cw_component base;
    unsigned width;
    cw_out out;
    cw_cycle cycle; /* the first with room on the bus, */
    unsigned used;  /* and how much of that is taken */
    uint64_t waits;
} bus;

static void deliver(void *self, cw_msg msg) {
    bus *b = self;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) { /* or else a flush has squashed it meanwhile */
        cw_send(&b->out, cw_just(b->base.core, instr));
    }
}

static void on_in(void *self, cw_msg msg) {
    bus *b = self;
    cw_kernel *kernel = b->base.kernel;
    CW_EACH_INSTR (instr, msg) {
        if (b->cycle < kernel->now || b->used == b->width) {
            b->cycle = CW_MAX(b->cycle + 1, kernel->now);
            b->used = 0;
        }
        b->used++;
        b->waits += b->cycle - kernel->now;
        cw_at(kernel, b->cycle, kernel->phase, deliver, b, cw_msg_of(instr, instr->tag));
    }
}

static const cw_param params[] = {
    CW_UINT(bus, width, .init = 2, .min = 1, .help = "instructions a cycle"),
};
static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_in, .flags = CW_LATCHED, .help = "instructions that have completed"),
    CW_OUT(bus, out, cw_instr_msg, .help = "the same, once they have had the bus"),
};
static const cw_counter counters[] = {
    CW_COUNTER(bus, waits, "cycles that instructions waited, summed"),
};

CW_TYPE(mine, bus, .kind = "bus", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .help = "a result bus of limited width");
CW_PLUGIN(&cw_type_mine);
