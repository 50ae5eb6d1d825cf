/* The arithmetic of litmus tests, for the enumerator and the pipeline alike. */
#include <corewire/litmus.h>

const cw_msg_type cw_litmus_report_msg = {.name = "litmus_report",
                                          .help = "what a litmus thread did in one run"};

enum { OVERFLOW = 1, CARRY = 2, ZERO = 4, NEGATIVE = 8 };

static uint64_t flags_of(uint64_t result, unsigned size, bool carry, uint64_t overflow) {
    int64_t value = (int64_t)cw_litmus_fit(result, size, true);
    return (value < 0 ? NEGATIVE : 0) | (value == 0 ? ZERO : 0) | (carry ? CARRY : 0) |
           ((int64_t)cw_litmus_fit(overflow, size, true) < 0 ? OVERFLOW : 0);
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

static uint64_t compare(cw_litmus_alu alu, unsigned size, uint64_t a, uint64_t b) {
    bool less = (int64_t)cw_litmus_fit(a, size, true) < (int64_t)cw_litmus_fit(b, size, true);
    switch (alu) {
    case CW_LITMUS_MIN:
        return less ? a : b;
    case CW_LITMUS_MAX:
        return less ? b : a;
    case CW_LITMUS_MIN_UNSIGNED:
        return CW_MIN(a, b);
    case CW_LITMUS_MAX_UNSIGNED:
        return CW_MAX(a, b);
    case CW_LITMUS_EQUAL:
        return a == b;
    case CW_LITMUS_UNEQUAL:
        return a != b;
    case CW_LITMUS_LESS:
        return less;
    case CW_LITMUS_AT_LEAST:
        return !less;
    case CW_LITMUS_BELOW:
        return a < b;
    case CW_LITMUS_NOT_BELOW:
        return a >= b;
    case CW_LITMUS_ANY_BIT:
        return (a & b) != 0;
    case CW_LITMUS_NO_BIT:
        return (a & b) == 0;
    case CW_LITMUS_FLAGS_OF_SUB:
        return flags_of(a - b, size, a >= b, (a ^ b) & (a ^ (a - b)));
    case CW_LITMUS_FLAGS_OF_ADD:
        return flags_of(a + b, size, cw_litmus_fit(a + b, size, false) < a,
                        ~(a ^ b) & (a ^ (a + b)));
    case CW_LITMUS_FLAGS_OF_AND:
        return flags_of(a & b, size, false, 0);
    default:
        return meets(a, b);
    }
}

uint64_t cw_litmus_compute(cw_litmus_alu alu, unsigned size, uint64_t a, uint64_t b) {
    a = cw_litmus_fit(a, size, false);
    b = cw_litmus_fit(b, size, false);
    unsigned distance = (unsigned)b & (size == 8 ? 63 : 31);
    switch (alu) {
    case CW_LITMUS_MOVE:
        return b;
    case CW_LITMUS_ADD:
        return a + b;
    case CW_LITMUS_SUB:
        return a - b;
    case CW_LITMUS_MUL:
        return a * b;
    case CW_LITMUS_AND:
        return a & b;
    case CW_LITMUS_AND_NOT:
        return a & ~b;
    case CW_LITMUS_OR:
        return a | b;
    case CW_LITMUS_XOR:
        return a ^ b;
    case CW_LITMUS_SHIFT_LEFT:
        return a << distance;
    case CW_LITMUS_SHIFT_RIGHT:
        return a >> distance;
    case CW_LITMUS_SHIFT_SIGNED:
        return (uint64_t)((int64_t)cw_litmus_fit(a, size, true) >> distance);
    case CW_LITMUS_MERGE_BYTE:
        return a >> 8 << 8 | cw_litmus_fit(b, 1, false);
    case CW_LITMUS_MERGE_HALF:
        return a >> 16 << 16 | cw_litmus_fit(b, 2, false);
    default:
        return compare(alu, size, a, b);
    }
}
