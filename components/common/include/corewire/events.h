/* What both pipelines tell whoever listens. A view declares a CW_TAP input of the same name:
 *
 *   dispatched  cw_instr_msg    entered the back end; in order, that is also its issue
 *   renamed     cw_instr_msg    `deps` and `eliminated` are filled in; in order, this comes first
 *   ready       cw_instr_msg    only a free unit is missing
 *   granted     cw_grant_msg    one instruction issues now, on these instances
 *   issued      cw_instr_msg    issued in this cycle, in the order of issue
 *   completed   cw_instr_msg
 *   retired     cw_instr_msg    in order, at completion and so not always in program order
 *   flushed     cw_flushed_msg
 *   slots       cw_count_msg    micro-ops of this cycle's dispatch width that were used
 *   stalled     cw_stall_msg
 *
 * Within a cycle, a view may hear of a later step before an earlier one. */
#ifndef COREWIRE_EVENTS_H
#define COREWIRE_EVENTS_H

#include <corewire/core.h>

CW_BEGIN_DECLS

/* Just a number, in `value`. */
extern const cw_msg_type cw_count_msg;

typedef struct cw_grant {
    uint16_t cycles;
    uint8_t instance; /* a bit of cw_unit.instances */
} cw_grant;

/* `data` is a cw_grants. A use that reserves a group takes no instance. */
extern const cw_msg_type cw_grant_msg;
typedef struct cw_grants {
    const cw_instr *instr;
    unsigned count;
    cw_grant at[CW_MAX_USES];
} cw_grants;

/* `data` is a cw_stall. It is sent with no cycles when a stall begins, and with those that have
 * passed when it is tested again or when counters are settled. */
extern const cw_msg_type cw_stall_msg;
typedef struct cw_stall {
    const cw_instr *instr;
    cw_cycle since;
    uint64_t cycles;
    unsigned causes;   /* cw_cause, as bits */
    uint64_t pools;    /* the full ones */
    const cw_dep *dep; /* with CW_CAUSE_OPERAND */
    uint64_t units;    /* with CW_CAUSE_UNIT: the busy ones, as bits */
} cw_stall;

CW_END_DECLS
#endif
