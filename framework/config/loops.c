/* Finds a loop of zero-latency wires into immediate inputs, round which one message could travel
 * for ever. Such an input's handler is taken to be able to send on any output of its component. */
#include "config.h"

typedef enum mark { UNSEEN, ON_PATH, DONE } mark;

typedef struct search {
    const cw_design *design;
    size_t *next; /* for each part, the next of its wires to follow */
    mark *marks;
    size_t *path; /* wires */
    size_t length;
} search;

/* Blames the wire that was given last, which is the likeliest to be the mistake. */
static bool fail_loop(const search *s, const uint64_t *ranks, cw_error *error) {
    const cw_wire *wires = s->design->wires.at;
    size_t first = 0;
    while (wires[s->path[first]].from != wires[s->path[s->length - 1]].to) {
        first++;
    }
    size_t newest = s->path[first];
    for (size_t i = first; i < s->length; i++) {
        newest = ranks[s->path[i]] >= ranks[newest] ? s->path[i] : newest;
    }
    cw_fail(error, wires[newest].where, "zero-latency loop of immediate inputs: ");
    for (size_t i = first; i < s->length; i++) {
        const cw_wire *wire = &wires[s->path[i]];
        cw_fail_more(error, "%s%s.%s -> %s.%s", i > first ? ", " : "",
                     s->design->parts.at[wire->from].name, wire->output->name,
                     s->design->parts.at[wire->to].name, wire->input->name);
    }
    return cw_fail_more(error, "; give one of these wires a latency, such as +1");
}

/* Depth first; true if the path then ends in a loop. */
static bool finds_loop(search *s, size_t part) {
    const cw_wire *wires = s->design->wires.at;
    for (s->marks[part] = ON_PATH;;) {
        size_t at = s->next[part]++;
        if (at >= s->design->wires.count || wires[at].from != part) {
            s->marks[part] = DONE;
            if (!s->length) {
                return false;
            }
            part = wires[s->path[--s->length]].from;
        } else if (!wires[at].latency && !(wires[at].input->flags & CW_LATCHED) &&
                   s->marks[wires[at].to] != DONE) {
            s->path[s->length++] = at;
            part = wires[at].to;
            if (s->marks[part] == ON_PATH) {
                return true;
            }
            s->marks[part] = ON_PATH;
        }
    }
}

bool cw_loops_check(loader *load, const uint64_t *ranks) {
    const cw_design *design = load->design;
    search s = {.design = design,
                .next = CW_NEW(load->arena, size_t, design->parts.count),
                .marks = CW_NEW(load->arena, mark, design->parts.count),
                .path = CW_NEW(load->arena, size_t, design->parts.count)};
    for (size_t i = design->wires.count; i-- > 0;) {
        s.next[design->wires.at[i].from] = i;
    }
    for (size_t part = 0; part < design->parts.count; part++) {
        if (s.marks[part] == UNSEEN && finds_loop(&s, part)) {
            return fail_loop(&s, ranks, load->error);
        }
    }
    return true;
}
