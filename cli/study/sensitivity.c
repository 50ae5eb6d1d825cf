#include "cli/study/sensitivity.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The keys that are a width or a size, and not a latency, a line's length or a seed. */
static const char capacities[] =
    "@(*width|size|!(line|page|row|word)_size|*entries|*queue|*buffer|loads|stores|mshrs|*ports|"
    "*_per_cycle|walkers|banks|channels|outstanding)";

typedef struct doubling {
    const char *key, *from, *to;
    json_int_t cycles;
} doubling;

typedef CW_LIST(doubling) doublings;

bool sensitivity_wanted(const cw_design *design) {
    for (size_t i = 0; i < design->parts.count; i++) {
        if (design->parts.at[i].type == &cw_type_sensitivity) {
            return true;
        }
    }
    return false;
}

bool sensitivity_refuse(cli_context *cli, const cw_overrides *overrides) {
    for (size_t i = 0; i < overrides->views.count; i++) {
        if (strcasecmp(overrides->views.at[i], cw_type_sensitivity.name) == 0) {
            return cli_misuse(cli, "the sensitivity view is for `corewire run`");
        }
    }
    return true;
}

static void add_parameters(doublings *all, const cw_part *part, cw_arena *arena) {
    for (size_t i = 0; !part->type->report && !part->type->json && i < part->type->param_count;
         i++) {
        const cw_param *param = &part->type->params[i];
        if ((param->type != CW_PARAM_UINT && param->type != CW_PARAM_SIZE) ||
            fnmatch(capacities, param->name, FNM_EXTMATCH) != 0) {
            continue;
        }
        char *twice = cw_copy(arena, part->state, part->type->size);
        void *field = twice + param->offset;
        bool unlimited = param->type == CW_PARAM_UINT ? (*(unsigned *)field *= 2) == 0
                                                      : (*(uint64_t *)field *= 2) == 0;
        if (!unlimited) {
            *CW_PUSH(arena, *all) = (doubling){cw_format(arena, "%s.%s", part->name, param->name),
                                               cw_param_show(param, part->state, arena),
                                               cw_param_show(param, twice, arena)};
        }
    }
}

static void add_units(doublings *all, const cw_core_config *core, cw_arena *arena) {
    size_t count = 0;
    const cw_unit *units = cw_timing_units(core->tables, &count);
    for (const cw_unit *unit = units; unit < units + count; unit++) {
        if (!unit->group && !unit->collision_count) {
            *CW_PUSH(arena, *all) = (doubling){
                cw_format(arena, "%s%sunits.%s", core->name, *core->name ? "." : "", unit->name),
                cw_format(arena, "%u", unit->count), cw_format(arena, "%u", 2 * unit->count)};
        }
    }
}

/* Views would only slow the runs, but one that a --set names must stay for that to be valid. */
static cw_overrides without_views(cw_arena *arena, cw_overrides overrides) {
    cw_words views = overrides.views;
    overrides.views = (cw_words){0};
    for (size_t i = 0; i < views.count; i++) {
        bool named = false;
        for (size_t j = 0; j < overrides.sets.count; j++) {
            named |= strncasecmp(overrides.sets.at[j], views.at[i], 3) == 0 ||
                     strcasestr(overrides.sets.at[j], views.at[i]);
        }
        if (named) {
            *CW_PUSH(arena, overrides.views) = views.at[i];
        }
    }
    return overrides;
}

static json_int_t cycles_of(const study *runs, size_t point, size_t region) {
    json_t *result = study_result(runs, point, region);
    json_int_t cycles = json_integer_value(json_object_get(result, "cycles"));
    json_decref(result);
    return cycles;
}

static int by_gain(const void *left, const void *right) {
    const doubling *a = left;
    const doubling *b = right;
    if (a->cycles != b->cycles) {
        return !b->cycles || (a->cycles && a->cycles < b->cycles) ? -1 : 1;
    }
    return strcmp(a->key, b->key);
}

static json_t *rank(const study *runs, doublings all, size_t region) {
    doubling *ranked = CW_NEW(runs->cli->arena, doubling, all.count + 1);
    for (size_t i = 0; i < all.count; i++) {
        ranked[i] = all.at[i];
        ranked[i].cycles = cycles_of(runs, i + 1, region);
    }
    qsort(ranked, all.count, sizeof *ranked, by_gain);
    json_int_t before = cycles_of(runs, 0, region);
    json_t *rows = json_array();
    for (const doubling *it = ranked; it < ranked + all.count; it++) {
        json_array_append_new(
            rows, json_pack("{so so so so so}", "key", cw_json_text(it->key), "from",
                            cw_json_text(it->from), "to", cw_json_text(it->to), "cycles",
                            it->cycles ? json_integer(it->cycles) : json_null(), "speedup",
                            cw_json_real((double)before / (double)it->cycles)));
    }
    return json_pack("{sI so}", "cycles", before, "doubled", rows);
}

json_t *sensitivity_rank(cli_context *cli, const char *core, const cw_overrides *overrides,
                         const cw_design *design, cw_request *request) {
    doublings all = {0};
    for (size_t i = 0; i < design->parts.count; i++) {
        add_parameters(&all, &design->parts.at[i], cli->arena);
    }
    for (size_t i = 0; i < design->cores.count; i++) {
        add_units(&all, &design->cores.at[i], cli->arena);
    }
    study runs = {cli, without_views(cli->arena, *overrides), .lenient = true};
    CW_PUSH(cli->arena, runs.points)->core = core;
    for (size_t i = 0; i < all.count; i++) {
        study_point *point = CW_PUSH(cli->arena, runs.points);
        point->core = core;
        *CW_PUSH(cli->arena, point->sets) =
            cw_format(cli->arena, "%s=%s", all.at[i].key, all.at[i].to);
    }
    study_add_window(&runs, request);
    json_t *rankings = NULL;
    if (study_keep_inputs(&runs) && study_find_regions(&runs) && study_run_all(&runs)) {
        *request = runs.windows.at[0].request;
        rankings = json_array();
        for (size_t region = 0; region < runs.windows.count; region++) {
            json_array_append_new(rankings, rank(&runs, all, region));
        }
    }
    study_close(&runs);
    return rankings;
}

/* ---- The view ---- */

/* It covers all cores at once, so only the first of several such views has it. */
static json_t *ranking_of(const cw_component *self) {
    size_t count = 0;
    cw_component *const *components = cw_model_components(self->model, &count);
    for (size_t i = 0; i < count && components[i] != self; i++) {
        if (components[i]->type == self->type) {
            return NULL;
        }
    }
    return cw_model_context(self->model);
}

static json_t *json(void *self) { return json_incref(ranking_of(self)); }

/* Names, on lines of their own, the keys whose doubling gives `cycles`; 0 is no result. */
static void print_rest(const json_t *rows, const char *title, json_int_t cycles, FILE *out) {
    enum { WIDTH = 72 };
    int column = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (json_integer_value(json_object_get(row, "cycles")) != cycles) {
            continue;
        }
        if (!column || column > WIDTH) {
            fputs(column ? "\n " : title, out);
            column = 1;
        }
        column += fprintf(out, " %s", json_string_value(json_object_get(row, "key")));
    }
    fputs(column ? "\n" : "", out);
}

static void report(void *self, FILE *out) {
    const json_t *ranking = ranking_of(self);
    if (!ranking) {
        return;
    }
    const json_t *rows = json_object_get(ranking, "doubled");
    json_int_t before = json_integer_value(json_object_get(ranking, "cycles"));
    fprintf(out, "\nSensitivity: each width and size doubled in turn, from %lld cycles\n\n",
            before);
    bool heading = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_int_t cycles = json_integer_value(json_object_get(row, "cycles"));
        if (!cycles || cycles == before) {
            continue;
        }
        if (!heading) {
            fprintf(out, "  %-32s %8s %8s %12s %9s\n", "Key", "From", "To", "Cycles", "Gain");
            heading = true;
        }
        fprintf(out, "  %-32s %8s %8s %12lld %+8.2f%%\n",
                json_string_value(json_object_get(row, "key")),
                json_string_value(json_object_get(row, "from")),
                json_string_value(json_object_get(row, "to")), cycles,
                round(10000 * (json_number_value(json_object_get(row, "speedup")) - 1)) / 100 +
                    0.0);
    }
    fputs(heading ? "" : "  None alone changes the cycles.\n", out);
    print_rest(rows, "\nNo change:\n ", before, out);
    print_rest(rows, "\nCannot be doubled alone:\n ", 0, out);
}

CW_TYPE(sensitivity, cw_component, .kind = "view", .place = CW_PLACE_END,
        .help = "the gain from doubling each width and size in turn; for `corewire run`",
        .report = report, .json = json);
