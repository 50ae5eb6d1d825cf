/* The plug-in kind "trace_reader": turns the bytes of one record into one instruction. Its host,
 * the input `trace`, decompresses, shares descriptions and reports files that are cut short. */
#ifndef COREWIRE_TRACE_H
#define COREWIRE_TRACE_H

#include <corewire/instr.h>

CW_BEGIN_DECLS

enum { CW_TRACE_OPERANDS = 8, CW_TRACE_RECORD_LIMIT = 8192 };

/* What is the same at every execution. Registers are numbered from 1; 0 is an unused place. */
typedef struct cw_trace_op {
    const char *kind; /* a string literal that names a [kind] section: "int_alu", "load", ... */
    uint8_t reads[CW_TRACE_OPERANDS], writes[CW_TRACE_OPERANDS];
    uint16_t flags;        /* CW_LOAD and CW_STORE follow from the record's sizes by themselves */
    uint16_t data_reads;   /* places in `reads`, as bits, that do not go into an address */
    uint16_t early_writes; /* places in `writes`, as bits, that do not wait for loaded data */
    uint8_t branch;        /* a cw_branch */
    uint8_t size;          /* in bytes; 0 if unknown */
} cw_trace_op;

typedef struct cw_trace_shapes cw_trace_shapes;

/* The description that all instructions with this `op` share for as long as the reader's state
 * lasts. Its flags must have CW_LOAD and CW_STORE. NULL if the core has no timing for it. */
const cw_desc *cw_trace_describe(cw_trace_shapes *shapes, const cw_trace_op *op, cw_error *error);

typedef struct cw_trace_hooks {
    const char *title;  /* for messages: "ChampSim" */
    const char *suffix; /* of its files, before any .gz or the like; may be NULL */
    /* Optional: whether the first bytes of a file, at least 512 if it has them, are of this format.
     * Without it, the suffix decides. */
    bool (*recognises)(const unsigned char *bytes, size_t size);
    /* Fills in `op` and all of `record` but its `desc`; both start as zeros. A record that is no
     * instruction, such as a header, leaves op->kind NULL. Returns the record's length, or 0 if the
     * bytes are no record. CW_TRACE_RECORD_LIMIT bytes can always be read: past the end of the
     * file, which comes after `size`, they are zeros. */
    size_t (*decode)(void *self, const unsigned char *bytes, size_t size, cw_trace_op *op,
                     cw_record *record);
    uint8_t first_fp, last_fp, flags_register; /* every other register is of the class "int" */

    /* Quicker than `decode`, and in its place, where every record is an instruction of
     * `record_size` bytes: fills in all of `count` records, and can read as far past each as
     * `decode` can. Returns how many came before one that is no record or has no description. */
    size_t record_size;
    size_t (*decode_many)(void *self, const unsigned char *bytes, size_t count, cw_record *records,
                          cw_trace_shapes *shapes, cw_error *error);
} cw_trace_hooks;

#define CW_TRACE_READER_TYPE(name, state, hooks_, ...)                                             \
    CW_TYPE(name, state, .kind = "trace_reader", .hooks = CW_HOOKS(cw_trace_hooks, hooks_),        \
            .policy = true, __VA_ARGS__)

/* The little-endian word at `bytes`. */
static inline uint64_t cw_trace_word(const unsigned char *bytes) {
    uint64_t word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

CW_END_DECLS
#endif
