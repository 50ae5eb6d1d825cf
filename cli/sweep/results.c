/* A sweep's rows as CSV, as JSON Lines, and as the table that its HTML page plots. */
#include "cli/sweep/sweep.h"
#include "cli/table/csv.h"

#include <string.h>

/* A point may bring counters that no earlier one has, so lines wait for the header. */
typedef struct table {
    cw_arena *arena;
    cw_words columns;
    cw_map places;           /* by name: the column's number */
    CW_LIST(json_t *) cells; /* of the row in hand, by column */
    CW_LIST(size_t) widths;  /* of each line so far */
    CW_LIST(size_t) ends;
    FILE *lines;
} table;

static void put(table *self, const char *name, json_t *value) {
    size_t **place = (size_t **)cw_map_put(self->arena, &self->places, name, strlen(name));
    if (!*place) {
        *place = cw_copy(self->arena, &self->columns.count, sizeof(size_t));
        *CW_PUSH(self->arena, self->columns) = cw_strdup(self->arena, name);
        (void)CW_PUSH(self->arena, self->cells);
    }
    self->cells.at[**place] = value;
}

/* The views that are a list of named figures become columns such as cpi_stack.dram. */
static void put_views(table *self, const json_t *views) {
    static const struct {
        const char *view, *list, *figure;
    } known[] = {{"cpi_stack", "parts", "cpi"}, {"mpki", "events", "mpki"}};
    for (size_t i = 0; i < CW_COUNT(known); i++) {
        const json_t *list = json_object_get(json_object_get(views, known[i].view), known[i].list);
        for (size_t j = 0; j < json_array_size(list); j++) {
            const json_t *item = json_array_get(list, j);
            char name[256];
            snprintf(name, sizeof name, "%s.%s", known[i].view,
                     json_string_value(json_object_get(item, "name")));
            put(self, name, json_object_get(item, known[i].figure));
        }
    }
}

static void put_row(table *self, const json_t *row, bool baseline) {
    static const char *const fixed[] = {"input", "instructions", "cycles",
                                        "ipc",   "weight",       "speedup"};
    for (size_t i = 0; i < self->cells.count; i++) {
        self->cells.at[i] = NULL;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(row, "point"), key, value) {
        put(self, key, value);
    }
    for (size_t i = 0; i < CW_COUNT(fixed) - (baseline ? 0 : 2); i++) {
        put(self, fixed[i], json_object_get(row, fixed[i]));
    }
    json_object_foreach (json_object_get(row, "stats"), key, value) {
        /* A counter such as rob.size gives way to the key of that name. */
        if (!json_is_array(value) && !json_object_get(json_object_get(row, "point"), key)) {
            put(self, key, value);
        }
    }
    put_views(self, json_object_get(row, "views"));
}

static void write_line(table *self) {
    for (size_t i = 0; i < self->cells.count; i++) {
        const json_t *value = self->cells.at[i];
        if (i) {
            putc(',', self->lines);
        }
        if (json_is_integer(value)) {
            fprintf(self->lines, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        } else if (json_is_real(value)) {
            fprintf(self->lines, "%.15g", json_real_value(value));
        } else if (json_is_string(value)) {
            table_write_text(json_string_value(value), self->lines);
        }
    }
    *CW_PUSH(self->arena, self->widths) = self->cells.count;
    *CW_PUSH(self->arena, self->ends) = (size_t)ftello(self->lines);
}

static void write_csv(const table *self, const char *lines, FILE *out) {
    for (size_t i = 0; i < self->columns.count; i++) {
        table_write_text(self->columns.at[i], out);
        putc(i + 1 < self->columns.count ? ',' : '\n', out);
    }
    for (size_t i = 0, start = 0; i < self->ends.count; start = self->ends.at[i++]) {
        fwrite(lines + start, 1, self->ends.at[i] - start, out);
        for (size_t width = self->widths.at[i]; width < self->columns.count; width++) {
            putc(',', out);
        }
        putc('\n', out);
    }
}

static json_t *words_json(cw_words words) {
    json_t *array = json_array();
    for (size_t i = 0; i < words.count; i++) {
        json_array_append_new(array, cw_json_text(words.at[i]));
    }
    return array;
}

static json_t *cells_json(const table *self) {
    json_t *array = json_array();
    for (size_t i = 0; i < self->cells.count; i++) {
        json_array_append(array, self->cells.at[i] ? self->cells.at[i] : json_null());
    }
    return array;
}

void sweep_write(const sweep *self, bool json, FILE *out, json_t *plot) {
    cw_buffer lines;
    table sheet = {self->study.cli->arena, .lines = cw_buffer_open(&lines)};
    const double *baselines = sweep_baselines(self);
    json_t *plotted = json_array();
    for (size_t point = 0; point < self->values.count; point++) {
        json_t *rows = sweep_rows(self, point, baselines);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            put_row(&sheet, json_array_get(rows, i), baselines);
            if (json) {
                json_dumpf(json_array_get(rows, i), out, CW_JSON_FLAGS);
                putc('\n', out);
            } else {
                write_line(&sheet);
            }
            if (plot) {
                json_array_append_new(plotted, cells_json(&sheet));
            }
        }
        json_decref(rows);
    }
    const char *text = cw_buffer_close(&lines, sheet.arena);
    if (!json) {
        write_csv(&sheet, text, out);
    }
    if (plot) {
        json_object_update_new(plot,
                               json_pack("{so so sO}", "keys", words_json(self->keys), "columns",
                                         words_json(sheet.columns), "rows", plotted));
    }
    json_decref(plotted);
}
