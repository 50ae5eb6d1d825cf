/* The arithmetic of litmus tests, for the enumerator and the pipeline alike. */
#include "test.h"

enum { OVERFLOW = 1, CARRY = 2, ZERO = 4, NEGATIVE = 8 };

static uint64_t flags_of(uint64_t result, unsigned size, bool carry, uint64_t overflow) {
    int64_t value = (int64_t)litmus_fit(result, size, true);
    return (value < 0 ? NEGATIVE : 0) | (value == 0 ? ZERO : 0) | (carry ? CARRY : 0) |
           ((int64_t)litmus_fit(overflow, size, true) < 0 ? OVERFLOW : 0);
}

/* Conditions come in pairs, of which the odd one is the opposite. */
static bool meets(uint64_t flags, uint64_t condition) {
    bool n = flags & NEGATIVE;
    bool z = flags & ZERO;
    bool c = flags & CARRY;
    bool v = flags & OVERFLOW;
    const bool even[] = {z, c, n, v, c && !z, n == v, n == v && !z, true};
    return even[condition / 2 % CW_COUNT(even)] != (condition & 1);
}

static uint64_t compare(litmus_alu alu, unsigned size, uint64_t a, uint64_t b) {
    bool less = (int64_t)litmus_fit(a, size, true) < (int64_t)litmus_fit(b, size, true);
    switch (alu) {
    case LITMUS_MIN:
        return less ? a : b;
    case LITMUS_MAX:
        return less ? b : a;
    case LITMUS_MIN_UNSIGNED:
        return CW_MIN(a, b);
    case LITMUS_MAX_UNSIGNED:
        return CW_MAX(a, b);
    case LITMUS_EQUAL:
        return a == b;
    case LITMUS_UNEQUAL:
        return a != b;
    case LITMUS_LESS:
        return less;
    case LITMUS_AT_LEAST:
        return !less;
    case LITMUS_BELOW:
        return a < b;
    case LITMUS_NOT_BELOW:
        return a >= b;
    case LITMUS_ANY_BIT:
        return (a & b) != 0;
    case LITMUS_NO_BIT:
        return (a & b) == 0;
    case LITMUS_FLAGS_OF_SUB:
        return flags_of(a - b, size, a >= b, (a ^ b) & (a ^ (a - b)));
    case LITMUS_FLAGS_OF_ADD:
        return flags_of(a + b, size, litmus_fit(a + b, size, false) < a, ~(a ^ b) & (a ^ (a + b)));
    case LITMUS_FLAGS_OF_AND:
        return flags_of(a & b, size, false, 0);
    default:
        return meets(a, b);
    }
}

uint64_t litmus_compute(litmus_alu alu, unsigned size, uint64_t a, uint64_t b) {
    a = litmus_fit(a, size, false);
    b = litmus_fit(b, size, false);
    unsigned distance = (unsigned)b & (size == 8 ? 63 : 31);
    switch (alu) {
    case LITMUS_MOVE:
        return b;
    case LITMUS_ADD:
        return a + b;
    case LITMUS_SUB:
        return a - b;
    case LITMUS_MUL:
        return a * b;
    case LITMUS_AND:
        return a & b;
    case LITMUS_AND_NOT:
        return a & ~b;
    case LITMUS_OR:
        return a | b;
    case LITMUS_XOR:
        return a ^ b;
    case LITMUS_SHIFT_LEFT:
        return a << distance;
    case LITMUS_SHIFT_RIGHT:
        return a >> distance;
    case LITMUS_SHIFT_SIGNED:
        return (uint64_t)((int64_t)litmus_fit(a, size, true) >> distance);
    case LITMUS_MERGE_BYTE:
        return a >> 8 << 8 | litmus_fit(b, 1, false);
    case LITMUS_MERGE_HALF:
        return a >> 16 << 16 | litmus_fit(b, 2, false);
    default:
        return compare(alu, size, a, b);
    }
}

uint64_t litmus_stored(const litmus_place *variable, unsigned size, uint64_t value) {
    uint64_t rest = variable->initial - litmus_fit(variable->initial, size, false);
    return litmus_fit(value, size, false) | (variable->size > size ? rest : 0);
}

uint64_t litmus_typed(const litmus_place *place, uint64_t value) {
    if (place->size) {
        return litmus_fit(value, place->size, !place->is_unsigned);
    }
    /* As in herd, what is not declared is an int. A value too wide for one is left whole. */
    return value >> 32 ? value : litmus_fit(value, 4, true);
}
