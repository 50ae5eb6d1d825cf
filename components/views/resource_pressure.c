/* The cycles for which each instruction took each instance of each unit. */
#include <corewire/json.h>
#include <corewire/view.h>

#include <string.h>

typedef struct pressure {
    cw_component base;
    bool spread;
    unsigned top;
    cw_rows rows;   /* of row_usage */
    cw_map carries; /* row -> by instance, the cycles that it has had no room for */
    uint64_t warm_instructions;
} pressure;

/* Narrow, since a long input has many rows and runs each of them seldom. */
typedef struct row_usage {
    uint64_t executions; /* not counted for a loop */
    uint16_t cycles[];   /* by instance */
} row_usage;

/* A row of the report is cycles[instance] / scale / executions. */
typedef struct usage {
    uint64_t cycles[CW_MAX_INSTANCES], scale, executions;
} usage;

enum { WIDTH = 7, ROWS_AHEAD = 64 };

__attribute__((cold, noinline)) static void carry(pressure *self, row_usage *row,
                                                  const cw_grant *at, const cw_grant *end) {
    size_t number = (size_t)((char *)row - self->rows.data) / self->rows.stride;
    void **place = cw_map_put(self->base.arena, &self->carries, &number, sizeof number);
    uint64_t *carried = *place =
        *place ? *place : CW_NEW(self->base.arena, uint64_t, self->base.core->instance_count);
    for (; at != end; at++) {
        carried[at->instance] += (uint64_t)row->cycles[at->instance] + at->cycles;
        row->cycles[at->instance] = 0;
    }
}

static inline void add_grants(pressure *self, size_t number, const cw_grants *grants) {
    row_usage *row = cw_row_data(&self->rows, number);
    for (const cw_grant *at = grants->at, *end = at + grants->count; at != end; at++) {
        uint16_t sum = 0;
        if (CW_UNLIKELY(__builtin_add_overflow(row->cycles[at->instance], at->cycles, &sum))) {
            carry(self, row, at, end);
            return;
        }
        row->cycles[at->instance] = sum;
    }
}

__attribute__((noinline)) static void add_to_any_row(pressure *self, const cw_grants *grants) {
    add_grants(self, cw_row_of(&self->rows, grants->instr), grants);
}

static void on_granted(void *state, cw_msg msg) {
    pressure *self = state;
    const cw_grants *grants = msg.data;
    if (CW_UNLIKELY(!self->rows.loop)) {
        add_to_any_row(self, grants);
        return;
    }
    size_t row = (size_t)(grants->instr->record - self->rows.loop);
    /* A long block's rows do not fit the host's cache, and issue is too irregular to be guessed. */
    if (row + ROWS_AHEAD < self->rows.list.count) {
        __builtin_prefetch(cw_row_data(&self->rows, row + ROWS_AHEAD), 1);
    }
    add_grants(self, row, grants);
}

static void on_retired(void *state, cw_msg msg) {
    pressure *self = state;
    CW_EACH_INSTR (instr, msg) {
        size_t row = cw_row_of(&self->rows, instr);
        ((row_usage *)cw_row_data(&self->rows, row))->executions++;
    }
}

static void prepare(void *state) {
    pressure *self = state;
    cw_core *core = self->base.core;
    size_t words =
        (core->instance_count * sizeof(uint16_t) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    cw_rows_init(&self->rows, core, sizeof(row_usage) + words * sizeof(uint64_t));
    if (self->rows.loop) {
        cw_mute(&self->base, "retired");
    }
    if (self->spread) {
        cw_mute(&self->base, "granted");
    }
}

static void clear(void *state) {
    pressure *self = state;
    cw_rows_clear(&self->rows);
    self->carries = (cw_map){0};
    self->warm_instructions = self->base.core->retired;
}

/* An empty row. Spread evenly, cycles are whole numbers of one part in `scale`. */
static usage blank_usage(const pressure *self) {
    const cw_core *core = self->base.core;
    usage blank = {.scale = 1};
    for (size_t unit = 0; self->spread && unit < core->unit_count; unit++) {
        uint64_t instances = CW_MAX(cw_count_bits(core->units[unit].instances), 1);
        for (uint64_t step = blank.scale; blank.scale % instances;) {
            blank.scale += step;
        }
    }
    if (self->spread) {
        blank.executions = 1;
    } else if (!core->stream.block) {
        blank.executions = cw_model_cycles(self->base.model);
    } else {
        blank.executions = cw_core_iterations(core, core->retired - self->warm_instructions);
    }
    return blank;
}

static void add_row(const pressure *self, size_t number, usage *sum) {
    const cw_core *core = self->base.core;
    const row_usage *row = cw_row_data(&self->rows, number);
    const uint64_t *carried = cw_map_get(&self->carries, &number, sizeof number);
    for (size_t instance = 0; instance < core->instance_count; instance++) {
        sum->cycles[instance] += row->cycles[instance] + (carried ? carried[instance] : 0);
    }
    const cw_desc *desc = self->rows.list.at[number].desc;
    for (unsigned i = 0; self->spread && i < desc->use_count; i++) {
        uint64_t instances = core->units[desc->uses[i].unit].instances;
        CW_EACH_BIT (instance, instances) {
            sum->cycles[instance] += desc->uses[i].cycles * sum->scale / cw_count_bits(instances);
        }
    }
}

/* Of one row or, past the last, of them all. `sum` is blank, or holds an earlier answer. */
static void find_usage(const pressure *self, size_t number, usage *sum) {
    if (number == self->rows.list.count) {
        *sum = blank_usage(self);
        for (size_t row = 0; row < number; row++) {
            add_row(self, row, sum);
        }
        return;
    }
    memset(sum->cycles, 0, self->base.core->instance_count * sizeof(uint64_t));
    add_row(self, number, sum);
    if (!self->base.core->stream.block && !self->spread) {
        sum->executions = ((const row_usage *)cw_row_data(&self->rows, number))->executions;
    }
}

static double average(const usage *sum, size_t instance) {
    return sum->executions ? cw_ratio(sum->cycles[instance], sum->scale) / (double)sum->executions
                           : 0;
}

/* Every instance's label: down the page with its unit's name, or across as headings. */
static void put_instances(cw_page *page, const cw_core *core, bool named) {
    unsigned column = 0;
    for (size_t unit = 0; unit < core->unit_count && !core->units[unit].group; unit++) {
        for (unsigned instance = 0; instance < core->units[unit].count; instance++) {
            char label[2 * CW_UINT_DIGITS + 3] = "[", *end = cw_print_uint(label + 1, unit);
            if (core->units[unit].count > 1) {
                *end = '.';
                end = cw_print_uint(end + 1, instance);
            }
            *end++ = ']';
            cw_put_plain(page, label, (size_t)(end - label));
            cw_pad(page, named ? WIDTH - 1 : (column += WIDTH));
            if (named) {
                cw_put(page, "- ");
                cw_put(page, core->units[unit].name);
                cw_put(page, "\n");
            }
        }
    }
}

/* Most cells are empty, and a run of those goes out at once. */
static void put_usage(cw_page *page, const cw_core *core, const usage *sum) {
#define FOUR_EMPTY " -      -      -      -     "
    static const char empty[] = FOUR_EMPTY FOUR_EMPTY FOUR_EMPTY FOUR_EMPTY;
    size_t owed = 0;
    for (unsigned instance = 0; instance < core->instance_count; instance++) {
        double cycles = sum->cycles[instance] ? average(sum, instance) : 0;
        if (cycles < 0.005 && page->column + owed == instance * WIDTH && owed < sizeof empty - 1) {
            owed += WIDTH;
            continue;
        }
        cw_put_plain(page, empty, owed);
        owed = 0;
        if (cycles < 0.005) {
            cw_put(page, " - ");
        } else {
            cw_put_real(page, cycles, 2);
        }
        cw_pad(page, (instance + 1) * WIDTH);
    }
    cw_put_plain(page, empty, owed);
}

static void report(void *state, FILE *out) {
    const pressure *self = state;
    const cw_core *core = self->base.core;
    cw_page page = {.out = out};
    usage sum;
    find_usage(self, self->rows.list.count, &sum);
    cw_put(&page, "\n\nResources:\n");
    put_instances(&page, core, true);
    cw_put(&page, "\n\nResource pressure per ");
    cw_put(&page, core->stream.block || self->spread ? "iteration:\n" : "cycle:\n");
    put_instances(&page, core, false);
    cw_put(&page, "\n");
    put_usage(&page, core, &sum);
    cw_put(&page, "\n\nResource pressure by instruction:\n");
    put_instances(&page, core, false);
    cw_put(&page, "Instructions:\n");
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i < chosen.count; i++) {
        find_usage(self, chosen.at[i], &sum);
        put_usage(&page, core, &sum);
        cw_put_row(&page, &self->rows, chosen.at[i]);
        cw_put(&page, "\n");
    }
}

static json_t *json(void *state) {
    const pressure *self = state;
    const cw_core *core = self->base.core;
    json_t *list = json_array(), *result = json_pack("{so}", "ResourcePressureInfo", list);
    usage sum = blank_usage(self);
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i <= chosen.count; i++) {
        size_t number = i < chosen.count ? chosen.at[i] : self->rows.list.count;
        find_usage(self, number, &sum);
        for (size_t instance = 0; instance < core->instance_count; instance++) {
            if (sum.cycles[instance]) {
                json_array_append_new(list,
                                      json_pack("{sIsiso}", "InstructionIndex", (json_int_t)number,
                                                "ResourceIndex", (int)instance, "ResourceUsage",
                                                cw_json_number(average(&sum, instance))));
            }
        }
    }
    if (!core->stream.block) {
        json_t *rows = json_array();
        for (size_t i = 0; i < chosen.count; i++) {
            json_array_append_new(rows, cw_row_json(&self->rows, chosen.at[i]));
        }
        json_object_set_new(result, "Instructions", rows);
    }
    return result;
}

static const cw_param params[] = {
    CW_BOOL(pressure, spread,
            .help = "spread each use evenly over its instances, whatever the run chose"),
    CW_UINT(pressure, top, .init = 30,
            .help = "for a program or trace, how many of its commonest instructions; 0 is all"),
};
static const cw_port ports[] = {
    CW_IN(granted, cw_grant_msg, on_granted, .flags = CW_TAP, .help = "the instances taken"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "to count executions"),
};

CW_TYPE(resource_pressure, pressure, .kind = "view",
        .help = "the cycles that each instruction takes of each unit", CW_PARAMS(params),
        CW_PORTS(ports), .place = CW_PLACE_END - 200, .prepare = prepare, .clear = clear,
        .report = report, .json = json);
