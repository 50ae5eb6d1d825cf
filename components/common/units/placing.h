/* What planning and taking units have in common. */
#ifndef COMPONENTS_COMMON_UNITS_PLACING_H
#define COMPONENTS_COMMON_UNITS_PLACING_H

#include <corewire/units.h>

/* The cycles of a use as bits from now. One that ends beyond them is held from the start. */
static inline uint64_t window_of(const cw_use *use) {
    return use->start + use->cycles >= 64 ? UINT64_MAX : (CW_BIT(use->cycles) - 1) << use->start;
}

static inline bool in_time(const cw_units *units, const cw_unit_plan *plan) {
    return plan->timed || plan->instances & units->booked;
}

/* Places uses against the masks of future occupancy. Returns the units of one that does not fit. */
uint64_t units_place_in_time(const cw_units *units, const cw_unit_plan *plan, uint8_t *placed);

/* For a plan that is not careful: any, one that holds nothing beyond the cycle, and one whose units
 * also have a single instance each. */
cw_unit_taker units_take_lasting, units_take_briefly, units_take_singles;

#endif
