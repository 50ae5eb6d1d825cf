/* Counters for each interval of a run, to show its phases. */
#include <corewire/counter_choice.h>

#include <corewire/json.h>

#include <inttypes.h>
#include <string.h>

enum { INSTRUCTIONS, CYCLES, FIRST_COUNTER };
enum { FIRST_LENGTH = 125, AUTOMATIC_ROWS = 40, ROW_LIMIT = 100000 };

typedef struct intervals {
    cw_component base;
    uint64_t every;
    unsigned rows;
    cw_words counters;
    cw_counter_choice chosen;
    size_t columns;
    uint64_t length, next;    /* of an interval, and where this one ends, in instructions */
    CW_LIST(uint64_t) totals; /* at the end of each interval, after a row of zeros */
} intervals;

static size_t row_count(const intervals *self) { return self->totals.count / self->columns - 1; }
static uint64_t *row_at(const intervals *self, size_t row) {
    return self->totals.at + row * self->columns;
}

static uint64_t *add_row(intervals *self) {
    for (size_t i = 0; i < self->columns; i++) {
        (void)CW_PUSH(self->base.arena, self->totals);
    }
    return self->totals.at + self->totals.count - self->columns;
}

static void read_row(intervals *self) {
    uint64_t *row = add_row(self);
    row[INSTRUCTIONS] = cw_core_instructions(self->base.core);
    row[CYCLES] = cw_model_cycles(self->base.model);
    cw_counter_choice_read(&self->chosen, row + FIRST_COUNTER);
}

/* Joins the intervals in pairs, so that memory does not grow with the run. */
static void coarsen(intervals *self) {
    size_t kept = row_count(self) / 2;
    for (size_t row = 1; row <= kept; row++) {
        memcpy(row_at(self, row), row_at(self, 2 * row), self->columns * sizeof(uint64_t));
    }
    self->totals.count = (kept + 1) * self->columns;
    self->length *= 2;
}

static void sample(void *state, uint64_t cycles) {
    (void)cycles;
    intervals *self = state;
    if (self->base.core->retired < self->next) {
        return;
    }
    uint64_t done = cw_core_instructions(self->base.core);
    read_row(self);
    if (row_count(self) == self->rows) {
        coarsen(self);
    }
    self->next = self->base.core->retired + self->length - done % self->length;
}

static void clear(void *state) {
    intervals *self = state;
    self->totals.count = 0;
    add_row(self);
    self->length = self->every ? self->every : FIRST_LENGTH;
    self->next = self->base.core->retired - cw_core_instructions(self->base.core) + self->length;
}

static void start(void *state) {
    intervals *self = state;
    cw_counter_choice_init(&self->chosen, &self->base, &self->counters);
    self->rows = self->rows    ? CW_MAX(self->rows & ~1U, 2)
                 : self->every ? ROW_LIMIT
                               : AUTOMATIC_ROWS;
    self->columns = FIRST_COUNTER + self->chosen.names.count;
    clear(self);
}

/* Returns the rows, the last of which reaches to the present. Cycles after the last instruction
 * join the interval before them. The run's own rows stay as they are. */
static intervals read_all(const intervals *self) {
    intervals copy = *self;
    copy.totals.room = copy.totals.count; /* so that adding moves them */
    read_row(&copy);
    size_t last = row_count(&copy);
    if (last > 1 && row_at(&copy, last)[INSTRUCTIONS] == row_at(&copy, last - 1)[INSTRUCTIONS]) {
        memcpy(row_at(&copy, last - 1), row_at(&copy, last), copy.columns * sizeof(uint64_t));
        copy.totals.count -= copy.columns;
    }
    return copy;
}

static uint64_t change(const intervals *self, size_t row, size_t column) {
    return row_at(self, row + 1)[column] - row_at(self, row)[column];
}

static double ipc(const intervals *self, size_t row) {
    return (double)change(self, row, INSTRUCTIONS) / (double)CW_MAX(change(self, row, CYCLES), 1);
}

static void report(void *state, FILE *out) {
    intervals all = read_all(state);
    const cw_words *names = &all.chosen.names;
    fprintf(out, "\nIntervals of %" PRIu64 " instructions:\n%14s %12s %6s", all.length, "From",
            "Cycles", "IPC");
    for (size_t i = 0; i < names->count; i++) {
        fprintf(out, " %10s", names->at[i]);
    }
    for (size_t row = 0; row < row_count(&all); row++) {
        fprintf(out, "\n%14" PRIu64 " %12" PRIu64 " %6.2f", row_at(&all, row)[INSTRUCTIONS],
                change(&all, row, CYCLES), ipc(&all, row));
        for (size_t i = 0; i < names->count; i++) {
            fprintf(out, " %*" PRIu64, (int)CW_MAX(strlen(names->at[i]), 10),
                    change(&all, row, FIRST_COUNTER + i));
        }
    }
    putc('\n', out);
}

static json_t *json(void *state) {
    intervals all = read_all(state);
    json_t *columns = json_pack("[sss]", "instructions", "cycles", "ipc"), *rows = json_array();
    for (size_t i = 0; i < all.chosen.names.count; i++) {
        json_array_append_new(columns, cw_json_text(all.chosen.names.at[i]));
    }
    for (size_t row = 0; row < row_count(&all); row++) {
        json_t *values = json_array();
        for (size_t i = 0; i < all.columns; i++) {
            json_array_append_new(values, cw_json_count(change(&all, row, i)));
        }
        json_array_insert_new(values, FIRST_COUNTER, cw_json_real(ipc(&all, row)));
        json_array_append_new(rows, values);
    }
    return json_pack("{so so so}", "every", cw_json_count(all.length), "columns", columns, "rows",
                     rows);
}

static const cw_param params[] = {
    CW_SIZE(intervals, every, .help = "instructions in an interval; 0 fits the run into `rows`"),
    CW_UINT(intervals, rows, .max = ROW_LIMIT,
            .help =
                "at this many, intervals join in pairs; 0 is 40, or 100000 if `every` is given"),
    CW_WORDS(intervals, counters, .text = "fetch.mispredictions, l*.misses",
             .help = "patterns of SECTION.COUNTER"),
};

CW_TYPE(intervals, intervals, .kind = "view",
        .help = "cycles and counters for each interval of the run", CW_PARAMS(params),
        .start = start, .sample = sample, .clear = clear, .report = report, .json = json);
