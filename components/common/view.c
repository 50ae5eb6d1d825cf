/* The adapter that calls a view's hooks. */
#include <corewire/view.h>

static const cw_view_hooks *hooks_of(const void *self) {
    return ((const cw_component *)self)->type->hooks;
}

#define RELAY(event)                                                                               \
    static void on_##event(void *self, cw_msg msg) {                                               \
        CW_EACH_INSTR (instr, msg) {                                                               \
            hooks_of(self)->event(self, instr);                                                    \
        }                                                                                          \
    }
RELAY(dispatched)
RELAY(ready)
RELAY(issued)
RELAY(completed)
RELAY(retired)

const cw_port cw_view_ports[CW_VIEW_PORTS] = {
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "entered the back end"),
    CW_IN(ready, cw_instr_msg, on_ready, .flags = CW_TAP, .help = "need only a free unit"),
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_TAP, .help = "started to execute"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "have their results"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "left the core"),
};

void cw_view_prepare(void *self) {
    static const cw_view_hooks none;
    const cw_view_hooks *hooks = hooks_of(self) ? hooks_of(self) : &none;
    cw_view_event *const events[CW_VIEW_PORTS] = {hooks->dispatched, hooks->ready, hooks->issued,
                                                  hooks->completed, hooks->retired};
    for (size_t i = 0; i < CW_VIEW_PORTS; i++) {
        if (!events[i]) {
            cw_mute(self, cw_view_ports[i].name);
        }
    }
}
