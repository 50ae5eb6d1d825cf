/* Misses, mispredictions and replays for each thousand instructions. */
#include <corewire/counter_choice.h>

#include <corewire/json.h>

#include <inttypes.h>

typedef struct mpki {
    cw_component base;
    cw_words counters;
    cw_counter_choice chosen;
    uint64_t *values;
} mpki;

static void start(void *state) {
    mpki *self = state;
    cw_counter_choice_init(&self->chosen, &self->base, &self->counters);
    self->values = CW_NEW(self->base.arena, uint64_t, self->chosen.names.count);
}

static double rate(const mpki *self, size_t at) {
    return 1000 * (double)self->values[at] /
           (double)CW_MAX(cw_core_instructions(self->base.core), 1);
}

static void report(void *state, FILE *out) {
    mpki *self = state;
    cw_counter_choice_read(&self->chosen, self->values);
    fprintf(out, "\nEvents for each thousand instructions:\n%-32s %14s %10s\n", "", "Count",
            "MPKI");
    for (size_t i = 0; i < self->chosen.names.count; i++) {
        fprintf(out, "%-32s %14" PRIu64 " %10.3f\n", self->chosen.names.at[i], self->values[i],
                rate(self, i));
    }
    if (!self->chosen.names.count) {
        fputs("(this core has no caches and no predictor)\n", out);
    }
}

static json_t *json(void *state) {
    mpki *self = state;
    cw_counter_choice_read(&self->chosen, self->values);
    json_t *events = json_array();
    for (size_t i = 0; i < self->chosen.names.count; i++) {
        json_array_append_new(
            events, json_pack("{so so so}", "name", cw_json_text(self->chosen.names.at[i]), "count",
                              cw_json_count(self->values[i]), "mpki", cw_json_real(rate(self, i))));
    }
    return json_pack("{so}", "events", events);
}

static const cw_param params[] = {
    CW_WORDS(mpki, counters, .text = "*.misses, *.mispredictions, *.misfetches, *.alias_replays",
             .help = "patterns of SECTION.COUNTER"),
};

CW_TYPE(mpki, mpki, .kind = "view",
        .help = "misses and mispredictions for each thousand instructions", CW_PARAMS(params),
        .start = start, .report = report, .json = json);
