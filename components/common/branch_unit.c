/* Asks the predictors about a branch, and judges where fetch would have gone. */
#include <corewire/front_end.h>

const cw_msg_type cw_delay_msg = {"delay", "why an instruction is fetched late", sizeof(cw_delay)};

static cw_branch_unit *answered(void *self, cw_msg msg) {
    cw_branch_unit *unit = &((cw_branch_client *)self)->unit;
    unit->latency = CW_MAX(unit->latency, ((const cw_predictor *)msg.data)->latency);
    return unit;
}

void cw_on_direction(void *self, cw_msg msg) { answered(self, msg)->taken |= msg.value != 0; }

void cw_on_btb_target(void *self, cw_msg msg) {
    cw_branch_unit *unit = answered(self, msg);
    unit->btb_target = msg.value;
    unit->taken |= ((const cw_predictor *)msg.data)->unconditional;
    unit->has_btb = true;
}

void cw_on_indirect_target(void *self, cw_msg msg) {
    cw_branch_unit *unit = answered(self, msg);
    unit->indirect_target = msg.value ? msg.value : unit->indirect_target;
    unit->has_indirect = true;
}

static cw_verdict judge(const cw_branch_unit *unit, const cw_branch_event *branch) {
    if (branch->kind == CW_CONDITIONAL && unit->taken != branch->taken) {
        return CW_WRONG_DIRECTION;
    }
    if (!branch->taken || !branch->target) {
        return CW_PREDICTED;
    }
    uint64_t known = unit->has_btb ? unit->btb_target : branch->target;
    if (branch->kind == CW_CONDITIONAL || branch->kind == CW_JUMP || branch->kind == CW_CALL) {
        return known == branch->target ? CW_PREDICTED : CW_MISFETCHED;
    }
    bool overridden = unit->indirect_target || (unit->has_indirect && !unit->has_btb);
    if ((overridden ? unit->indirect_target : known) != branch->target) {
        return CW_WRONG_TARGET;
    }
    /* Without a BTB entry, fetch does not know that there is a branch to ask about. */
    return known ? CW_PREDICTED : CW_MISFETCHED;
}

cw_verdict cw_branch_predict(cw_branch_unit *unit, const cw_record *record, uint32_t slot,
                             cw_branch_event *branch) {
    const cw_desc *desc = record->desc;
    bool taken = record->taken || desc->branch != CW_CONDITIONAL;
    *branch = (cw_branch_event){record->pc, record->target, slot, desc->branch, desc->size, taken};
    unit->taken = desc->branch != CW_CONDITIONAL;
    unit->has_indirect = false;
    unit->btb_target = unit->indirect_target = 0;
    unit->latency = 0;
    cw_send(&unit->lookup, cw_msg_of(branch, 0));
    unit->latency = taken ? unit->latency : 0;
    return judge(unit, branch);
}

void cw_branch_train(cw_branch_unit *unit, cw_branch_event *branch, cw_verdict verdict) {
    branch->mispredicted = verdict >= CW_WRONG_DIRECTION;
    unit->count++;
    unit->conditional += branch->kind == CW_CONDITIONAL;
    if (CW_UNLIKELY(verdict != CW_PREDICTED)) {
        unit->mispredictions += branch->mispredicted;
        unit->wrong_directions += verdict == CW_WRONG_DIRECTION;
        unit->wrong_targets += verdict == CW_WRONG_TARGET;
        unit->misfetches += verdict == CW_MISFETCHED;
    }
    cw_send(&unit->branches, cw_msg_of(branch, 0));
}
