/* Custom behaviour: a component that is shown the next instruction and those in flight, and
 * answers with cycles to stall. It works in both pipelines, and wires itself. */
#ifndef COREWIRE_HAZARD_H
#define COREWIRE_HAZARD_H

#include <corewire/events.h>

CW_BEGIN_DECLS

typedef struct cw_hazard_hooks {
    /* `in_flight` have dispatched and not completed, oldest first. After a stall it is asked again.
     */
    unsigned (*stall)(void *self, const cw_instr *next, const cw_instr *const *in_flight,
                      size_t count);
} cw_hazard_hooks;

/* The start of a hazard's state. */
typedef struct cw_hazard {
    cw_component base;
    cw_out stall;
    CW_LIST(const cw_instr *) in_flight;
} cw_hazard;

extern const cw_port cw_hazard_ports[5];

#define CW_HAZARD_TYPE(name, state, hooks_, ...)                                                   \
    CW_TYPE(name, state, .kind = "hazard", CW_PORTS(cw_hazard_ports),                              \
            .hooks = CW_HOOKS(cw_hazard_hooks, hooks_), __VA_ARGS__)

CW_END_DECLS
#endif
