#include <corewire/counter_choice.h>

#include <fnmatch.h>
#include <string.h>

typedef struct search {
    cw_counter_choice *made;
    const cw_words *patterns;
    bool *matched;
    cw_words all;
    size_t place;
} search;

static void consider(void *context, const cw_stat *stat) {
    search *self = context;
    const cw_component *view = self->made->view;
    const cw_core *core = stat->owner->core;
    size_t place = self->place++;
    /* A peak is no sum, so it has no rate. */
    if (stat->type != CW_COUNTER_COUNT || fnmatch("*peak", stat->name, 0) == 0 ||
        (core != view->core && core->input)) {
        return;
    }
    const char *name = cw_format(view->arena, "%s.%s", stat->owner->name, stat->name);
    const char *prefix = core == view->core ? core->config->name : "";
    const char *local = *prefix ? name + strlen(prefix) + 1 : name;
    *CW_PUSH(view->arena, self->all) = local;
    bool chosen = false;
    for (size_t i = 0; i < self->patterns->count; i++) {
        bool matches = fnmatch(self->patterns->at[i], local, FNM_CASEFOLD) == 0;
        self->matched[i] |= matches;
        chosen |= matches;
    }
    if (chosen) {
        *CW_PUSH(view->arena, self->made->names) = name;
        *CW_PUSH(view->arena, self->made->places) = place;
    }
}

void cw_counter_choice_init(cw_counter_choice *self, cw_component *view, const cw_words *patterns) {
    self->view = view;
    search found = {self, patterns, CW_NEW(view->arena, bool, patterns->count)};
    cw_model_stats(view->model, consider, &found);
    for (size_t i = 0; i < patterns->count && cw_section_key(view->section, "counters"); i++) {
        if (!found.matched[i]) {
            cw_nearest nearest = {.wrong = patterns->at[i]};
            for (size_t j = 0; j < found.all.count; j++) {
                cw_nearest_offer(&nearest, found.all.at[j]);
            }
            cw_fail_unknown(view->error, cw_key_where(view, "counters"), "counter", &nearest);
            cw_abandon(view);
            return;
        }
    }
}

typedef struct reading {
    const cw_counter_choice *of;
    uint64_t *values;
    size_t place, count;
} reading;

static void take(void *context, const cw_stat *stat) {
    reading *self = context;
    if (self->count < self->of->places.count && self->of->places.at[self->count] == self->place) {
        self->values[self->count++] = stat->count;
    }
    self->place++;
}

void cw_counter_choice_read(const cw_counter_choice *self, uint64_t *values) {
    cw_model_stats(self->view->model, take, &(reading){self, values});
}
