/* ChampSim's traces: records of 64 bytes, in which the registers tell the kind of a branch. */
#include <corewire/trace.h>

enum { RECORD = 64, IS_BRANCH = 8, TAKEN = 9, WRITES = 10, READS = 12, STORES = 16, LOADS = 32 };
enum { WRITE_COUNT = 2, READ_COUNT = 4, STORE_COUNT = 2, LOAD_COUNT = 4 };
enum { SP_REGISTER = 6, FLAGS_REGISTER = 25, IP_REGISTER = 26 };
enum { SP = 1, FLAGS = 2, IP = 4, ORDINARY = 8 };

enum { KNOWN_BITS = 10 };

typedef struct known_op {
    uint64_t key;
    cw_trace_op op;
} known_op;

typedef struct champsim {
    cw_component base;
    known_op
        known[1 << KNOWN_BITS]; /* a program has few sets of registers, so each is decoded once */
} champsim;

static cw_branch branch_of(unsigned reads, unsigned writes) {
    if (!(writes & IP)) {
        return CW_NOT_BRANCH;
    }
    if (!(reads & ~(unsigned)IP)) {
        return CW_JUMP;
    }
    if (reads == ORDINARY) {
        return CW_INDIRECT_JUMP;
    }
    if (writes & SP && (reads & ~(unsigned)ORDINARY) == (SP | IP)) {
        return reads & ORDINARY ? CW_INDIRECT_CALL : CW_CALL;
    }
    return writes & SP && (reads & (SP | IP)) == SP ? CW_RETURN : CW_CONDITIONAL;
}

/* Returns the sorts of register seen. The instruction pointer is predicted, and so no operand. */
static unsigned copy_registers(const unsigned char *from, size_t count, uint8_t *into) {
    static const uint8_t special[256] = {
        [SP_REGISTER] = SP, [FLAGS_REGISTER] = FLAGS, [IP_REGISTER] = IP};
    unsigned sorts = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t sort = special[from[i]];
        sorts |= sort | (from[i] && !sort ? ORDINARY : 0U);
        into[i] = sort == IP ? 0 : from[i];
    }
    return sorts;
}

/* The format has no sizes. With one byte each, two accesses overlap if their addresses are equal.
 */
static void copy_accesses(const unsigned char *from, size_t count, uint64_t *addresses,
                          uint8_t *sizes) {
    for (size_t i = 0, used = 0; i < count && used < 2; i++) {
        addresses[used] = cw_trace_word(from + 8 * i);
        sizes[used] = addresses[used] != 0;
        used += sizes[used];
    }
}

static bool is_record(const unsigned char *bytes) { return (bytes[IS_BRANCH] | bytes[TAKEN]) <= 1; }

static __attribute__((noinline)) cw_trace_op op_of(const unsigned char *bytes, bool loads,
                                                   bool stores) {
    cw_trace_op op = {.flags = (loads ? CW_LOAD : 0) | (stores ? CW_STORE : 0)};
    unsigned reads = copy_registers(bytes + READS, READ_COUNT, op.reads);
    unsigned writes = copy_registers(bytes + WRITES, WRITE_COUNT, op.writes);
    op.branch = (uint8_t)branch_of(reads, writes);
    op.kind = op.branch ? "branch" : loads ? "load" : stores ? "store" : "int_alu";
    /* A pop or a return steps the stack pointer without waiting for the data. */
    if (reads & SP) {
        op.early_writes =
            (uint16_t)((op.writes[0] == SP_REGISTER) | (op.writes[1] == SP_REGISTER) << 1);
    }
    return op;
}

static inline void read_accesses(const unsigned char *bytes, cw_record *record) {
    uint64_t load = cw_trace_word(bytes + LOADS), store = cw_trace_word(bytes + STORES);
    if (CW_UNLIKELY(cw_trace_word(bytes + STORES + 8) || cw_trace_word(bytes + LOADS + 8) ||
                    cw_trace_word(bytes + LOADS + 16) || cw_trace_word(bytes + LOADS + 24))) {
        copy_accesses(bytes + LOADS, LOAD_COUNT, record->load, record->load_size);
        copy_accesses(bytes + STORES, STORE_COUNT, record->store, record->store_size);
        return;
    }
    record->load[0] = load;
    record->load_size[0] = load != 0;
    record->store[0] = store;
    record->store_size[0] = store != 0;
}

static size_t decode(void *self, const unsigned char *bytes, size_t size, cw_trace_op *op,
                     cw_record *record) {
    (void)size;
    read_accesses(bytes, record);
    /* The six registers, and in place of the two booleans whether it accesses memory. */
    uint64_t key = cw_trace_word(bytes + IS_BRANCH) >> 16 << 3 | 4U |
                   (unsigned)record->load_size[0] << 1 | record->store_size[0];
    known_op *known =
        &((champsim *)self)->known[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
    if (CW_UNLIKELY(known->key != key)) {
        *known = (known_op){key, op_of(bytes, record->load_size[0], record->store_size[0])};
    }
    *op = known->op;
    record->pc = cw_trace_word(bytes);
    if (known->op.branch) {
        record->taken = known->op.branch != CW_CONDITIONAL || bytes[TAKEN];
        record->target = record->taken ? cw_trace_word(bytes + RECORD) : 0;
    }
    return is_record(bytes) ? RECORD : 0;
}

/* There is no header, so the first records must look like a program: each at an address, and most
 * a few bytes after the one before, or else after a branch. */
static bool recognises(const unsigned char *bytes, size_t size) {
    enum { LONGEST_INSTRUCTION = 15 };
    size_t count = size / RECORD, leaps = 0;
    for (size_t i = 0; i < count; i++, bytes += RECORD) {
        uint64_t pc = cw_trace_word(bytes);
        if (!pc || !is_record(bytes)) {
            return false;
        }
        bool branches = bytes[IS_BRANCH] || bytes[WRITES] == IP_REGISTER;
        leaps +=
            i + 1 < count && !branches && cw_trace_word(bytes + RECORD) - pc > LONGEST_INSTRUCTION;
    }
    return count && 2 * leaps < count;
}

static const cw_trace_hooks hooks = {.title = "ChampSim",
                                     .suffix = ".champsimtrace",
                                     .recognises = recognises,
                                     .decode = decode,
                                     .flags_register = FLAGS_REGISTER};

CW_TRACE_READER_TYPE(champsim_trace, champsim, &hooks, .help = "reads ChampSim's traces");
