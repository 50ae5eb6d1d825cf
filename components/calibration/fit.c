/* Fits one parameter at a time, by simulating its microbenchmarks on other values. A figure only
 * rises or only falls with its parameter, so bisection finds the values that fit best. */
#include "suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INSTANCES = 12, MOST_CYCLES = 128, ROUNDS = 3 };

#define SAME 0.004 /* errors closer than this cannot tell two values apart */
#define CLOSE 0.12 /* a value whose error is larger explains nothing */

/* A parameter: --set takes the text before its value, the value, and the text after. */
typedef struct knob {
    const char *before, *after;
    unsigned low, high;
    const char *needs; /* if not NULL, a setting that adds the key's component */
} knob;

typedef CW_LIST(knob) knob_list;

typedef struct search {
    suite *suite;
    size_t first, end; /* the microbenchmarks that show it */
    knob knob;
    double *errors; /* by value; 0 until tried */
} search;

static const char *setting(const search *self, unsigned value) {
    return cw_format(self->suite->arena, "%s%u%s", self->knob.before, value,
                     self->knob.after ? self->knob.after : "");
}

/* A window that hides the whole chain shows only how fast square roots are, as the smallest does.
 */
static bool usable(const search *self, size_t at) {
    const figure *reference = self->suite->reference;
    bool hidden = probes[at].gap && reference[self->first].known &&
                  reference[at].cycles < reference[self->first].cycles * (1 + CLOSE);
    return reference[at].known && !reference[at].unsteady && !hidden;
}

static cw_design *load_with(const suite *self, const char *needs, const char *set) {
    cw_overrides overrides = self->overrides;
    overrides.sets.room = overrides.sets.count; /* so that a push copies the list */
    if (set && needs) {
        *CW_PUSH(self->arena, overrides.sets) = needs;
    }
    if (set) {
        *CW_PUSH(self->arena, overrides.sets) = set;
    }
    cw_error ignored;
    return cw_design_load(self->registry, self->core, &overrides, &ignored);
}

/* The mean relative error with one more setting, or none; NAN if the core refuses it. */
static double error_with(const search *self, const char *set) {
    const suite *all = self->suite;
    cw_design *design = load_with(all, self->knob.needs, set);
    double sum = design ? 0 : NAN;
    unsigned count = 0;
    for (size_t i = self->first; design && i < self->end; i++) {
        if (usable(self, i)) {
            figure model = suite_simulate(all, design, &probes[i]);
            sum += model.known ? model.cycles / all->reference[i].cycles - 1 : NAN;
            count++;
        }
    }
    cw_design_free(design);
    return count ? sum / count : NAN;
}

static double error_at(const search *self, unsigned value) {
    if (self->errors[value] == 0) {
        self->errors[value] = error_with(self, setting(self, value));
    }
    return self->errors[value];
}

/* The first value whose error, times `sign`, is at least `level`; past the last if there is none.
 */
static unsigned first_reaching(const search *self, double sign, double level) {
    unsigned low = self->knob.low;
    unsigned end = self->knob.high + 1;
    while (low < end) {
        unsigned middle = (low + end) / 2;
        if (sign * error_at(self, middle) >= level) {
            end = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Sizes are round numbers more often than not. */
static unsigned roundest(unsigned first, unsigned last) {
    return first == last
               ? first
               : last >> cw_highest_bit((first - 1) ^ last) << cw_highest_bit((first - 1) ^ last);
}

static bool identify(search *self, double present, fitted *result) {
    const knob *range = &self->knob;
    self->errors = CW_NEW(self->suite->arena, double, range->high + 1);
    double rise = error_at(self, range->high) - error_at(self, range->low);
    if (!(fabs(rise) > SAME)) {
        return false;
    }
    double sign = rise > 0 ? 1 : -1;
    unsigned best = CW_MIN(first_reaching(self, sign, 0), range->high);
    best -= best > range->low && fabs(error_at(self, best - 1)) < fabs(error_at(self, best));
    double error = error_at(self, best);
    if (!(fabs(error) <= CLOSE) || fabs(error) > fabs(present) + SAME) {
        return false;
    }
    double same = SAME / (double)(self->end - self->first);
    unsigned first = first_reaching(self, sign, sign * error - same);
    unsigned last = first_reaching(self, sign, sign * error + same) - 1;
    /* Where something else sets the limit, all values from some point on are alike. */
    result->only_a_bound = first < last && (first == range->low || last == range->high);
    if (result->only_a_bound) {
        best = last == range->high ? first : last;
    } else if (first < last && probes[self->first].gap) {
        best = roundest(first, last);
    }
    result->set = setting(self, best);
    return !result->only_a_bound || fabs(present) > fabs(error) + SAME;
}

/* ---- The parameters that may lie behind a figure ---- */

/* A group grows by the member that the fewest other groups would gain too. */
static const cw_unit *least_shared(const cw_core *core, const cw_unit *unit) {
    const cw_unit *best = unit;
    size_t fewest = SIZE_MAX;
    CW_EACH_BIT (member, unit->members) {
        size_t groups = 0;
        for (size_t i = 0; i < core->unit_count; i++) {
            groups += core->units[i].members >> member & 1;
        }
        best = groups <= fewest ? &core->units[member] : best;
        fewest = CW_MIN(fewest, groups);
    }
    return best;
}

static double pressure(const cw_core *core, const cw_use *use) {
    return (double)use->cycles / cw_count_bits(core->units[use->unit].instances);
}

static void add_unit_knobs(knob_list *knobs, cw_arena *arena, const cw_core *core,
                           const cw_desc *desc, cw_words sections) {
    const cw_use *busiest = desc->uses;
    for (const cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        busiest = pressure(core, use) > pressure(core, busiest) ? use : busiest;
    }
    const char *others = "";
    for (const cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        others = use == busiest ? others
                                : cw_format(arena, "%s, %s*%u@%u", others,
                                            core->units[use->unit].name, use->cycles, use->start);
    }
    const cw_unit *unit = &core->units[busiest->unit];
    knob count = {cw_format(arena, "units.%s=", least_shared(core, unit)->name), NULL, 1,
                  MOST_INSTANCES};
    if (busiest->cycles == 1) {
        *CW_PUSH(arena, *knobs) = count;
    }
    for (size_t i = 0; i < sections.count; i++) {
        *CW_PUSH(arena, *knobs) = (knob){
            cw_format(arena, "%s.uses=%s*", sections.at[i], unit->name), others, 1, MOST_CYCLES};
    }
}

static void add_instruction_knobs(knob_list *knobs, cw_arena *arena, const cw_core *core,
                                  const probe *which) {
    const cw_desc *desc = core->stream.block[core->stream.length - 1];
    cw_words sections = {0};
    if (!core->config->timing) {
        *CW_PUSH(arena, sections) = cw_format(arena, "kind %s", desc->kind);
    }
    *CW_PUSH(arena, sections) = cw_format(arena, "op %s", desc->opcode);
    for (size_t i = 0; which->shows == SHOWS_LATENCY && i < sections.count; i++) {
        *CW_PUSH(arena, *knobs) =
            (knob){cw_format(arena, "%s.latency=", sections.at[i]), NULL, 1, which->high};
    }
    if (which->shows == SHOWS_UNITS && desc->use_count) {
        add_unit_knobs(knobs, arena, core, desc, sections);
    }
}

static knob_list find_knobs(const suite *self, const probe *which) {
    knob_list knobs = {0};
    if (which->shows == SHOWS_KEY) {
        if (which->key) {
            *CW_PUSH(self->arena, knobs) = (knob){which->key, NULL, which->low, which->high};
        }
        if (which->key && strstr(which->key, "load_forwarding.")) {
            *CW_PUSH(self->arena, knobs) = (knob){which->key, NULL, which->low, which->high,
                                                  "load_forwarding.type=load_forwarding"};
        }
        return knobs;
    }
    cw_error ignored;
    cw_design *design = load_with(self, NULL, NULL);
    cw_input *input = design ? suite_input(self, design, which, &ignored) : NULL;
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, &ignored) : NULL;
    if (model) {
        size_t cores = 0;
        add_instruction_knobs(&knobs, self->arena, cw_model_cores(model, &cores), which);
    }
    cw_model_free(model);
    cw_input_close(input);
    cw_design_free(design);
    return knobs;
}

/* ---- All of them ---- */

static fitted *find_key(fitted_keys *keys, const char *set) {
    size_t length = strcspn(set, "=") + 1;
    for (size_t i = 0; i < keys->count; i++) {
        if (strncmp(keys->at[i].set, set, length) == 0) {
            return &keys->at[i];
        }
    }
    return NULL;
}

/* Whether the model's figure changed. A key belongs to the first microbenchmark that fixes it. */
static bool fit_one(search *self, fitted_keys *keys, bool again) {
    suite *all = self->suite;
    const probe *which = &probes[self->first];
    double present = error_with(self, NULL);
    bool skip = isnan(present) || (again && fabs(present) <= SAME);
    knob_list knobs = skip ? (knob_list){0} : find_knobs(all, which);
    for (size_t i = 0; i < knobs.count; i++) {
        self->knob = knobs.at[i];
        fitted *earlier = find_key(keys, self->knob.before);
        fitted found = {.by = which};
        if (earlier && earlier->by != which && fabs(present) <= CLOSE) {
            return false;
        }
        if ((!earlier || earlier->by == which) && identify(self, present, &found)) {
            *(earlier ? earlier : CW_PUSH(all->arena, *keys)) = found;
            if (self->knob.needs) {
                *CW_PUSH(all->arena, all->overrides.sets) = self->knob.needs;
            }
            *CW_PUSH(all->arena, all->overrides.sets) = found.set;
            return fabs(error_with(self, NULL) - present) > SAME;
        }
        if (fabs(present) <= SAME) {
            return false; /* nothing to mend, and the other knobs are further-fetched */
        }
    }
    return false;
}

fitted_keys suite_fit(suite *self) {
    fitted_keys keys = {0};
    bool changed = true;
    for (size_t round = 0; changed && round < ROUNDS; round++) {
        changed = false;
        for (search next = {self}; next.end < probe_count;) {
            next.first = next.end++;
            while (next.end < probe_count && probes[next.first].gap && probes[next.end].gap) {
                next.end++;
            }
            changed |= probes[next.first].patterns[self->isa] && fit_one(&next, &keys, round > 0);
        }
    }
    return keys;
}
