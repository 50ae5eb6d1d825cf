/* A long speculative branch history that gives a hash of its newest L symbols, for any L.
 *
 * Hardware keeps one folded register for each length. Keeping the running polynomial hash after
 * every symbol instead makes a push, its undoing and each window's hash take constant time. */
#ifndef COREWIRE_HISTORY_H
#define COREWIRE_HISTORY_H

#include <corewire/predictor.h>

CW_BEGIN_DECLS

typedef struct cw_history {
    uint32_t *hashes;
    uint32_t newest, mask;
} cw_history;

typedef struct cw_window {
    uint32_t length, power;
} cw_window;

#define CW_HISTORY_BASE 0x9e3779b1U

/* From the `start` hook: room for windows of up to `longest` symbols. */
void cw_history_start(cw_history *history, const cw_predictor *owner, unsigned longest);
/* `count` windows whose lengths rise geometrically. */
void cw_windows_init(cw_window *windows, unsigned count, unsigned shortest, unsigned longest);

static inline void cw_history_push(cw_history *history, uint32_t symbol) {
    uint32_t before = history->hashes[history->newest & history->mask];
    history->hashes[++history->newest & history->mask] = before * CW_HISTORY_BASE + symbol;
}

static inline void cw_history_pop(cw_history *history) { history->newest--; }

static inline uint32_t cw_history_hash(const cw_history *history, cw_window window) {
    return history->hashes[history->newest & history->mask] -
           history->hashes[(history->newest - window.length) & history->mask] * window.power;
}

/* A branch's direction and two bits of its path. */
enum { CW_SYMBOL_BITS = 3 };
static inline uint32_t cw_branch_symbol(const cw_branch_event *branch) {
    uint64_t path = branch->kind == CW_CONDITIONAL ? branch->pc : branch->pc ^ branch->target << 1;
    return (uint32_t)(path * UINT64_C(0x9e3779b97f4a7c15) >> 62 << 1) | branch->taken;
}

/* 64 bits from an address, a table's number and a hash of history; the high ones mix best. */
static inline uint64_t cw_mix(uint64_t pc, unsigned table, uint32_t history) {
    return (pc * UINT64_C(0x9e3779b97f4a7c15) ^ ((uint64_t)table << 32 | history)) *
           UINT64_C(0xbf58476d1ce4e5b9);
}

/* An index below `entries`, which need not be a power of two, from the high half of `mixed`. */
static inline uint32_t cw_scale(uint64_t mixed, uint32_t entries) {
    return (uint32_t)((mixed >> 32) * entries >> 32);
}

/* Seznec's threshold fitting: it settles where a sum of weights is trained as often for being wrong
 * as for being small. */
typedef struct cw_threshold {
    int value, drift;
} cw_threshold;

enum { CW_THRESHOLD_BITS = 16 };

/* Whether to train on a sum of that magnitude. */
static inline bool cw_threshold_update(cw_threshold *threshold, bool wrong, int magnitude) {
    enum { STEP = 32, HIGHEST = 1023 };
    if (!wrong && magnitude >= threshold->value) {
        return false;
    }
    threshold->drift += wrong ? 1 : -1;
    if (threshold->drift == STEP || threshold->drift == -STEP) {
        threshold->value = cw_saturate(threshold->value, wrong, 1, HIGHEST);
        threshold->drift = 0;
    }
    return true;
}

CW_END_DECLS
#endif
