/* The space-time diagram of a generic pipeline: which item each stage works on in each tick. */
#include <corewire/items.h>
#include <corewire/json.h>
#include <corewire/model.h>

#include <string.h>

typedef struct row {
    const cw_component *stage;
    uint64_t *items; /* by tick: the number of the item, from 1, or 0 */
} row;

typedef struct space_time {
    cw_component base;
    unsigned ticks;
    CW_LIST(row) rows; /* in the order in which they first worked */
} space_time;

static row *row_of(space_time *self, const cw_component *stage) {
    for (size_t i = 0; i < self->rows.count; i++) {
        if (self->rows.at[i].stage == stage) {
            return &self->rows.at[i];
        }
    }
    row *added = CW_PUSH(self->base.arena, self->rows);
    *added = (row){stage, CW_NEW(self->base.arena, uint64_t, self->ticks)};
    return added;
}

static void on_began(void *state, cw_msg msg) {
    space_time *self = state;
    const cw_work *work = msg.data;
    cw_cycle now = cw_now(&self->base);
    for (cw_cycle tick = now; tick < CW_MIN(now + work->ticks, self->ticks); tick++) {
        row_of(self, work->stage)->items[tick] = work->item + 1;
    }
}

static unsigned shown_ticks(const space_time *self) {
    return (unsigned)CW_MIN(self->ticks, cw_model_cycles(self->base.model));
}

static void report(void *state, FILE *out) {
    space_time *self = state;
    int names = (int)strlen("tick");
    for (size_t i = 0; i < self->rows.count; i++) {
        names = CW_MAX(names, (int)strlen(self->rows.at[i].stage->name));
    }
    int cell = snprintf(NULL, 0, " %u", shown_ticks(self));
    fprintf(out, "\nItems in each stage:\n%-*s ", names, "tick");
    for (unsigned tick = 0; tick < shown_ticks(self); tick++) {
        fprintf(out, "%*u", cell, tick + 1);
    }
    for (size_t i = 0; i < self->rows.count; i++) {
        fprintf(out, "\n%-*s ", names, self->rows.at[i].stage->name);
        for (unsigned tick = 0; tick < shown_ticks(self); tick++) {
            unsigned long long item = self->rows.at[i].items[tick];
            if (item) {
                fprintf(out, " %*llu", cell - 1, item);
            } else {
                fprintf(out, "%*s", cell, ".");
            }
        }
    }
    fputc('\n', out);
}

static json_t *json(void *state) {
    space_time *self = state;
    json_t *stages = json_object();
    for (size_t i = 0; i < self->rows.count; i++) {
        json_t *items = json_array();
        for (unsigned tick = 0; tick < shown_ticks(self); tick++) {
            json_array_append_new(items, json_integer((json_int_t)self->rows.at[i].items[tick]));
        }
        cw_json_set(stages, self->rows.at[i].stage->name, items);
    }
    return stages;
}

static const cw_param params[] = {
    CW_UINT(space_time, ticks, .init = 30, .min = 1, .max = 10000, .help = "ticks to show"),
};

static const cw_port ports[] = {
    CW_IN(began, cw_work_msg, on_began, .flags = CW_TAP, .help = "from every stage"),
};

CW_TYPE(space_time, space_time, .kind = "view", CW_PARAMS(params), CW_PORTS(ports),
        .report = report, .json = json,
        .help = "which item each stage of a generic pipeline works on, tick by tick");
