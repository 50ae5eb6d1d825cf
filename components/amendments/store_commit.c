/* Stores of plain assembly take a unit that stands for writing to the cache, and less of it where
 * they share a line with the store before. */
#include <corewire/addresses.h>
#include <corewire/amendment.h>

typedef struct store_commit {
    cw_component base;
    const char *unit;
    unsigned same_line, other_line;

    int number; /* of that unit */
} store_commit;

static void amend(void *state, cw_desc *desc) {
    const store_commit *self = state;
    const cw_loop_access *access = cw_loop_access_of(self->base.core, desc);
    cw_use *use = access && desc->flags & CW_STORE ? cw_desc_add_use(self->base.core, desc) : NULL;
    if (use) {
        use->unit = (uint8_t)self->number;
        use->cycles = (uint16_t)(access->same_line ? self->same_line : self->other_line);
    }
}

static bool init(void *state) {
    store_commit *self = state;
    return cw_unit_named(&self->base, "unit", self->unit, &self->number);
}

static const cw_param params[] = {
    CW_TEXT(store_commit, unit, .required = true, .help = "a line of [units]"),
    CW_UINT(store_commit, same_line, .init = 1, .min = 1, .max = 255,
            .help = "its cycles for a store to the line of the one before"),
    CW_UINT(store_commit, other_line, .init = 2, .min = 1, .max = 255, .help = "and for any other"),
};

CW_TYPE(store_commit, store_commit, .kind = "amendment", CW_PARAMS(params), .init = init,
        .amend = amend, .help = "store bandwidth by cache line, in assembly");
