/* Chooses the part of a run to simulate or record: --skip and --max. */
#include "visits.h"

#include <inttypes.h>

bool selection_seek(selection *self, visit *first, const char *name, cw_error *error) {
    uint64_t passed = 0;
    while (self->source->next(self->source, first, error)) {
        if (self->skip < first->path->length) {
            return true;
        }
        self->skip -= first->path->length;
        passed += first->path->length;
    }
    if (!error->status) {
        cw_fail(error, (cw_where){name, 0},
                "it ends after %" PRIu64 " instructions, which leaves none; give a smaller --skip",
                passed);
    }
    return false;
}

typedef struct bounded {
    visit_source base;
    selection part;
} bounded;

static bool next_within(visit_source *base, visit *out, cw_error *error) {
    selection *part = &((bounded *)base)->part;
    while (part->source->next(part->source, out, error)) {
        uint64_t length = out->path->length, skipped = CW_MIN(length, part->skip);
        if (length - skipped > part->limit) {
            part->limit = 0;
            return false;
        }
        part->skip -= skipped;
        part->limit -= length - skipped;
        if (!skipped) {
            return true;
        }
    }
    return false;
}

visit_source *selection_source(selection part, cw_arena *arena) {
    return cw_copy(arena, &(bounded){{next_within}, part}, sizeof(bounded));
}
