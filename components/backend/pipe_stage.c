/* An extra stage for any path that instructions take. It never stalls. */
#include <corewire/core.h>

typedef struct pipe_stage {
    cw_component base;
    unsigned latency;
    cw_out out;
} pipe_stage;

static void on_due(void *state, cw_msg msg) {
    pipe_stage *self = state;
    const cw_instr *instr = msg.data;
    if (instr->tag == msg.value) {
        cw_send(&self->out, cw_just(self->base.core, instr));
    }
}

static void on_instructions(void *state, cw_msg msg) {
    pipe_stage *self = state;
    cw_kernel *kernel = self->base.kernel;
    CW_EACH_INSTR (instr, msg) {
        cw_at(kernel, kernel->now + self->latency, kernel->phase, on_due, self,
              cw_msg_of(instr, instr->tag));
    }
}

static void prepare(void *state) {
    pipe_stage *self = state;
    cw_hold(&self->base, (size_t)self->latency * 16);
}

static const cw_param params[] = {
    CW_UINT(pipe_stage, latency, .init = 1, .min = 1, .max = 1024, .help = "cycles"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .flags = CW_LATCHED | CW_MANY, .help = "instructions"),
    CW_OUT(pipe_stage, out, cw_instr_msg, .help = "the same, later"),
};

CW_TYPE(pipe_stage, pipe_stage, .kind = "stage",
        .help = "passes instructions on after a fixed time", CW_PARAMS(params), CW_PORTS(ports),
        .prepare = prepare);
