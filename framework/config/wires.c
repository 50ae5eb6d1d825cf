/* Turns the [wires] of every layer into the design's wires. */
#include "config.h"

#include <stdlib.h>

/* Within a layer the steps go in this order, whatever the order of its lines. */
typedef enum step { CLEAR, ADD_WILD, REMOVE, ADD, STEPS } step;

typedef struct edit {
    uint64_t rank; /* the layer, then the step */
    size_t order;
    ends from, to;
    unsigned latency;
    cw_where where;
} edit;

typedef struct wire {
    cw_wire made;
    uint64_t rank;
    bool live;
} wire;

typedef struct port_state {
    wire *source; /* the last wire into an input */
    size_t wires;
    bool named;    /* by [wires], so that a tap does not wire itself */
    cw_where lost; /* where it last lost a wire */
} port_state;

typedef struct wiring {
    loader *load;
    const cw_part *parts;
    CW_LIST(const edit *) edits;
    CW_LIST(wire *) wires;
    cw_map pairs;
    port_state **ports; /* by part and port */
} wiring;

static port_state *state_of(const wiring *w, end at) {
    return &w->ports[at.part][at.port - w->parts[at.part].type->ports];
}

/* ---- Reading ---- */

static bool read_target(wiring *w, const scope *within, const cw_key *key, char *text,
                        edit change) {
    step action = cw_same(text, "none") ? CLEAR : text[0] == '-' ? REMOVE : ADD;
    char *latency = text;
    text = cw_trim(strsep(&latency, "+") + (action == REMOVE));
    uint64_t cycles = 0;
    if (latency && (!cw_parse_uint(cw_trim(latency), &cycles) || cycles > CW_UINT_LIMIT)) {
        return cw_fail(w->load->error, key->where,
                       "the latency '+%s' is out of range; give whole cycles from 0 to %u", latency,
                       CW_UINT_LIMIT);
    }
    if (action != CLEAR && !cw_ends_find(w->load, within, key, text, true, &change.to)) {
        return false;
    }
    if (action == ADD && (change.from.wild || change.to.wild)) {
        action = ADD_WILD;
    }
    change.rank = (uint64_t)key->layer * STEPS + action;
    change.order = w->edits.count;
    change.latency = (unsigned)cycles;
    *CW_PUSH(w->load->arena, w->edits) = cw_copy(w->load->arena, &change, sizeof change);
    return true;
}

static bool read_key(wiring *w, const scope *within, cw_key key, unsigned number) {
    key.layer = number;
    edit change = {.where = key.where};
    cw_words targets = cw_split(w->load->arena, key.value, ",");
    if (!targets.count) {
        return cw_fail(w->load->error, key.where, "'%s' leads nowhere; give inputs, or none",
                       key.name);
    }
    bool good = cw_ends_find(w->load, within, &key, key.name, false, &change.from);
    for (size_t i = 0; good && i < targets.count; i++) {
        good = read_target(w, within, &key, cw_strdup(w->load->arena, targets.at[i]), change);
    }
    return good;
}

static bool read_scope(wiring *w, const scope *within) {
    for (size_t i = 0; i < within->layers.count; i++) {
        const layer *given = &within->layers.at[i];
        const cw_section *section = cw_ini_section(&given->ini, "wires");
        for (size_t k = 0; section && k < section->keys.count; k++) {
            if (!read_key(w, within, section->keys.at[k], given->number)) {
                return false;
            }
        }
    }
    return true;
}

static int compare_edits(const void *left, const void *right) {
    const edit *a = *(const edit *const *)left;
    const edit *b = *(const edit *const *)right;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return a->order < b->order ? -1 : a->order > b->order;
}

/* ---- Editing ---- */

static wire **wire_between(wiring *w, end from, end to) {
    const port_state *pair[] = {state_of(w, from), state_of(w, to)};
    return (wire **)cw_map_put(w->load->arena, &w->pairs, pair, sizeof pair);
}

static void cut(const wiring *w, wire *old, cw_where where) {
    if (!old || !old->live) {
        return;
    }
    old->live = false;
    port_state *from = state_of(w, (end){old->made.from, old->made.output});
    port_state *to = state_of(w, (end){old->made.to, old->made.input});
    from->wires--;
    to->wires--;
    from->lost = to->lost = where;
}

static bool join(wiring *w, const edit *change, end from, end to) {
    cw_error *error = w->load->error;
    wire **known = wire_between(w, from, to);
    port_state *input = state_of(w, to);
    wire *rival = to.port->flags & CW_MANY ? *known : input->source;
    if (rival && rival->live && rival->rank == change->rank &&
        (rival != *known || rival->made.latency != change->latency)) {
        return cw_fail(error, change->where, "%s.%s is already wired from %s.%s on line %u; %s",
                       w->parts[to.part].name, to.port->name, w->parts[rival->made.from].name,
                       rival->made.output->name, rival->made.where.line,
                       rival == *known ? "give the wire one latency" : "it takes only one wire");
    }
    if (w->wires.count == MAX_WIRES) {
        return cw_fail(error, change->where, "a design may have at most %d wires", MAX_WIRES);
    }
    cut(w, rival, change->where);
    if (!*known) {
        *known = *CW_PUSH(w->load->arena, w->wires) = CW_NEW(w->load->arena, wire, 1);
    }
    **known = (wire){{from.part, to.part, from.port, to.port, change->latency, change->where},
                     change->rank,
                     true};
    input->source = *known;
    input->wires++;
    state_of(w, from)->wires++;
    return true;
}

static bool same_message(const cw_port *a, const cw_port *b) {
    return a->type == b->type || strcmp(a->type->name, b->type->name) == 0;
}

static bool edit_pair(wiring *w, const edit *change, end from, end to) {
    if (change->rank % STEPS != REMOVE) {
        /* A port of another kind may share the name that a '*' asks for. */
        return ((change->from.star || change->to.star) && !same_message(from.port, to.port)) ||
               join(w, change, from, to);
    }
    wire *old = *wire_between(w, from, to);
    if (!old && !change->from.wild && !change->to.wild && (to.port->flags & CW_TAP) != CW_TAP) {
        return cw_fail(w->load->error, change->where,
                       "there is no wire from %s.%s to %s.%s to remove; see `corewire graph`",
                       w->parts[from.part].name, from.port->name, w->parts[to.part].name,
                       to.port->name);
    }
    cut(w, old, change->where);
    return true;
}

static void clear(const wiring *w, end from, cw_where where) {
    for (size_t i = 0; i < w->wires.count && state_of(w, from)->wires; i++) {
        wire *old = w->wires.at[i];
        if (old->made.from == from.part && old->made.output == from.port) {
            cut(w, old, where);
        }
    }
}

static bool apply(wiring *w, const edit *change) {
    for (size_t t = 0; t < change->to.list.count; t++) {
        port_state *input = state_of(w, change->to.list.at[t]);
        input->named |= !change->to.wild;
        input->lost = change->from.removal.file ? change->from.removal : input->lost;
    }
    for (size_t f = 0; f < change->from.list.count; f++) {
        end from = change->from.list.at[f];
        if (change->to.removal.file) {
            state_of(w, from)->lost = change->to.removal;
        }
        if (change->rank % STEPS == CLEAR) {
            clear(w, from, change->where);
        }
        for (size_t t = 0; t < change->to.list.count; t++) {
            if (!edit_pair(w, change, from, change->to.list.at[t])) {
                return false;
            }
        }
    }
    return true;
}

static bool wire_tap(wiring *w, end tap) {
    const cw_part *view = &w->parts[tap.part];
    const scope *within = w->load->scopes.at[view->core];
    edit change = {.where = view->section->where};
    for (size_t i = 0; i < within->entries.count; i++) {
        end from = {.part = within->entries.at[i]->part};
        if (from.part == SIZE_MAX || from.part == tap.part) {
            continue;
        }
        from.port = cw_port_find(w->parts[from.part].type, tap.port->name, false);
        if (from.port && same_message(from.port, tap.port) && !*wire_between(w, from, tap) &&
            !join(w, &change, from, tap)) {
            return false;
        }
    }
    return true;
}

/* ---- Checking ---- */

static bool check_wire(const wiring *w, const cw_wire *made) {
    const char *from = w->parts[made->from].name;
    const char *to = w->parts[made->to].name;
    if (!same_message(made->output, made->input)) {
        return cw_fail(w->load->error, made->where,
                       "a wire of the wrong type: %s.%s sends '%s' messages, and %s.%s takes '%s'; "
                       "`corewire describe %s` lists its ports",
                       from, made->output->name, made->output->type->name, to, made->input->name,
                       made->input->type->name, w->parts[made->to].type->name);
    }
    if (made->latency && (made->output->flags | made->input->flags) & CW_AT_ONCE) {
        return cw_fail(w->load->error, made->where,
                       "the wire from %s.%s to %s.%s cannot have latency; remove the +%u", from,
                       made->output->name, to, made->input->name, made->latency);
    }
    return true;
}

static bool wire_taps(wiring *w, end at) {
    return (at.port->flags & CW_TAP) != CW_TAP || !at.port->handler || state_of(w, at)->named ||
           wire_tap(w, at);
}

/* The part of a sub-model that has this one's name, or NULL. */
static const cw_part *inner_namesake(const wiring *w, const cw_part *part) {
    for (size_t i = 0; !part->core && i < w->load->design->parts.count; i++) {
        if (w->parts[i].core && cw_same(w->parts[i].section->name, part->name)) {
            return &w->parts[i];
        }
    }
    return NULL;
}

static bool check_wired(wiring *w, end at) {
    const port_state *state = state_of(w, at);
    const cw_part *part = &w->parts[at.part];
    if (state->wires || at.port->flags & CW_OPTIONAL) {
        return true;
    }
    bool input = at.port->handler != NULL;
    cw_fail(w->load->error, state->lost.file ? state->lost : part->section->where,
            "missing wire: the %s %s.%s (%s) has none; ", input ? "input" : "output", part->name,
            at.port->name, at.port->help ? at.port->help : at.port->type->name);
    const cw_part *meant = state->lost.file ? NULL : inner_namesake(w, part);
    if (meant) {
        return cw_fail_more(w->load->error,
                            "[%s] is a new component: did you mean '%s', or '*.%s' for every "
                            "sub-model?",
                            part->name, meant->name, part->name);
    }
    return cw_fail_more(w->load->error,
                        input ? "add SECTION.PORT = %s.%s to [wires]"
                              : "add %s.%s = SECTION.PORT to [wires]",
                        part->name, at.port->name);
}

static bool each_port(wiring *w, bool (*visit)(wiring *w, end at)) {
    for (size_t part = 0; part < w->load->design->parts.count; part++) {
        const cw_type *type = w->parts[part].type;
        for (size_t i = 0; i < type->port_count; i++) {
            if (!visit(w, (end){part, &type->ports[i]})) {
                return false;
            }
        }
    }
    return true;
}

static int compare_wires(const void *left, const void *right) {
    const cw_wire *a = &(*(wire *const *)left)->made;
    const cw_wire *b = &(*(wire *const *)right)->made;
    if (a->from != b->from) {
        return a->from < b->from ? -1 : 1;
    }
    if (a->output != b->output) {
        return a->output < b->output ? -1 : 1;
    }
    if (a->to != b->to) {
        return a->to < b->to ? -1 : 1;
    }
    return a->input < b->input ? -1 : a->input > b->input;
}

static bool finish(wiring *w) {
    cw_design *design = w->load->design;
    uint64_t *ranks = CW_NEW(design->arena, uint64_t, w->wires.count);
    design->wires.at = CW_NEW(design->arena, cw_wire, w->wires.count);
    design->wires.room = w->wires.count;
    if (w->wires.count) {
        qsort(w->wires.at, w->wires.count, sizeof(wire *), compare_wires);
    }
    for (size_t i = 0; i < w->wires.count; i++) {
        const wire *next = w->wires.at[i];
        if (!next->live) {
            continue;
        }
        if (!check_wire(w, &next->made)) {
            return false;
        }
        ranks[design->wires.count] = next->rank;
        design->wires.at[design->wires.count++] = next->made;
    }
    return each_port(w, check_wired) && cw_loops_check(w->load, ranks);
}

bool cw_wires_make(loader *load) {
    const cw_design *design = load->design;
    wiring w = {.load = load, .parts = design->parts.at};
    w.ports = CW_NEW(load->arena, port_state *, design->parts.count);
    for (size_t i = 0; i < design->parts.count; i++) {
        w.ports[i] = CW_NEW(load->arena, port_state, w.parts[i].type->port_count);
    }
    for (size_t i = 0; i < load->scopes.count; i++) {
        if (!read_scope(&w, load->scopes.at[i])) {
            return false;
        }
    }
    if (w.edits.count) {
        qsort(w.edits.at, w.edits.count, sizeof(edit *), compare_edits);
    }
    for (size_t i = 0; i < w.edits.count; i++) {
        if (!apply(&w, w.edits.at[i])) {
            return false;
        }
    }
    return each_port(&w, wire_taps) && finish(&w);
}
