/* The messages about instructions, and how a wire with latency notices a flush. */
#include <corewire/core.h>

static size_t instrs_size(cw_msg msg) {
    return msg.value * (sizeof(cw_instr *) + sizeof(uint64_t));
}

static void hold_instrs(cw_msg msg, void *held) {
    uint64_t *tags = held;
    cw_instr **instrs = (cw_instr **)(tags + msg.value);
    for (size_t i = 0; i < msg.value; i++) {
        instrs[i] = cw_msg_instr(msg, i);
        tags[i] = instrs[i]->tag;
    }
}

static bool deliver_instrs(cw_msg *msg, void *held) {
    uint64_t *tags = held;
    cw_instr **instrs = (cw_instr **)(tags + msg->value);
    size_t kept = 0;
    for (size_t i = 0; i < msg->value; i++) {
        if (instrs[i]->tag == tags[i]) {
            instrs[kept++] = instrs[i];
        }
    }
    *msg = cw_msg_of(instrs, kept);
    return kept;
}

static size_t one_word(cw_msg msg) {
    (void)msg;
    return sizeof(uint64_t);
}

static void hold_tag(cw_msg msg, void *held) { *(uint64_t *)held = ((cw_instr *)msg.data)->tag; }

static bool same_tag(cw_msg *msg, void *held) {
    return *(uint64_t *)held == ((cw_instr *)msg->data)->tag;
}

static void hold_flushes(cw_msg msg, void *held) {
    *(uint64_t *)held = ((cw_core *)msg.data)->flushes;
}

static bool same_flushes(cw_msg *msg, void *held) {
    return *(uint64_t *)held == ((cw_core *)msg->data)->flushes;
}

const cw_msg_type cw_instr_msg = {
    "instructions", "one or more instructions in flight", 0, instrs_size, hold_instrs,
    deliver_instrs};
const cw_msg_type cw_wakeup_msg = {
    "wakeup", "the latencies of an instruction's writes start", 0, one_word, hold_tag, same_tag};
const cw_msg_type cw_duration_msg = {
    "duration", "the least time that an instruction takes", 0, one_word, hold_tag, same_tag};
const cw_msg_type cw_flush_msg = {
    "flush", "a request to squash from an instruction on", 0, one_word, hold_tag, same_tag};
const cw_msg_type cw_room_msg = {
    "room", "room for more instructions before dispatch", 0, one_word, hold_flushes, same_flushes};
const cw_msg_type cw_credit_msg = {"credits", "free entries of a queue"};
const cw_msg_type cw_flushed_msg = {"flushed", "instructions have been squashed", sizeof(cw_flush)};
