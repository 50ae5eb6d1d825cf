/* What the front end tells whoever listens. A view declares a CW_TAP input of the same name:
 *
 *   fetched       cw_instr_msg   a group leaves fetch
 *   mispredicted  cw_instr_msg   as it is predicted; fetch idles until it resolves
 *   delayed       cw_delay_msg   just before the instruction that it names is `fetched`
 *   branches      cw_branch_msg  each branch once, as it retires, with `mispredicted` filled in
 *
 * Without a back end there is only `branches`. */
#ifndef COREWIRE_FRONT_END_H
#define COREWIRE_FRONT_END_H

#include <corewire/predictor.h>

CW_BEGIN_DECLS

typedef enum cw_delay_cause {
    CW_DELAY_MISPREDICTION, /* of the branch just before it */
    CW_DELAY_MISFETCH,      /* that branch missed in the BTB, and decode found its target */
    CW_DELAY_PREDICTOR,     /* that branch's prediction was slow */
    CW_DELAY_FLUSH,         /* it is being fetched again */
    CW_DELAY_CACHE,         /* its line missed in the nearest cache */
    CW_DELAY_CAUSES
} cw_delay_cause;

/* `data` is a cw_delay: why there is a gap in front of an instruction, so that a view can blame the
 * cycles in which dispatch waits for that instruction. One may be delayed by the cache and by
 * something else, which is then reported first. */
extern const cw_msg_type cw_delay_msg;
typedef struct cw_delay {
    uint64_t seq;
    cw_delay_cause cause;
    cw_cycle since;
    uint64_t cycles;
} cw_delay;

/* ---- For whoever asks predictors: fetch, or a driver without a back end ---- */

typedef struct cw_branch_unit {
    cw_out lookup, squash, branches;
    /* The answers to the look-up under way. */
    bool taken, has_btb, has_indirect;
    uint64_t btb_target, indirect_target;
    unsigned latency;

    uint64_t count, conditional, mispredictions, wrong_directions, wrong_targets, misfetches;
} cw_branch_unit;

typedef enum cw_verdict {
    CW_PREDICTED,
    CW_MISFETCHED, /* right, but only once the branch is decoded */
    CW_WRONG_DIRECTION,
    CW_WRONG_TARGET
} cw_verdict;

/* The state of such a component starts like this. */
typedef struct cw_branch_client {
    cw_component base;
    cw_branch_unit unit;
} cw_branch_client;

cw_handler cw_on_direction, cw_on_btb_target, cw_on_indirect_target;

#define CW_BRANCH_OUT(field, flags_, help_)                                                        \
    {                                                                                              \
        .name = #field, .type = &cw_branch_msg, .offset = offsetof(cw_branch_client, unit.field),  \
        .flags = (flags_), .help = (help_)                                                         \
    }
#define CW_ANSWER_FLAGS (CW_LATCHED | CW_AT_ONCE)
#define CW_BRANCH_UNIT_PORTS                                                                       \
    CW_BRANCH_OUT(lookup, CW_AT_ONCE, "each branch, for the predictors"),                          \
        CW_BRANCH_OUT(squash, CW_AT_ONCE, "each branch that a flush takes back"),                  \
        CW_BRANCH_OUT(branches, 0, "each branch with its outcome, to train on"),                   \
        CW_IN(direction, cw_answer_msg, cw_on_direction, .flags = CW_ANSWER_FLAGS,                 \
              .help = "whether a conditional branch is taken"),                                    \
        CW_IN(target, cw_answer_msg, cw_on_btb_target, .flags = CW_ANSWER_FLAGS | CW_OPTIONAL,     \
              .help = "from the BTB; without one, every target is known"),                         \
        CW_IN(indirect_target, cw_answer_msg, cw_on_indirect_target,                               \
              .flags = CW_ANSWER_FLAGS | CW_OPTIONAL | CW_MANY,                                    \
              .help = "from the return stack and the indirect predictor; overrides the BTB")

#define CW_BRANCH_STAT(key, field, help) CW_STAT(key, COUNT, cw_branch_client, unit.field, help)
#define CW_BRANCH_UNIT_COUNTERS                                                                    \
    CW_BRANCH_STAT("branches", count, "branches of every kind"),                                   \
        CW_BRANCH_STAT("conditional", conditional, "conditional branches"),                        \
        CW_BRANCH_STAT("mispredictions", mispredictions, "wrong directions and wrong targets"),    \
        CW_BRANCH_STAT("wrong_directions", wrong_directions, "of conditional branches"),           \
        CW_BRANCH_STAT("wrong_targets", wrong_targets, "of indirect branches and returns"),        \
        CW_BRANCH_STAT("misfetches", misfetches, "taken branches that only decode discovered")

/* Fills in `branch` from the record of a branch, and asks the predictors. Afterwards
 * `unit->latency` is what following them costs. */
cw_verdict cw_branch_predict(cw_branch_unit *unit, const cw_record *record, uint32_t slot,
                             cw_branch_event *branch);
/* Counts the branch, and has the predictors train on it. */
void cw_branch_train(cw_branch_unit *unit, cw_branch_event *branch, cw_verdict verdict);

CW_END_DECLS
#endif
