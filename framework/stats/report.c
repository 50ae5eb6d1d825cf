#include <corewire/report.h>

#include <stdlib.h>
#include <string.h>

bool cw_is_hidden(const cw_type *type, cw_words hidden) {
    for (size_t i = 0; i < hidden.count; i++) {
        if (strcmp(type->name, hidden.at[i]) == 0) {
            return true;
        }
    }
    return false;
}

static int by_place(const void *left, const void *right) {
    const cw_component *a = *(cw_component *const *)left;
    const cw_component *b = *(cw_component *const *)right;
    if (a->type->place != b->type->place) {
        return a->type->place < b->type->place ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

void cw_model_report(cw_model *model, FILE *out) {
    cw_model_report_without(model, (cw_words){0}, out);
}

void cw_model_report_without(cw_model *model, cw_words hidden, FILE *out) {
    cw_model_settle(model);
    size_t count = 0;
    cw_component *const *components = cw_model_components(model, &count);
    cw_arena *arena = cw_arena_new();
    cw_component **views = CW_NEW(arena, cw_component *, count + 1);
    size_t view_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (components[i]->type->report && !cw_is_hidden(components[i]->type, hidden)) {
            views[view_count++] = components[i];
        }
    }
    qsort(views, view_count, sizeof *views, by_place);
    for (size_t i = 0; i < view_count; i++) {
        if (views[i]->core && views[i]->core->config->name[0]) {
            fprintf(out, "%s[%s]\n", i ? "\n" : "", views[i]->name);
        }
        views[i]->type->report(views[i], out);
    }
    cw_arena_free(arena);
}
