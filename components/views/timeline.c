/* The first instructions of a run, cycle by cycle, and how long each waited on average. */
#include <corewire/json.h>
#include <corewire/view.h>

#include <string.h>

typedef enum step { DISPATCHED, READY, ISSUED, COMPLETED, RETIRED, STEPS } step;

typedef struct entry {
    cw_cycle at[STEPS];
    size_t row;
    bool retired;
} entry;

typedef struct waits {
    uint64_t executions, queued, ready, finished;
} waits;

typedef struct timeline {
    cw_component base;
    unsigned max_iterations, max_instructions, max_cycles, skip;
    cw_rows rows; /* of waits */
    CW_LIST(entry) entries;
    uint64_t first, room;  /* the instructions to follow */
    uint64_t newest;       /* the last dispatched */
    uint64_t undispatched; /* micro-ops of its instructions that have had no slot yet */
    cw_cycle origin;       /* of the chart; CW_NEVER until its first event */
    cw_cycle last;         /* its last column */
} timeline;

enum { LABEL_WIDTH = 10 };

static bool shown(const timeline *self, cw_cycle cycle) {
    return !self->max_cycles || cycle < self->max_cycles;
}

/* The chart's column for this cycle, which it grows to include. */
static cw_cycle column_now(timeline *self) {
    self->origin = CW_MIN(self->origin, cw_now(&self->base));
    cw_cycle cycle = cw_now(&self->base) - self->origin;
    if (shown(self, cycle)) {
        self->last = cycle;
    }
    return cycle;
}

static void record(timeline *self, const cw_instr *instr, step reached) {
    size_t place = instr->seq - self->first;
    while (self->entries.count <= place) {
        (void)CW_PUSH(self->base.arena, self->entries);
    }
    entry *line = &self->entries.at[place];
    line->at[reached] = column_now(self);
    if (reached == RETIRED) {
        line->retired = true;
        line->row = cw_row_of(&self->rows, instr);
    }
}

static inline void note(timeline *self, cw_msg msg, step reached) {
    CW_EACH_INSTR (instr, msg) {
        if (CW_UNLIKELY(instr->seq - self->first < self->room)) {
            record(self, instr, reached);
        }
    }
}

static void on_dispatched(void *state, cw_msg msg) {
    timeline *self = state;
    note(self, msg, DISPATCHED);
    self->newest = cw_msg_instr(msg, msg.value - 1)->seq;
    CW_EACH_INSTR (instr, msg) {
        if (CW_UNLIKELY(instr->seq - self->first < self->room)) {
            self->undispatched += instr->desc->uops;
        }
    }
}

static void on_ready(void *self, cw_msg msg) { note(self, msg, READY); }
static void on_issued(void *self, cw_msg msg) { note(self, msg, ISSUED); }
static void on_completed(void *self, cw_msg msg) { note(self, msg, COMPLETED); }

/* Once the ring has gone round, nothing more can be said of the last instruction in the chart. */
static void on_retired(void *state, cw_msg msg) {
    timeline *self = state;
    note(self, msg, RETIRED);
    if (cw_msg_instr(msg, 0)->seq >= self->first + self->room + self->base.core->ring_size) {
        cw_hang_up(&self->base);
    }
}

/* An instruction that takes several cycles to dispatch keeps the chart open. */
static void on_slots(void *state, cw_msg msg) {
    timeline *self = state;
    if (CW_UNLIKELY(self->undispatched) && msg.value) {
        self->undispatched -= CW_MIN(self->undispatched, msg.value);
        (void)column_now(self);
    }
}

static void begin_at(timeline *self, uint64_t seq) {
    self->first = seq;
    self->entries.at = NULL;
    self->entries.count = self->entries.room = 0;
    self->origin = seq ? CW_NEVER : 0;
    self->last = 0;
}

static void prepare(void *state) {
    timeline *self = state;
    cw_core *core = self->base.core;
    cw_rows_init(&self->rows, core, sizeof(waits));
    self->room = self->rows.loop ? (uint64_t)self->max_iterations * core->stream.length
                                 : self->max_instructions;
    self->newest = UINT64_MAX;
    begin_at(self, self->skip);
}

static void clear(void *state) {
    timeline *self = state;
    begin_at(self, self->newest + 1 + self->skip);
}

/* Those that have retired, up to the first that has not. */
static size_t finished_entries(const timeline *self) {
    size_t count = 0;
    while (count < self->entries.count && self->entries.at[count].retired) {
        count++;
    }
    return count;
}

/* A pipeline without some step leaves its time behind, so each is at least the one before. */
static entry entry_at(const timeline *self, size_t place) {
    entry line = self->entries.at[place];
    for (step next = READY; next < STEPS; next++) {
        line.at[next] = CW_MAX(line.at[next], line.at[next - 1]);
    }
    return line;
}

static void put_ruler(cw_page *page, cw_cycle last, unsigned odd_tens) {
    cw_pad(page, LABEL_WIDTH);
    for (cw_cycle cycle = 0; cycle <= last; cycle += 10) {
        cw_put_plain(page, cycle / 10 % 2 == odd_tens ? "0123456789" : "          ",
                     CW_MIN(10, last + 1 - cycle));
    }
    cw_put(page, "\n");
}

/* An empty line of the chart. */
static char *make_grid(const timeline *self) {
    char *grid = memset(CW_NEW(self->base.arena, char, self->last + 1), ' ', self->last + 1);
    for (cw_cycle cycle = 0; cycle < self->last; cycle += 5) {
        grid[cycle] = '.';
    }
    grid[self->last] = '.';
    return grid;
}

static char letter_at(const cw_cycle *at, cw_cycle cycle) {
    if (cycle == at[DISPATCHED]) {
        return 'D';
    }
    if (cycle < at[COMPLETED]) {
        return cycle < at[ISSUED] ? '=' : 'e';
    }
    return (char)(cycle == at[COMPLETED] ? 'E' : cycle < at[RETIRED] ? '-' : 'R');
}

static void put_life(cw_page *page, const entry *line, const char *grid, cw_cycle width) {
    cw_cycle cycle = CW_MIN(line->at[DISPATCHED], width);
    cw_put_plain(page, grid, cycle);
    for (; cycle <= line->at[RETIRED] && cycle < width; cycle++) {
        putc_unlocked(letter_at(line->at, cycle), page->out);
    }
    cw_put_plain(page, grid + cycle, width - cycle);
}

static void put_chart(cw_page *page, const timeline *self, size_t count) {
    cw_put(page, "\n\nTimeline view:\n");
    if (self->last >= 10) {
        put_ruler(page, self->last, 1);
    }
    cw_put(page, "Index");
    put_ruler(page, self->last, 0);
    const char *grid = make_grid(self);
    for (size_t place = 0; place < count; place++) {
        entry line = entry_at(self, place);
        if (!shown(self, line.at[RETIRED])) {
            cw_put(page, "Truncated display due to cycle limit\n");
            return;
        }
        cw_put(page, place ? "[" : "\n[");
        if (self->rows.loop) {
            cw_put_uint(page, (self->base.core->input->request.skip + self->first + place) /
                                  self->rows.list.count);
            cw_put(page, ",");
        }
        cw_put_uint(page, self->rows.loop ? line.row : self->first + place);
        cw_put(page, "]");
        cw_pad(page, LABEL_WIDTH);
        put_life(page, &line, grid, self->last + 1);
        cw_put(page, "   ");
        cw_put_row(page, &self->rows, line.row);
        cw_put(page, "\n");
    }
}

static void add_waits(waits *sum, const entry *line) {
    const cw_cycle *at = line->at;
    sum->executions++;
    sum->queued += at[ISSUED] - at[DISPATCHED];
    sum->ready += at[ISSUED] - at[READY];
    sum->finished += at[RETIRED] - at[COMPLETED] - (at[RETIRED] > at[COMPLETED]);
}

static void put_waits(cw_page *page, const waits *sum, uint64_t executions) {
    const uint64_t cycles[] = {sum->queued, sum->ready, sum->finished};
    cw_pad(page, 7);
    cw_put_uint(page, executions);
    for (unsigned i = 0; i < CW_COUNT(cycles); i++) {
        cw_pad(page, 13 + 7 * i);
        uint64_t tenths = sum->executions ? (20 * cycles[i] / sum->executions + 1) / 2 : 0;
        cw_put_real(page, cw_ratio(tenths, 10), 1);
    }
    cw_pad(page, 34);
    cw_put(page, "   ");
}

static void put_wait_table(cw_page *page, timeline *self, size_t count) {
    waits total = {0};
    cw_rows_clear(&self->rows);
    for (size_t place = 0; place < count; place++) {
        entry line = entry_at(self, place);
        add_waits(cw_row_data(&self->rows, line.row), &line);
        add_waits(&total, &line);
    }
    cw_put(page, "\n\nAverage Wait times (based on the timeline view):\n"
                 "[0]: Executions\n"
                 "[1]: Average time spent waiting in a scheduler's queue\n"
                 "[2]: Average time spent waiting in a scheduler's queue while ready\n"
                 "[3]: Average time elapsed from WB until retire stage\n\n"
                 "      [0]    [1]    [2]    [3]\n");
    cw_row_list chosen = cw_rows_choose(&self->rows, 0);
    for (size_t i = 0; i < chosen.count; i++) {
        const waits *sum = cw_row_data(&self->rows, chosen.at[i]);
        cw_put_uint(page, chosen.at[i]);
        cw_put(page, ".");
        put_waits(page, sum, sum->executions);
        cw_put_row(page, &self->rows, chosen.at[i]);
        cw_put(page, "\n");
    }
    if (chosen.count > 1) {
        put_waits(page, &total, self->rows.loop ? count / chosen.count : count);
        cw_put(page, "<total>\n");
    }
}

static void report(void *state, FILE *out) {
    timeline *self = state;
    cw_page page = {.out = out};
    size_t count = finished_entries(self);
    put_chart(&page, self, count);
    put_wait_table(&page, self, count);
}

static json_t *json(void *state) {
    const timeline *self = state;
    json_t *list = json_array();
    for (size_t place = 0, count = finished_entries(self); place < count; place++) {
        entry line = entry_at(self, place);
        if (!shown(self, line.at[RETIRED])) {
            break;
        }
        json_t *times = json_pack(
            "{sIsIsIsIsI}", "CycleDispatched", (json_int_t)line.at[DISPATCHED], "CycleReady",
            (json_int_t)line.at[READY], "CycleIssued", (json_int_t)line.at[ISSUED], "CycleExecuted",
            (json_int_t)line.at[COMPLETED], "CycleRetired", (json_int_t)line.at[RETIRED]);
        if (!self->rows.loop) {
            json_object_update_new(times, cw_row_json(&self->rows, line.row));
        }
        json_array_append_new(list, times);
    }
    return json_pack("{so}", "TimelineInfo", list);
}

static const cw_param params[] = {
    CW_UINT(timeline, max_iterations, .init = 10, .min = 1, .max = UINT32_MAX,
            .help = "passes over a block to follow"),
    CW_UINT(timeline, max_instructions, .init = 100, .min = 1,
            .help = "instructions to follow, where the input is no plain loop"),
    CW_UINT(timeline, max_cycles, .init = 80, .max = UINT32_MAX,
            .help = "the chart's width; 0 is unlimited"),
    CW_UINT(timeline, skip, .max = UINT32_MAX,
            .help = "instructions to let pass first, after any warm-up"),
};
static const cw_port ports[] = {
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "shown as D"),
    CW_IN(ready, cw_instr_msg, on_ready, .flags = CW_TAP, .help = "for the wait while ready"),
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_TAP, .help = "shown as the first e"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "shown as E"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "shown as R"),
    CW_IN(slots, cw_count_msg, on_slots, .flags = CW_TAP, .help = "for long dispatches"),
};

CW_TYPE(timeline, timeline, .kind = "view",
        .help = "instructions cycle by cycle, and their average waits", CW_PARAMS(params),
        CW_PORTS(ports), .place = CW_PLACE_END - 100, .prepare = prepare, .clear = clear,
        .report = report, .json = json);
