/* What each ordering rule and fence has cost one core. */
#include <corewire/core.h>
#include <corewire/memory.h>

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct cost {
    const char *rule;
    uint64_t waits, replays, waited, lost;
} cost;

typedef struct ordering_view {
    cw_component base;
    CW_LIST(cost) costs;
} ordering_view;

static void on_ordered(void *state, cw_msg msg) {
    ordering_view *self = state;
    const cw_ordered *ordered = msg.data;
    size_t at = 0;
    while (at < self->costs.count && self->costs.at[at].rule != ordered->rule) {
        at++;
    }
    cost *sum =
        at < self->costs.count ? &self->costs.at[at] : CW_PUSH(self->base.arena, self->costs);
    sum->rule = ordered->rule;
    sum->waits += !ordered->replay && ordered->waited;
    sum->replays += ordered->replay;
    sum->waited += ordered->waited;
    sum->lost += ordered->lost;
}

static void clear(void *state) { ((ordering_view *)state)->costs.count = 0; }

static int costliest_first(const void *left, const void *right) {
    const cost *a = left;
    const cost *b = right;
    return a->lost != b->lost ? (a->lost < b->lost ? 1 : -1) : strcmp(a->rule, b->rule);
}

static void sort(ordering_view *self) {
    if (self->costs.count) {
        qsort(self->costs.at, self->costs.count, sizeof(cost), costliest_first);
    }
}

static void report(void *state, FILE *out) {
    ordering_view *self = state;
    sort(self);
    fputs("\nOrdering:\n", out);
    if (!self->costs.count) {
        fputs("No access waited for a rule or was replayed.\n", out);
        return;
    }
    fprintf(out, "%12s %14s %12s %10s  %s\n", "Cycles lost", "Cycles waited", "Waits", "Replays",
            "Rule");
    for (size_t i = 0; i < self->costs.count; i++) {
        const cost *sum = &self->costs.at[i];
        fprintf(out, "%12" PRIu64 " %14" PRIu64 " %12" PRIu64 " %10" PRIu64 "  %s\n", sum->lost,
                sum->waited, sum->waits, sum->replays, sum->rule);
    }
}

static json_t *json(void *state) {
    ordering_view *self = state;
    json_t *rules = json_array();
    sort(self);
    for (size_t i = 0; i < self->costs.count; i++) {
        const cost *sum = &self->costs.at[i];
        json_array_append_new(
            rules, json_pack("{s:s?, s:I, s:I, s:I, s:I}", "rule", sum->rule, "cycles_lost",
                             (json_int_t)sum->lost, "cycles_waited", (json_int_t)sum->waited,
                             "waits", (json_int_t)sum->waits, "replays", (json_int_t)sum->replays));
    }
    return rules;
}

static const cw_port ports[] = {
    CW_IN(ordered, cw_ordered_msg, on_ordered, .flags = CW_TAP, .help = "each wait and replay"),
};

CW_TYPE(ordering, ordering_view, .kind = "view", CW_PORTS(ports), .clear = clear, .report = report,
        .json = json, .help = "the cycles lost and the replays under each ordering rule and fence");
