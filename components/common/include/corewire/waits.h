/* Why each instruction waited, for views. Make a cw_waits the first member of the state, and give
 * the type CW_WAITS_HOOKS. */
#ifndef COREWIRE_WAITS_H
#define COREWIRE_WAITS_H

#include <corewire/memory_order.h>
#include <corewire/units.h>

CW_BEGIN_DECLS

typedef enum cw_wait_cause {
    CW_WAIT_QUEUE,      /* to dispatch; `detail` has the full pools as bits */
    CW_WAIT_HAZARD,     /* a custom one */
    CW_WAIT_REGISTER,   /* `detail` is the register, from `culprit` */
    CW_WAIT_MEMORY,     /* behind `culprit`, if the load/store unit says which */
    CW_WAIT_UNIT,       /* `detail` has the units, as bits, that it last found busy */
    CW_WAIT_TURN,       /* for an in-order scheduler or the issue width */
    CW_WAIT_WRITE_BACK, /* to keep an in-order core's results in order */
    CW_WAIT_DATA        /* after issue, for longer than a hit in the nearest cache */
} cw_wait_cause;

typedef struct cw_wait {
    cw_wait_cause cause;
    uint64_t cycles, detail;
    const cw_instr *culprit; /* or NULL */
} cw_wait;

enum { CW_MAX_WAITS = 8 };

/* No cycle is in two waits. Out of order, the operand that came last takes the blame for all. */
typedef struct cw_wait_history {
    uint64_t tag;
    cw_cycle dispatched, ready, issued, completed;
    unsigned count;
    cw_wait waits[CW_MAX_WAITS];
} cw_wait_history;

typedef struct cw_waits {
    cw_component base;
    /* Set by the view. The history and its culprits last for the call. */
    void (*retired)(void *self, const cw_instr *instr, const cw_wait_history *history);

    bool in_order;
    cw_wait_history *histories; /* by ring index */
    cw_order *orders;           /* likewise, with the edges of the instruction's set */
    uint64_t *order_tags;
    uint32_t last_ordered;
    uint64_t in_order_schedulers; /* as pools */
    const cw_instr *last_access;
    uint64_t free_before, available_before, reserved_before; /* as the previous cycle ended */
    cw_units units;
} cw_waits;

enum { CW_WAITS_PORTS = 7 };
extern const cw_port cw_waits_ports[CW_WAITS_PORTS];
bool cw_waits_init(void *self);
void *cw_waits_learn(void *self, cw_desc *desc);
void cw_waits_start(void *self);

#define CW_WAITS_HOOKS                                                                             \
    CW_PORTS(cw_waits_ports), .init = cw_waits_init, .learn = cw_waits_learn,                      \
                              .start = cw_waits_start

/* "register %xmm2", "unit JFPA, JFPU0", "full rob": all but the culprit. */
const char *cw_wait_text(const cw_core *core, const cw_wait *wait, cw_arena *arena);

CW_END_DECLS
#endif
