/* Execution and write-back: an instruction completes its latency after it issues or, if it waits
 * for memory, after its data has come. */
#include <corewire/core.h>

typedef struct execute {
    cw_component base;
    cw_out completed, wakeup;

    uint64_t carried_tag; /* the instruction that must take at least `carried_cycles` */
    uint64_t carried_cycles;
} execute;

static void on_done(void *state, cw_msg msg) {
    execute *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        cw_send(&self->completed, cw_just(self->base.core, instr));
    }
}

static inline void run(execute *self, const cw_instr *instr, uint64_t cycles) {
    cw_msg done = cw_msg_of(instr, instr->tag);
    if (cycles) {
        cw_at(self->base.kernel, cw_now(&self->base) + cycles, CW_COMPLETE, on_done, self, done);
    } else {
        on_done(self, done);
    }
}

static void on_issued(void *state, cw_msg msg) {
    execute *self = state;
    CW_EACH_INSTR (instr, msg) {
        uint64_t cycles = instr->eliminated ? 0 : instr->desc->latency;
        if (CW_UNLIKELY(instr->tag == self->carried_tag)) {
            cycles = CW_MAX(cycles, self->carried_cycles);
        }
        if (!(instr->desc->flags & CW_DEFERRED)) {
            run(self, instr, cycles);
        }
    }
}

static void on_resume(void *state, cw_msg msg) {
    execute *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_LATE));
        run(self, instr, instr->desc->latency);
    }
}

static void on_carried(void *state, cw_msg msg) {
    execute *self = state;
    self->carried_tag = ((const cw_instr *)msg.data)->tag;
    self->carried_cycles = msg.value;
}

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_issued, .help = "issued instructions"),
    CW_IN(resume, cw_instr_msg, on_resume, .flags = CW_OPTIONAL | CW_MANY,
          .help = "deferred ones whose data has come"),
    CW_IN(carried, cw_duration_msg, on_carried, .flags = CW_OPTIONAL | CW_LATCHED,
          .help = "in order: the next one takes this long to issue all its micro-ops"),
    CW_OUT(execute, completed, cw_instr_msg, .help = "written back"),
    CW_OUT(execute, wakeup, cw_wakeup_msg, .flags = CW_OPTIONAL,
           .help = "as each deferred one resumes"),
};

CW_TYPE(execute, execute, .kind = "execute", .help = "completes instructions after their latency",
        CW_PORTS(ports));
