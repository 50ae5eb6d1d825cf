/* Runs with values, such as litmus tests: addresses and data arrive at execution, and loads return
 * what the simulated store buffer and caches hold. A component that knows what instructions mean
 * takes two outputs of the load/store unit, both without latency:
 *
 *   lsu.evaluate = thread.evaluate     cw_evaluate_msg
 *   lsu.performed = thread.performed   cw_performed_msg
 *
 * Without the first wire, addresses come from records and no data moves. */
#ifndef COREWIRE_VALUES_H
#define COREWIRE_VALUES_H

#include <corewire/memory.h>

CW_BEGIN_DECLS

/* One write. The contents of a cache line are the chain of its writes, newest first, so a copy of
 * the line is one pointer, and a stale copy gives stale values. Accesses of mixed sizes to one
 * location are not supported. */
struct cw_datum {
    cw_datum *older;
    uint64_t address, value;
    /* If not NULL, the cache calls it while it owns the line, with the newest write to `address`
     * (NULL if there is none yet). It may set `value`, and returns whether the write happens. */
    bool (*modify)(cw_datum *write, const cw_datum *old);
    void *context; /* these two are the evaluator's own */
    uint64_t operand;
    const cw_datum *old; /* set by the cache: what it replaced, or would have */
    bool happened;       /* likewise */
};

/* The newest write to `address` in a line, or NULL if it still has its initial value. */
static inline const cw_datum *cw_datum_find(const cw_datum *line, uint64_t address) {
    while (line && line->address != address) {
        line = line->older;
    }
    return line;
}

/* Performs `write` on a line that its holder owns, after any writes that were merged into it as
 * its `older`. */
static inline void cw_datum_perform(cw_datum **line, cw_datum *write) {
    if (write->older) {
        cw_datum_perform(line, write->older);
    }
    write->old = cw_datum_find(*line, write->address);
    write->happened = !write->modify || write->modify(write, write->old);
    if (write->happened) {
        write->older = *line;
        *line = write;
    }
}

/* A load or store issues, so its registers are ready. `data` is a cw_evaluation, in which the
 * receiver fills in `address`, `size` and, for a store, `write`'s value or `modify`.
 *
 * Whatever has CW_STORE and CW_ATOMIC performs in one step, when it is the oldest instruction, and
 * completes only then. So a store-conditional is one whose `modify` compares `old` with the `read`
 * of its load-reserved, which is a plain load; a compare-and-swap compares values. */
extern const cw_msg_type cw_evaluate_msg;
typedef struct cw_evaluation {
    const cw_instr *instr;
    uint64_t address;
    unsigned size;
    cw_datum *write; /* zeroed, and lasts as long as the model; NULL unless it has CW_STORE */
} cw_evaluation;

/* An access has performed; `data` is a cw_performed. For a load or an atomic this comes just before
 * its registers wake their readers, and again after a replay. */
extern const cw_msg_type cw_performed_msg;
typedef struct cw_performed {
    const cw_instr *instr; /* NULL for a store, which has retired by then */
    uint64_t seq, address;
    const cw_datum *read;  /* what a load or atomic read; NULL for the initial value */
    const cw_datum *write; /* of a store or atomic; see its `happened` */
    bool forwarded;
} cw_performed;

CW_END_DECLS
#endif
