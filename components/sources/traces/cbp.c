/* The AArch64 traces of the 2025 Championship Branch Prediction. docs/traces.md has the layout. */
#include <corewire/trace.h>

#include <string.h>

enum { LOAD = 1, STORE = 2, CLASSES = 12 };
enum { FIRST_VECTOR = 32, LAST_VECTOR = 63, FLAGS = 64, ZERO = 65, OPERAND_LIMIT = 64 };

static const struct {
    const char *kind;
    cw_branch branch;
} classes[CLASSES] = {
    [0] = {"int_alu"},
    [LOAD] = {"load"},
    [STORE] = {"store"},
    [3] = {"branch", CW_CONDITIONAL},
    [4] = {"branch", CW_JUMP},
    [5] = {"branch", CW_INDIRECT_JUMP},
    [6] = {"fp_add"},
    [7] = {"int_mul"},
    [9] = {"branch", CW_CALL},
    [10] = {"branch", CW_INDIRECT_CALL},
    [11] = {"branch", CW_RETURN},
};

/* Reads a counted list of registers. Returns the size of their values, or -1 if it is no list. */
static int read_registers(const unsigned char **at, uint8_t *into) {
    unsigned count = *(*at)++;
    int values = 0;
    if (count > OPERAND_LIMIT) {
        return -1;
    }
    for (unsigned i = 0; i < count; i++) {
        uint8_t reg = *(*at)++;
        if (reg > ZERO) {
            return -1;
        }
        if (i < CW_TRACE_OPERANDS && reg != ZERO) {
            into[i] = (uint8_t)(reg + 1);
        }
        values += reg >= FIRST_VECTOR && reg <= LAST_VECTOR ? 16 : 8;
    }
    return values;
}

static size_t decode(void *self, const unsigned char *bytes, size_t size, cw_trace_op *op,
                     cw_record *record) {
    (void)self, (void)size;
    unsigned class = bytes[8], flags = 0; /* the record's booleans, together */
    if (class >= CLASSES || !classes[class].kind) {
        return 0;
    }
    *op = (cw_trace_op){
        .kind = classes[class].kind, .branch = (uint8_t)classes[class].branch, .size = 4};
    record->pc = cw_trace_word(bytes);
    const unsigned char *at = bytes + 9;
    bool steps_base = false;
    if (class == LOAD || class == STORE) {
        *(class == LOAD ? record->load : record->store) = cw_trace_word(at);
        *(class == LOAD ? record->load_size : record->store_size) = CW_MAX(at[8], 1);
        flags = at[9];
        steps_base = flags;
        at += 10;
    }
    if (class == STORE) { /* its inputs are the base, perhaps an index, and then the data */
        flags |= *at;
        op->data_reads = *at++ ? 0xfc : 0xfe;
    } else if (op->branch) {
        flags = *at++;
        record->taken = flags;
        record->target = record->taken ? cw_trace_word(at) : 0;
        at += record->taken ? 8 : 0;
    }
    int inputs = read_registers(&at, op->reads), values = read_registers(&at, op->writes);
    for (unsigned i = 0; steps_base && i < CW_TRACE_OPERANDS; i++) {
        if (op->writes[i] && op->writes[i] <= FIRST_VECTOR &&
            memchr(op->reads, op->writes[i], sizeof op->reads)) {
            op->early_writes |= (uint16_t)CW_BIT(i);
        }
    }
    return flags > 1 || inputs < 0 || values < 0 ? 0 : (size_t)(at - bytes) + (size_t)values;
}

/* There is no header, so the first records must decode, and most follow from the one before. */
static bool recognises(const unsigned char *bytes, size_t size) {
    size_t count = 0, leaps = 0;
    uint64_t expected = cw_trace_word(bytes);
    for (size_t at = 0; at < size; count++) {
        cw_trace_op op;
        cw_record record = {0};
        size_t length = decode(NULL, bytes + at, size - at, &op, &record);
        if (length > size - at) {
            break;
        }
        if (!length || !record.pc || record.pc % 4) {
            return false;
        }
        leaps += record.pc != expected;
        expected = record.taken ? record.target : record.pc + 4;
        at += length;
    }
    return count && 2 * leaps < count;
}

static const cw_trace_hooks hooks = {.title = "CBP 2025",
                                     .suffix = "_trace",
                                     .recognises = recognises,
                                     .decode = decode,
                                     .first_fp = FIRST_VECTOR + 1,
                                     .last_fp = LAST_VECTOR + 1,
                                     .flags_register = FLAGS + 1};

CW_TRACE_READER_TYPE(cbp_trace, cw_component, &hooks,
                     .help = "reads the traces of the 2025 Championship Branch Prediction");
