/* Views: components that only listen, and print a report. The adapter here suits most; one that
 * needs more declares its own taps from events.h. */
#ifndef COREWIRE_VIEW_H
#define COREWIRE_VIEW_H

#include <corewire/events.h>
#include <corewire/model.h>
#include <corewire/page.h>

CW_BEGIN_DECLS

/* ---- The adapter ---- */

typedef void cw_view_event(void *self, const cw_instr *instr);

/* Each is optional, and one that is left out costs nothing. A flushed instruction comes again. */
typedef struct cw_view_hooks {
    cw_view_event *dispatched, *ready, *issued, *completed, *retired;
} cw_view_hooks;

enum { CW_VIEW_PORTS = 5 };
extern const cw_port cw_view_ports[CW_VIEW_PORTS];
void cw_view_prepare(void *self);

/* The rest are fields of cw_type: `.report` prints, and `.place` is one of CW_PLACE_*. */
#define CW_VIEW_TYPE(name, state, hooks_, ...)                                                     \
    CW_TYPE(name, state, .kind = "view", .hooks = CW_HOOKS(cw_view_hooks, hooks_),                 \
            CW_PORTS(cw_view_ports), .prepare = cw_view_prepare, __VA_ARGS__)

/* ---- Rows: the static instructions that a report lists ---- */

typedef struct cw_row {
    const cw_desc *desc;
    uint64_t pc;
} cw_row;

/* One row for each instruction of the input's block. An input without a block gets one for each
 * address as it turns up. Every row has `stride` bytes for the view, which start as zeros. */
typedef struct cw_rows {
    cw_core *core;
    const cw_record *loop;
    CW_LIST(cw_row) list;
    char *data;
    size_t stride, data_count, data_room;
    cw_map places;
    void **twins; /* for each line of a block, the place of the next with its description */
} cw_rows;

void cw_rows_init(cw_rows *rows, cw_core *core, size_t stride); /* from `prepare` on */
void cw_rows_clear(cw_rows *rows);
size_t cw_rows_look_up(cw_rows *rows, const cw_instr *instr);

static inline size_t cw_row_of(cw_rows *rows, const cw_instr *instr) {
    const cw_record *record = instr->record;
    return CW_LIKELY(rows->loop)     ? (size_t)(record - rows->loop)
           : record && record->place ? record->place - 1U
                                     : cw_rows_look_up(rows, instr);
}

/* It may move when a row is added. */
static inline void *cw_row_data(const cw_rows *rows, size_t row) {
    return rows->data + row * rows->stride;
}

/* The rows to print: a whole block, or else the `top` of greatest weight, in the order first seen.
 * The weight is the uint64_t with which a row's data starts. */
typedef CW_LIST(size_t) cw_row_list;
cw_row_list cw_rows_choose(const cw_rows *rows, size_t top);

/* The instruction's text, after its address if the input has no block. */
void cw_put_row(cw_page *page, const cw_rows *rows, size_t row);
struct json_t *cw_row_json(const cw_rows *rows, size_t row);

/* ---- How many cycles saw each count of something ---- */

typedef struct cw_tally {
    cw_cycle cycle;
    uint64_t count; /* so far in `cycle` */
    cw_histogram earlier;
} cw_tally;

void cw_tally_widen(cw_tally *tally, const cw_component *self, uint64_t count)
    __attribute__((cold));

/* A handler that ends with this saves no registers for it. */
static inline void cw_tally_add(cw_tally *tally, const cw_component *self, uint64_t count) {
    if (tally->cycle == cw_now(self)) {
        tally->count += count;
    } else if (CW_LIKELY(tally->count < tally->earlier.bins.count)) {
        tally->earlier.bins.at[tally->count]++;
        tally->cycle = cw_now(self);
        tally->count = count;
    } else {
        cw_tally_widen(tally, self, count);
    }
}

/* The histogram of the run so far, idle cycles included. */
cw_histogram cw_tally_read(const cw_tally *tally, const cw_component *self);
typedef struct cw_tally_style {
    unsigned gap; /* spaces between a count and its cycles */
    bool aligned; /* one fewer after a count of two digits */
    void (*put_percent)(cw_page *page, double value, unsigned decimals);
} cw_tally_style;

/* A line for each count seen. */
void cw_put_tally(cw_page *page, const cw_tally *tally, const cw_component *self,
                  cw_tally_style style);
struct json_t *cw_tally_json(const cw_tally *tally, const cw_component *self);

/* ---- Facts for reports ---- */

/* The width of dispatch or, in order, of issue; 1 in a core that has neither. */
unsigned cw_core_width(const cw_core *core);
/* The core's first pool with that cause, or NULL. */
const cw_pool *cw_core_pool(const cw_core *core, cw_cause cause);
/* The passes over the input's block that so many instructions stand for. */
uint64_t cw_core_iterations(const cw_core *core, uint64_t instructions);
/* False if nothing in it dispatches, as where only predictors run. */
bool cw_core_has_pipeline(const cw_core *core);
/* Without a reorder buffer, it is taken to issue in order. */
bool cw_core_in_order(const cw_core *core);
/* As the input's text spells it. */
const char *cw_register_name(const cw_core *core, cw_reg reg);
const char *cw_desc_text(const cw_desc *desc);
char *cw_desc_words(const cw_desc *desc, cw_arena *arena);     /* the same, with spaces for tabs */
const char *cw_symbol_text(const cw_core *core, uint64_t pc);  /* "NAME+0x1c", or NULL */
const char *cw_address_text(const cw_core *core, uint64_t pc); /* that, or else "0x40101c" */
/* A JSON number, written without a fraction if it has none. */
struct json_t *cw_json_number(double value);

CW_END_DECLS
#endif
