#include <corewire/json.h>
#include <corewire/report.h>

#include <math.h>

json_t *cw_json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (!value) {
        cw_arena *arena = cw_arena_new();
        char *plain = cw_strdup(arena, text);
        for (char *at = plain; *at; at++) {
            if ((unsigned char)*at > 127) {
                *at = '?';
            }
        }
        value = json_string(plain);
        cw_arena_free(arena);
    }
    return value;
}

json_t *cw_json_real(double value) { return isfinite(value) ? json_real(value) : json_null(); }

json_t *cw_json_count(uint64_t value) {
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

void cw_json_set(json_t *object, const char *key, json_t *value) {
    json_t *name = cw_json_text(key);
    json_object_set_new_nocheck(object, json_string_value(name), value);
    json_decref(name);
}

static json_t *stat_value(const cw_stat *stat) {
    if (stat->type == CW_COUNTER_REAL) {
        return cw_json_real(stat->real);
    }
    if (stat->type != CW_COUNTER_HISTOGRAM) {
        return cw_json_count(stat->count);
    }
    json_t *bins = json_array();
    for (size_t i = 0; i < stat->histogram->bins.count; i++) {
        json_array_append_new(bins, cw_json_count(stat->histogram->bins.at[i]));
    }
    return bins;
}

typedef struct collector {
    cw_arena *arena;
    json_t *stats;
    cw_words hidden;
} collector;

static void collect(void *context, const cw_stat *stat) {
    collector *self = context;
    if (cw_is_hidden(stat->owner->type, self->hidden)) {
        return;
    }
    cw_json_set(self->stats, cw_format(self->arena, "%s.%s", stat->owner->name, stat->name),
                stat_value(stat));
}

static json_t *views_json(cw_model *model, cw_words hidden) {
    json_t *views = json_object();
    size_t count = 0;
    cw_component *const *components = cw_model_components(model, &count);
    for (size_t i = 0; i < count; i++) {
        const cw_type *type = components[i]->type;
        json_t *view = type->json && !cw_is_hidden(type, hidden) ? type->json(components[i]) : NULL;
        if (view) {
            cw_json_set(views, components[i]->name, view);
        }
    }
    return views;
}

json_t *cw_model_json(cw_model *model) { return cw_model_json_without(model, (cw_words){0}); }

json_t *cw_model_json_without(cw_model *model, cw_words hidden) {
    collector all = {cw_arena_new(), json_object(), hidden};
    cw_model_stats(model, collect, &all);
    cw_arena_free(all.arena);

    json_t *result = json_object();
    size_t core_count = 0;
    const cw_core *cores = cw_model_cores(model, &core_count);
    for (size_t i = 0; i < core_count && !json_object_size(result); i++) {
        if (cores[i].stream.region) {
            json_object_set_new(result, "region", cw_json_text(cores[i].stream.region));
        }
    }
    uint64_t instructions = cw_model_instructions(model);
    uint64_t cycles = cw_model_cycles(model);
    json_object_set_new(result, "instructions", cw_json_count(instructions));
    json_object_set_new(result, "cycles", cw_json_count(cycles));
    json_object_set_new(result, "ipc",
                        json_real(cycles ? (double)instructions / (double)cycles : 0));
    json_object_set_new(result, "stats", all.stats);
    json_t *views = views_json(model, hidden);
    if (json_object_size(views)) {
        json_object_set(result, "views", views);
    }
    json_decref(views);
    return result;
}
