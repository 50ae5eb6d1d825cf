/* --function: keeps the visits from each entry of a function to its return. */
#include "visits.h"

enum { ROLE_KNOWN = 1, ROLE_ENTERS = 2, ROLE_CALLS = 4, ROLE_RETURNS = 8, ROLE_OWES_SLOT = 16 };
/* Calls that never return, as with longjmp, pile up; past this many the oldest are forgotten. */
enum { FRAMES = 1 << 16 };

typedef struct filter {
    visit_source base;
    visit_source *from;
    const char *function;
    const guest *guest;
    const symbol_table *symbols;
    bool inside, entered;
    uint64_t slot;               /* a delay slot that is still to come after the return */
    uint64_t depth, entry_depth; /* of calls */
    uint64_t return_addresses[FRAMES];
} filter;

/* A compiler's copies, such as NAME.constprop.0, are the same function. */
static bool is_named(const symbol *candidate, const char *name) {
    size_t length = strlen(name);
    for (const char *at = candidate->aliases; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strncmp(at, name, length) == 0 && strchr(" .@", at[length])) {
            return true;
        }
    }
    return false;
}

static uint8_t role_of(const filter *self, const code_path *of) {
    const symbol *start = symbol_at(self->symbols, of->pc);
    unsigned last = path_traits(self->guest, of, of->length - 1);
    unsigned before = of->length > 1 ? path_traits(self->guest, of, of->length - 2) : 0;
    unsigned traits = before & TRAIT_DELAYED ? before : last;
    return (uint8_t)(ROLE_KNOWN |
                     (start && start->base == of->pc && is_named(start, self->function)
                          ? ROLE_ENTERS
                          : 0) |
                     (traits & TRAIT_CALL ? ROLE_CALLS : 0) |
                     (traits & TRAIT_RETURN ? ROLE_RETURNS : 0) |
                     (last & TRAIT_DELAYED ? ROLE_OWES_SLOT : 0));
}

/* Unwinds to the call that `to` returns from. A return that matches none, such as a signal
 * handler's, changes nothing. SPARC skips a word after a call that returns a structure. */
static void unwind(filter *self, uint64_t to) {
    uint64_t slack = self->guest->delay_slots ? 4 : 0;
    for (uint64_t depth = self->depth; depth && self->depth - depth < FRAMES; depth--) {
        if (to - self->return_addresses[(depth - 1) % FRAMES] <= slack) {
            self->depth = depth - 1;
            return;
        }
    }
}

static bool keeps(filter *self, const visit *seen) {
    code_path *of = seen->path;
    of->role = of->role ? of->role : role_of(self, of);
    if (!self->inside && of->role & ROLE_ENTERS) {
        self->inside = self->entered = true;
        self->entry_depth = self->depth;
    }
    bool kept = self->inside || self->slot == of->pc;
    uint64_t slot_size = of->role & ROLE_OWES_SLOT ? 4 : 0;
    self->slot = 0;
    if (of->role & ROLE_CALLS) {
        self->return_addresses[self->depth++ % FRAMES] = of->end + slot_size;
    } else if (of->role & ROLE_RETURNS) {
        /* With no call on record, as at the start of a recording, any return leaves. */
        bool outermost = !self->depth;
        unwind(self, seen->next);
        if (self->inside && (outermost || self->depth < self->entry_depth)) {
            self->inside = false;
            self->slot = slot_size ? of->end : 0;
        }
    }
    return kept;
}

static void explain_absence(const filter *self, cw_error *error) {
    cw_nearest nearest = {.wrong = self->function};
    for (size_t i = 0; i < self->symbols->sorted.count; i++) {
        const char *name = self->symbols->sorted.at[i]->name;
        if (*name != '[' && strcmp(name, self->function) != 0) {
            cw_nearest_offer(&nearest, name);
        }
    }
    cw_fail(error, (cw_where){"--function", 0}, "no function called '%s' was entered; ",
            self->function);
    const char *guess = cw_nearest_guess(&nearest);
    if (guess) {
        cw_fail_more(error, "did you mean '%s'? Otherwise ", guess);
    }
    cw_fail_more(error, "check that it is not inlined, and that the program is not stripped");
}

static bool next_inside(visit_source *base, visit *out, cw_error *error) {
    filter *self = (filter *)base;
    while (self->from->next(self->from, out, error)) {
        if (keeps(self, out)) {
            return true;
        }
    }
    if (!error->status && !self->entered) {
        explain_absence(self, error);
    }
    return false;
}

visit_source *function_filter(visit_source *from, const char *function, const guest *of,
                              const symbol_table *symbols, cw_arena *arena) {
    filter *self = CW_NEW(arena, filter, 1);
    self->base.next = next_inside;
    self->from = from;
    self->function = function;
    self->guest = of;
    self->symbols = symbols;
    return &self->base;
}
