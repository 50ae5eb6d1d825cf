/* ChampSim's traces: records of 64 bytes, in which the registers tell the kind of a branch. */
#include <corewire/trace.h>

enum { RECORD = 64, IS_BRANCH = 8, TAKEN = 9, WRITES = 10, READS = 12, STORES = 16, LOADS = 32 };
enum { WRITE_COUNT = 2, READ_COUNT = 4, STORE_COUNT = 2, LOAD_COUNT = 4 };
enum { SP_REGISTER = 6, FLAGS_REGISTER = 25, IP_REGISTER = 26 };
enum { SP = 1, FLAGS = 2, IP = 4, ORDINARY = 8 };

enum { KNOWN_BITS = 12, PREFETCH_DISTANCE = 16 * RECORD };

/* A program has few sets of registers, so each is decoded once. */
typedef struct shape {
    uint64_t key;
    const cw_desc *desc;
    bool taken[2]; /* by what the record says */
} shape;

typedef struct champsim {
    cw_component base;
    shape known[1 << KNOWN_BITS];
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

static cw_trace_op op_of(const unsigned char *bytes, bool loads, bool stores) {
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

static __attribute__((cold)) bool learn_shape(shape *into, uint64_t key, const unsigned char *bytes,
                                              const cw_record *record, cw_trace_shapes *shapes,
                                              cw_error *error) {
    cw_trace_op op = op_of(bytes, record->load_size[0], record->store_size[0]);
    *into = (shape){key,
                    is_record(bytes) ? cw_trace_describe(shapes, &op, error) : NULL,
                    {op.branch && op.branch != CW_CONDITIONAL, op.branch != CW_NOT_BRANCH}};
    return into->desc;
}

static inline void read_accesses(const unsigned char *bytes, cw_record *record) {
    uint64_t load = cw_trace_word(bytes + LOADS), store = cw_trace_word(bytes + STORES);
    uint64_t more = cw_trace_word(bytes + STORES + 8) | cw_trace_word(bytes + LOADS + 8) |
                    cw_trace_word(bytes + LOADS + 16) | cw_trace_word(bytes + LOADS + 24);
    *record = (cw_record){
        .load = {load}, .store = {store}, .load_size = {load != 0}, .store_size = {store != 0}};
    if (CW_UNLIKELY(more)) {
        copy_accesses(bytes + LOADS, LOAD_COUNT, record->load, record->load_size);
        copy_accesses(bytes + STORES, STORE_COUNT, record->store, record->store_size);
    }
}

static size_t decode_many(void *state, const unsigned char *bytes, size_t count, cw_record *records,
                          cw_trace_shapes *shapes, cw_error *error) {
    champsim *self = state;
    for (cw_record *record = records; record != records + count; record++, bytes += RECORD) {
        __builtin_prefetch(bytes + PREFETCH_DISTANCE, 0, 0); /* another thread wrote them */
        read_accesses(bytes, record);
        /* The six registers and, in the lowest bits of the two booleans, the kinds of access. */
        uint64_t key = (cw_trace_word(bytes + IS_BRANCH) & ~UINT64_C(0x0101)) |
                       (unsigned)record->load_size[0] << 8 | record->store_size[0];
        shape *known = &self->known[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KNOWN_BITS)];
        if (CW_UNLIKELY(known->key != key || !known->desc) &&
            !learn_shape(known, key, bytes, record, shapes, error)) {
            return (size_t)(record - records);
        }
        bool taken = known->taken[bytes[TAKEN]];
        record->desc = known->desc;
        record->pc = cw_trace_word(bytes);
        record->taken = taken;
        record->target = cw_trace_word(bytes + RECORD) & -(uint64_t)taken;
    }
    return count;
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
                                     .flags_register = FLAGS_REGISTER,
                                     .record_size = RECORD,
                                     .decode_many = decode_many};

CW_TRACE_READER_TYPE(champsim_trace, champsim, &hooks, .help = "reads ChampSim's traces");
