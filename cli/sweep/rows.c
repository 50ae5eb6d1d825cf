/* The rows of one point: one for each window and, against a baseline, their means. */
#include "cli/sweep/sweep.h"

#include <math.h>
#include <string.h>

/* Sums of rows, each times its weight. */
typedef struct mean {
    const char *name;
    size_t count;
    double weight, instructions, cycles, cpi;
    double baseline_cpi; /* within a workload */
    double log_speedup;  /* across workloads */
    json_t *stats;
    bool incomplete;
} mean;

static double number(const json_t *row, const char *key) {
    return json_number_value(json_object_get(row, key));
}

static double cpi_of(const json_t *result) {
    return result ? number(result, "cycles") / number(result, "instructions") : NAN;
}

double *sweep_baselines(const sweep *self) {
    const study *all = &self->study;
    double *cpis = self->baseline ? CW_NEW(all->cli->arena, double, all->windows.count) : NULL;
    for (size_t i = 0; cpis && i < all->windows.count; i++) {
        json_t *result = study_result(all, self->values.count, i);
        cpis[i] = cpi_of(result);
        json_decref(result);
    }
    return cpis;
}

static json_t *point_json(const sweep *self, size_t point) {
    json_t *object = json_object();
    for (size_t i = 0; i < self->keys.count; i++) {
        const char *value = self->values.at[point][i];
        uint64_t whole = 0;
        bool plain =
            cw_parse_uint(value, &whole) && whole <= INT64_MAX && (value[0] != '0' || !value[1]);
        cw_json_set(object, self->keys.at[i],
                    plain ? cw_json_count(whole) : cw_json_text(*value ? value : NULL));
    }
    return object;
}

static json_t *add_row(json_t *rows, json_t *point, const char *input) {
    json_t *row = json_pack("{sO so}", "point", point, "input", cw_json_text(input));
    json_array_append_new(rows, row);
    return row;
}

static void add_to_mean(mean *sum, const json_t *row, double weight, double cpi) {
    sum->count++;
    sum->weight += weight;
    sum->instructions += weight * number(row, "instructions");
    sum->cycles += weight * number(row, "cycles");
    sum->cpi += weight * cpi;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(row, "stats"), key, value) {
        if (json_is_number(value)) {
            double total = number(sum->stats, key) + weight * json_number_value(value);
            json_object_set_new(sum->stats, key, cw_json_real(total));
        }
    }
}

static void add_mean_row(json_t *rows, json_t *point, const mean *sum, double speedup) {
    json_t *row = add_row(rows, point, sum->name);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (sum->stats, key, value) {
        json_real_set(value, json_real_value(value) / sum->weight);
    }
    json_object_update_new(row, json_pack("{sb so so so sO so so}", "mean", true, "instructions",
                                          cw_json_real(sum->instructions / sum->weight), "cycles",
                                          cw_json_real(sum->cycles / sum->weight), "ipc",
                                          cw_json_real(sum->weight / sum->cpi), "stats", sum->stats,
                                          "weight", cw_json_real(sum->weight), "speedup",
                                          cw_json_real(speedup)));
}

/* Within a workload, time adds up: its speed-up is the ratio of weighted CPIs. Across workloads,
 * it is their geometric mean. `results` has a row or NULL for each window. */
static void add_means(const sweep *self, json_t *rows, json_t *point, json_t *const *results,
                      const double *baselines, cw_arena *arena) {
    cw_map by_name = {0};
    CW_LIST(mean *) workloads = {0};
    mean all = {"(mean)", .stats = json_object()};
    for (size_t i = 0; i < self->study.windows.count; i++) {
        const study_window *window = &self->study.windows.at[i];
        mean **sum =
            (mean **)cw_map_put(arena, &by_name, window->workload, strlen(window->workload));
        if (!*sum) {
            *sum = *CW_PUSH(arena, workloads) = CW_NEW(arena, mean, 1);
            **sum =
                (mean){cw_format(arena, "(mean of %s)", window->workload), .stats = json_object()};
        }
        add_to_mean(*sum, results[i], window->weight, cpi_of(results[i]));
        add_to_mean(&all, results[i], window->weight, cpi_of(results[i]));
        (*sum)->baseline_cpi += window->weight * baselines[i];
        (*sum)->incomplete |= !results[i];
        all.incomplete |= !results[i];
    }
    for (size_t i = 0; i < workloads.count; i++) {
        const mean *sum = workloads.at[i];
        all.log_speedup += sum->weight * log(sum->baseline_cpi / sum->cpi);
        if (sum->count > 1 && workloads.count > 1 && !sum->incomplete) {
            add_mean_row(rows, point, sum, sum->baseline_cpi / sum->cpi);
        }
        json_decref(sum->stats);
    }
    if (!all.incomplete) {
        add_mean_row(rows, point, &all, exp(all.log_speedup / all.weight));
    }
    json_decref(all.stats);
}

json_t *sweep_rows(const sweep *self, size_t point, const double *baselines) {
    const study *all = &self->study;
    cw_arena *arena = cw_arena_new();
    json_t **results = CW_NEW(arena, json_t *, all->windows.count);
    json_t *rows = json_array();
    json_t *values = point_json(self, point);
    for (size_t i = 0; i < all->windows.count; i++) {
        json_t *result = study_result(all, point, i);
        if (!result) {
            continue;
        }
        results[i] = add_row(rows, values, all->windows.at[i].name);
        json_object_update_new(results[i], result);
        if (baselines) {
            json_object_set_new(results[i], "weight", json_real(all->windows.at[i].weight));
            json_object_set_new(results[i], "speedup",
                                cw_json_real(baselines[i] / cpi_of(results[i])));
        }
    }
    if (baselines) {
        add_means(self, rows, values, results, baselines, arena);
    }
    json_decref(values);
    cw_arena_free(arena);
    return rows;
}
