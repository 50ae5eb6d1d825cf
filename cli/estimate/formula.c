#include "cli/estimate/formula.h"

#include "cli/common/groups.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

/* ---- What the core's file says ---- */

/* 0 if the part has no such parameter. */
static uint64_t number(const cw_part *part, const char *name) {
    for (size_t i = 0; i < part->type->param_count; i++) {
        const cw_param *param = &part->type->params[i];
        const void *field = (const char *)part->state + param->offset;
        if (strcmp(param->name, name) == 0) {
            return param->type == CW_PARAM_SIZE   ? *(const uint64_t *)field
                   : param->type == CW_PARAM_UINT ? *(const unsigned *)field
                                                  : 0;
        }
    }
    return 0;
}

static bool is_type(const cw_part *part, const char *name) {
    return strcmp(part->type->name, name) == 0;
}

static const cw_part *below(const cw_design *design, const cw_part *part, const char *output) {
    for (const cw_wire *wire = design->wires.at; wire < design->wires.at + design->wires.count;
         wire++) {
        if (&design->parts.at[wire->from] == part && strcmp(wire->output->name, output) == 0) {
            return &design->parts.at[wire->to];
        }
    }
    return NULL;
}

static const cw_part *nearest_data_cache(const cw_design *design) {
    for (const cw_part *part = design->parts.at; part < design->parts.at + design->parts.count;
         part++) {
        bool loads = is_type(part, "load_store_unit") || is_type(part, "scoreboard") ||
                     is_type(part, "memory_path");
        const cw_part *level = loads ? below(design, part, "request") : NULL;
        level = level && is_type(level, "tlb") ? below(design, level, "forward") : level;
        if (level && is_type(level, "cache")) {
            return level;
        }
    }
    return NULL;
}

/* A miss costs the next level's latency; in DRAM, that of a row that must be opened. */
static const char *describe_caches(const cw_design *design, cw_arena *arena) {
    enum { MOST_LEVELS = 8 };
    const cw_part *level = nearest_data_cache(design);
    const char *text =
        level ? cw_format(arena, "line = %" PRIu64 "\ncaches =", number(level, "line")) : "";
    for (int depth = 0; level && is_type(level, "cache") && depth < MOST_LEVELS; depth++) {
        const cw_part *next = below(design, level, "miss");
        uint64_t penalty = next ? number(next, "latency") + number(next, "rcd") +
                                      number(next, "cas") + number(next, "burst")
                                : 0;
        text = cw_format(arena, "%s %" PRIu64 ":%" PRIu64 ":%" PRIu64 ",", text,
                         number(level, "size"), number(level, "ways"), penalty);
        level = next;
    }
    return text;
}

bool estimate_overrides(const cw_design *design, cw_arena *arena, cw_overrides *overrides,
                        cw_error *error) {
    if (design->cores.count > 1) {
        return cw_fail(error, (cw_where){design->files.at[0], 0},
                       "the formula is for one core, and this has several; name one core's file");
    }
    const char *source = "source";
    for (const cw_part *part = design->parts.at; part < design->parts.at + design->parts.count;
         part++) {
        if (is_type(part, "source")) {
            source = part->name;
        } else if (!part->type->policy && !cw_is_kind(part->type, "predictor")) {
            *overrides =
                cli_with_set(arena, *overrides, cw_format(arena, "%s.type=none", part->name));
        }
    }
    overrides->text = cw_format(arena,
                                "[core]\nregister_files =\n[%s]\n[estimator]\n%s\n[wires]\n"
                                "%s.out = none, estimator.in\n"
                                "estimator.room = %s.room\n"
                                "estimator.retired = %s.retired\n"
                                "estimator.lookup = @predictor.lookup\n"
                                "estimator.squash = @predictor.squash\n"
                                "estimator.branches = @predictor.train\n"
                                "@predictor.answer = estimator.prediction\n",
                                source, describe_caches(design, arena), source, source, source);
    return true;
}

unsigned estimate_width(const cw_design *design) {
    uint64_t least = 0;
    for (size_t i = 0; i < design->parts.count; i++) {
        uint64_t width = number(&design->parts.at[i], "width");
        least = width && (!least || width < least) ? width : least;
    }
    return least ? (unsigned)least : 1;
}

/* ---- What runs say ---- */

typedef struct search {
    const char *name;
    uint64_t count;
} search;

static void visit(void *context, const cw_stat *stat) {
    search *wanted = context;
    if (strcmp(stat->name, wanted->name) == 0 && !cw_is_kind(stat->owner->type, "predictor")) {
        wanted->count += stat->count;
    }
}

static double counter(cw_model *model, const char *name) {
    search wanted = {name, 0};
    cw_model_stats(model, visit, &wanted);
    return (double)wanted.count;
}

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

static bool probe(const cw_design *design, const char *path, double *cycles, double *mispredictions,
                  cw_error *error) {
    cw_request request = {.path = path};
    cw_input *input = cw_input_open(design, NULL, &request, error);
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, error) : NULL;
    bool good = model && cw_model_run(model);
    if (good) {
        *cycles = (double)cw_model_cycles(model);
        *mispredictions = counter(model, "mispredictions");
    }
    cw_model_free(model);
    cw_input_close(input);
    return good;
}

static bool mispredicts(const cw_design *design) {
    for (size_t i = 0; i < design->parts.count; i++) {
        const cw_type *type = design->parts.at[i].type;
        for (size_t j = 0; j < type->counter_count; j++) {
            if (strcmp(type->counters[j].name, "mispredictions") == 0) {
                return true;
            }
        }
    }
    return false;
}

bool estimate_branch_penalty(const cw_design *design, cw_arena *arena, double *penalty,
                             cw_error *error) {
    static const char *const listings[] = {"configs/probes/steady-branches.ops",
                                           "configs/probes/random-branches.ops"};
    double cycles[2] = {0};
    double wrong[2] = {0};
    for (size_t i = 0; i < 2 && mispredicts(design); i++) {
        if (!probe(design, cw_registry_path(design->registry, arena, listings[i]), &cycles[i],
                   &wrong[i], error)) {
            return cw_fail_more(error, "\nThat run measures the branch penalty; --branch-penalty "
                                       "gives it instead");
        }
    }
    *penalty = ratio(CW_MAX(cycles[1] - cycles[0], 0), wrong[1] - wrong[0]);
    return true;
}

void estimate_read(cw_model *model, estimate *into) {
    into->instructions = cw_model_instructions(model);
    double branches = counter(model, "branches");
    double loads = counter(model, "loads");
    double misses = counter(model, "misses");
    into->branch_rate = ratio(branches, (double)into->instructions);
    into->misprediction_rate = ratio(counter(model, "mispredictions"), branches);
    into->load_rate = ratio(loads, (double)into->instructions);
    into->miss_rate = ratio(misses, loads);
    into->miss_penalty = ratio(counter(model, "miss_cycles"), misses);
}

/* ---- The formula ---- */

static double branch_term(const estimate *of) {
    return of->branch_rate * of->misprediction_rate * of->branch_penalty;
}

static double load_term(const estimate *of) {
    return of->load_rate * of->miss_rate * of->miss_penalty;
}

static double cpi(const estimate *of) { return 1.0 / of->width + branch_term(of) + load_term(of); }

static json_int_t cycles(const estimate *of) {
    return (json_int_t)(cpi(of) * (double)of->instructions + 0.5);
}

void estimate_print(const estimate *of, FILE *out) {
    fprintf(out, "Instructions: %" PRIu64 "\n\n", of->instructions);
    fprintf(out, "Base      %7.3f = 1 / width %u\n", 1.0 / of->width, of->width);
    fprintf(out, "Branches  %7.3f = rate %.4f x mispredicted %.4f x penalty %.1f\n",
            branch_term(of), of->branch_rate, of->misprediction_rate, of->branch_penalty);
    fprintf(out, "Loads     %7.3f = rate %.4f x missed %.4f x penalty %.1f\n", load_term(of),
            of->load_rate, of->miss_rate, of->miss_penalty);
    fprintf(out, "CPI       %7.3f\n\nIPC:    %.3f\nCycles: %lld\n", cpi(of), 1 / cpi(of),
            (long long)cycles(of));
}

json_t *estimate_json(const estimate *of) {
    return json_pack("{s:I, s:I, s:f, s:f, s:i, s:f, s:f, s:f, s:f, s:f, s:f}", "instructions",
                     (json_int_t)of->instructions, "cycles", cycles(of), "ipc", 1 / cpi(of), "cpi",
                     cpi(of), "width", (int)of->width, "branch_rate", of->branch_rate,
                     "misprediction_rate", of->misprediction_rate, "branch_penalty",
                     of->branch_penalty, "load_rate", of->load_rate, "miss_rate", of->miss_rate,
                     "miss_penalty", of->miss_penalty);
}
