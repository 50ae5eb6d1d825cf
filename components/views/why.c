/* For each instruction, its waiting cycles by cause. */
#include <corewire/json.h>
#include <corewire/view.h>
#include <corewire/waits.h>

#include <stdlib.h>

/* What makes two waits the same. No padding, since it is hashed. */
typedef struct reason {
    uint64_t row, cause, detail;
    uint64_t culprit; /* a row plus one, or 0 */
} reason;

/* Small, since a long input has about one for each instruction. */
typedef struct total {
    uint64_t cycles, detail;
    uint32_t culprit;
    unsigned cause : 4;
    unsigned number : 28; /* in the order first seen */
    struct total *next;   /* of its row */
} total;

typedef struct row_waits {
    uint64_t cycles, executions;
    total *first;
} row_waits;

/* A row's first reasons are searched for in turn. Any more follow them, newest first, and need
 * the table. */
enum { FEW = 6 };

typedef struct why {
    cw_waits waits;
    unsigned top, reasons;
    cw_rows rows; /* of row_waits */
    cw_map totals, texts;
    CW_LIST(total) sorted;
} why;

static total *add_total(why *self, total **link, const reason *key, unsigned number) {
    total added = {0,    key->detail, (uint32_t)key->culprit, key->cause % 16, number % (1U << 28),
                   *link};
    return *link = cw_copy(self->waits.base.arena, &added, sizeof added);
}

static total *total_of(why *self, row_waits *row, const reason *key) {
    total **link = &row->first;
    for (unsigned seen = 0; seen < FEW; seen++, link = &(*link)->next) {
        total *at = *link;
        if (!at) {
            return add_total(self, link, key, seen);
        }
        if (at->detail == key->detail && at->culprit == key->culprit && at->cause == key->cause) {
            return at;
        }
    }
    void **place = cw_map_put(self->waits.base.arena, &self->totals, key, sizeof *key);
    return *place ? *place
                  : (*place = add_total(self, link, key, *link ? (*link)->number + 1U : FEW));
}

static void on_retired(void *state, const cw_instr *instr, const cw_wait_history *history) {
    why *self = state;
    size_t number = cw_row_of(&self->rows, instr);
    for (const cw_wait *wait = history->waits; wait < history->waits + history->count; wait++) {
        reason key = {number, wait->cause, wait->detail,
                      wait->culprit ? cw_row_of(&self->rows, wait->culprit) + 1 : 0};
        row_waits *row = cw_row_data(&self->rows, number);
        total_of(self, row, &key)->cycles += wait->cycles;
        row->cycles += wait->cycles;
    }
    ((row_waits *)cw_row_data(&self->rows, number))->executions++;
}

static void prepare(void *state) {
    why *self = state;
    self->waits.retired = on_retired;
    cw_rows_init(&self->rows, self->waits.base.core, sizeof(row_waits));
}

static void clear(void *state) {
    why *self = state;
    cw_rows_clear(&self->rows);
    self->totals = (cw_map){0};
}

static int longest_first(const void *left, const void *right) {
    const total *a = left, *b = right;
    return a->cycles != b->cycles ? (a->cycles < b->cycles) - (a->cycles > b->cycles)
                                  : (a->number > b->number) - (a->number < b->number);
}

/* Into `sorted`. */
static void sort_totals(why *self, const row_waits *row) {
    self->sorted.count = 0;
    for (const total *at = row->first; at; at = at->next) {
        *CW_PUSH(self->waits.base.arena, self->sorted) = *at;
    }
    if (self->sorted.count > 1) {
        qsort(self->sorted.at, self->sorted.count, sizeof(total), longest_first);
    }
}

static const char *text_of(why *self, const total *of) {
    cw_arena *arena = self->waits.base.arena;
    const uint64_t key[] = {of->cause, of->detail};
    const char **text = (const char **)cw_map_put(arena, &self->texts, key, sizeof key);
    cw_wait wait = {.cause = (cw_wait_cause)of->cause, .detail = of->detail};
    return *text ? *text : (*text = cw_wait_text(self->waits.base.core, &wait, arena));
}

static void put_cycles(cw_page *page, uint64_t cycles, uint64_t executions) {
    cw_pad(page, 20);
    cw_put_uint(page, cycles);
    cw_pad(page, 32);
    cw_put_real(page, cw_ratio(cycles, executions), 2);
}

static void put_reasons(cw_page *page, why *self, const row_waits *row) {
    sort_totals(self, row);
    uint64_t rest = row->cycles;
    for (size_t i = 0; i < self->sorted.count && (!self->reasons || i < self->reasons); i++) {
        const total *of = &self->sorted.at[i];
        put_cycles(page, of->cycles, row->executions);
        cw_pad(page, 44);
        cw_put(page, text_of(self, of));
        if (of->culprit) {
            cw_put_count(page, of->cause == CW_WAIT_REGISTER ? " from " : " behind ",
                         of->culprit - 1);
            cw_put(page, ". ");
            cw_put_row(page, &self->rows, of->culprit - 1);
        }
        cw_put(page, "\n");
        rest -= of->cycles;
    }
    if (rest) {
        put_cycles(page, rest, row->executions);
        cw_pad(page, 44);
        cw_put(page, "other causes\n");
    }
}

static void report(void *state, FILE *out) {
    why *self = state;
    cw_page page = {.out = out};
    cw_put(&page,
           "\n\nWhy instructions waited:\n"
           "[0]: Executions\n"
           "[1]: Cycles waited\n"
           "[2]: Cycles waited, for each execution\n\n"
           "        [0]         [1]         [2]       Instructions, and what they waited for:\n");
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i < chosen.count; i++) {
        const row_waits *row = cw_row_data(&self->rows, chosen.at[i]);
        cw_put_uint(&page, chosen.at[i]);
        cw_put(&page, ".");
        cw_pad(&page, 8);
        cw_put_uint(&page, row->executions);
        put_cycles(&page, row->cycles, row->executions);
        cw_pad(&page, 42);
        cw_put_row(&page, &self->rows, chosen.at[i]);
        cw_put(&page, "\n");
        put_reasons(&page, self, row);
    }
}

static json_t *json(void *state) {
    why *self = state;
    json_t *list = json_array();
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i < chosen.count; i++) {
        const row_waits *row = cw_row_data(&self->rows, chosen.at[i]);
        sort_totals(self, row);
        json_t *entry = cw_row_json(&self->rows, chosen.at[i]), *waits = json_array();
        for (size_t j = 0; j < self->sorted.count; j++) {
            const total *at = &self->sorted.at[j];
            uint64_t culprit = at->culprit;
            json_array_append_new(
                waits, json_pack("{sososo*}", "Cause", cw_json_text(text_of(self, at)), "Cycles",
                                 cw_json_count(at->cycles), "Culprit",
                                 culprit ? cw_row_json(&self->rows, culprit - 1) : NULL));
        }
        json_object_update_new(entry,
                               json_pack("{sososo}", "Executions", cw_json_count(row->executions),
                                         "Cycles", cw_json_count(row->cycles), "Waits", waits));
        json_array_append_new(list, entry);
    }
    return json_pack("{so}", "Instructions", list);
}

static const cw_param params[] = {
    CW_UINT(why, top, .init = 30,
            .help = "for a program or trace, how many of those that waited longest; 0 is all"),
    CW_UINT(why, reasons, .init = 6, .help = "causes to print for each instruction; 0 is all"),
};

CW_TYPE(why, why, .kind = "view", .help = "each instruction's waiting cycles, by cause",
        CW_PARAMS(params), CW_WAITS_HOOKS, .place = CW_PLACE_END - 50, .prepare = prepare,
        .clear = clear, .report = report, .json = json);
