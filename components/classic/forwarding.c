/* The forwarding paths of a classic pipeline. A result reaches its readers when its instruction
 * passes the stage that is wired here, so the wires, not a table, decide the bubbles. */
#include <corewire/core.h>

typedef struct forwarding {
    cw_component base;
    bool after_issue;
    cw_out wakeup;
} forwarding;

/* A result exists at the end of its stage's cycle, which is soon enough for a reader that is then
 * only being decoded. */
static void amend(void *state, cw_desc *desc) {
    const forwarding *self = state;
    for (size_t i = 0; i < desc->write_count; i++) {
        desc->writes[i].latency = self->after_issue ? 0 : CW_MAX(desc->latency, 1);
    }
}

static void forward(forwarding *self, cw_msg msg, uint32_t loads) {
    CW_EACH_INSTR (instr, msg) {
        if ((instr->desc->flags & CW_LOAD) == loads && instr->desc->write_count) {
            cw_send(&self->wakeup, cw_msg_of(instr, CW_WAKE_EARLY));
        }
    }
}

static void on_results(void *self, cw_msg msg) { forward(self, msg, 0); }
static void on_loads(void *self, cw_msg msg) { forward(self, msg, CW_LOAD); }

static const cw_param params[] = {
    CW_BOOL(forwarding, after_issue,
            .help = "operands are used in an execute stage after issue, not as they issue"),
};

static const cw_port ports[] = {
    CW_IN(results, cw_instr_msg, on_results, .help = "the stage that computed values come from"),
    CW_IN(loads, cw_instr_msg, on_loads, .help = "the stage that loaded values come from"),
    CW_OUT(forwarding, wakeup, cw_wakeup_msg, .help = "to issue"),
};

CW_TYPE(forwarding, forwarding, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports), .amend = amend,
        .help = "wakes readers as their sources pass the stages that are wired to it");
