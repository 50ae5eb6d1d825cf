/* What the components of the classic pipelines share. */
#ifndef COREWIRE_CLASSIC_H
#define COREWIRE_CLASSIC_H

#include <corewire/events.h>
#include <corewire/front_end.h>

CW_BEGIN_DECLS

/* ---- Branches, for a cw_branch_client whose predictors are optional ---- */

cw_handler cw_on_prediction;

/* Any mix of predictors can be wired to these. A BTB alone predicts taken where it has a target. */
#define CW_CLASSIC_BRANCH_PORTS                                                                    \
    CW_BRANCH_OUT(lookup, CW_AT_ONCE | CW_OPTIONAL, "each branch, for the predictors"),            \
        CW_BRANCH_OUT(squash, CW_AT_ONCE | CW_OPTIONAL, "never sends, as they train at once"),     \
        CW_BRANCH_OUT(branches, CW_OPTIONAL, "each branch with its outcome, to train on"),         \
        CW_IN(prediction, cw_answer_msg, cw_on_prediction,                                         \
              .flags = CW_ANSWER_FLAGS | CW_OPTIONAL | CW_MANY,                                    \
              .help = "from the predictors; without any, fetch goes straight on")

static inline bool cw_is_taken(const cw_instr *branch) {
    return branch->desc->branch != CW_CONDITIONAL || (branch->record && branch->record->taken);
}

bool cw_ask_predictors(cw_branch_unit *unit, const cw_instr *branch);

/* Whether fetch goes the wrong way after a branch. The predictors train at once. Afterwards
 * `unit->latency` is what following them costs. */
static inline bool cw_goes_astray(cw_branch_unit *unit, const cw_instr *branch) {
    if (cw_wired(&unit->branches) && branch->record) {
        return cw_ask_predictors(unit, branch);
    }
    bool taken = cw_is_taken(branch);
    unit->count++;
    unit->mispredictions += taken;
    unit->latency = 0;
    return taken;
}

#define CW_CLASSIC_BRANCH_COUNTERS                                                                 \
    CW_BRANCH_STAT("branches", count, "branches of every kind"),                                   \
        CW_BRANCH_STAT("mispredictions", mispredictions,                                           \
                       "those that fetch did not follow; without a predictor, the taken ones")

/* ---- Operands as whole registers, for whoever tracks them without renaming ---- */

typedef struct cw_operand {
    cw_reg reg;       /* a whole register: %rax for %al */
    uint8_t index;    /* in the description's reads or writes */
    bool from_memory; /* of a write */
    int32_t cycles;   /* a write's latency, or a read's advance */
} cw_operand;

typedef struct cw_operands {
    const cw_operand *reads, *writes, *end; /* one array */
} cw_operands;

/* From `learn`. `wholes` is a table that the first call makes. Independent reads are left out. */
cw_operands cw_operands_of(const cw_core *core, const cw_desc *desc, cw_reg **wholes);

/* ---- Lost cycles, for views of any core that issues in order ---- */

/* The cycles without an issue just before an instruction's. */
typedef struct cw_lost {
    uint64_t raw, structural; /* it waited to issue */
    uint64_t fetch, control;  /* it had not arrived: memory was busy, or a branch went before */
} cw_lost;

/* The state of such a view starts like this. */
typedef struct cw_loss_view {
    cw_component base;
    cw_cycle idle_since; /* the cycle after the last issue; 0 before the first */
    cw_lost waited;
    uint64_t *fetch_delays; /* by ring index */
} cw_loss_view;

cw_handler cw_loss_on_stalled, cw_loss_on_delayed;
void cw_loss_start(void *self); /* refuses an out-of-order core */
/* For each instruction as it is dispatched. */
cw_lost cw_lost_before(cw_loss_view *self, const cw_instr *instr);

#define CW_LOSS_PORTS(on_dispatched)                                                               \
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "as they issue"),      \
        CW_IN(stalled, cw_stall_msg, cw_loss_on_stalled, .flags = CW_TAP, .help = "from issue"),   \
        CW_IN(delayed, cw_delay_msg, cw_loss_on_delayed, .flags = CW_TAP, .help = "from fetch")

CW_END_DECLS
#endif
