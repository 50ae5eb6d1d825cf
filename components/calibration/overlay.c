/* Writes what was fitted as a core file. */
#include "suite.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Splits SECTION.KEY=VALUE. Only the keys of [wires] have dots in them. */
static void write_key(const char *set, cw_arena *arena, const char *comment, cw_map *written,
                      FILE *out) {
    const char *equals = set + strcspn(set, "=");
    const char *dot = strncasecmp(set, "wires.", strlen("wires.")) == 0
                          ? strchr(set, '.')
                          : memrchr(set, '.', (size_t)(equals - set));
    void **seen = cw_map_put(arena, written, cw_lower(arena, set), (size_t)(equals - set));
    if (*seen) {
        return;
    }
    *seen = arena;
    const char *line = cw_format(arena, "%.*s = %s", (int)(equals - dot - 1), dot + 1, equals + 1);
    fprintf(out, "\n[%.*s]\n%-31s ; %s\n", (int)(dot - set), set, line, comment);
}

static const char *from_anywhere(cw_arena *arena, const char *core) {
    char *whole = realpath(core, NULL);
    const char *name = cw_strdup(arena, whole ? whole : core);
    free(whole);
    return name;
}

void suite_write_overlay(const suite *self, size_t given, fitted_keys keys, FILE *out) {
    cw_arena *arena = self->arena;
    const cw_overrides *overrides = &self->overrides;
    const char *includes = from_anywhere(arena, self->core);
    cw_words sets = {0};
    for (size_t i = 0; i < given; i++) {
        const char *set = overrides->sets.at[i];
        if (strncasecmp(set, "core.include=", strlen("core.include=")) == 0) {
            includes =
                cw_format(arena, "%s, %s", includes, from_anywhere(arena, strchr(set, '=') + 1));
        } else {
            *CW_PUSH(arena, sets) = set;
        }
    }
    fprintf(out,
            "; Fitted by `corewire calibrate`. Each comment names the microbenchmark behind the "
            "value.\n\n[core]\ninclude = \"%s\"\n",
            includes);
    if (overrides->triple) {
        fprintf(out, "triple = %s\n", overrides->triple);
    }
    if (overrides->mattr) {
        fprintf(out, "mattr = %s\n", overrides->mattr);
    }
    cw_map written = {0};
    for (size_t i = 0; i < keys.count; i++) {
        const fitted *key = &keys.at[i];
        const char *name = key->by->gap ? "window_*" : key->by->name;
        write_key(key->set, arena,
                  key->only_a_bound ? cw_format(arena, "%s, which only bounds it", name) : name,
                  &written, out);
    }
    for (size_t i = sets.count; i--;) { /* the last to be given counts */
        write_key(sets.at[i], arena, "from --set", &written, out);
    }
}
