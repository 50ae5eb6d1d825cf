#include <corewire/schedule_report.h>

#include <jansson.h>
#include <string.h>

enum { PRINTED_STATES = 64 };

typedef CW_LIST(uint64_t) state_list;

/* From this latency on, every start finds the pipeline empty. */
static unsigned drained(const cw_table *table) { return cw_highest_bit(table->collisions) + 1; }

/* The latencies on a state's edges, as bits from latency 1. */
static uint64_t edges_of(const cw_table *table, uint64_t state) {
    return ~(state >> 1) & UINT64_MAX >> (64 - drained(table));
}

/* Latency 1 is on the left. */
static char *vector_text(const cw_table *table, uint64_t state, cw_arena *arena) {
    char *text = CW_NEW(arena, char, drained(table));
    for (unsigned latency = 1; latency < drained(table); latency++) {
        text[latency - 1] = state >> latency & 1 ? '1' : '0';
    }
    return text;
}

static char *target_text(const cw_table *table, uint64_t state, uint64_t edge, cw_arena *arena) {
    return vector_text(table, cw_table_next(table, state, (unsigned)edge + 1), arena);
}

/* Empty if there are more than `most`. */
static state_list list_states(const cw_table *table, size_t most, cw_arena *arena) {
    state_list states = {0};
    cw_map seen = {0};
    *CW_PUSH(arena, states) = table->collisions;
    for (size_t i = 0; i < states.count && states.count <= most; i++) {
        CW_EACH_BIT (edge, edges_of(table, states.at[i])) {
            uint64_t next = cw_table_next(table, states.at[i], (unsigned)edge + 1);
            void **place = cw_map_put(arena, &seen, &next, sizeof next);
            if (!*place && next != table->collisions) {
                *CW_PUSH(arena, states) = next;
            }
            *place = arena;
        }
    }
    return states.count <= most ? states : (state_list){0};
}

static bool needs_delays(const cw_table *table, const cw_table_schedules *found) {
    return found->best.period > found->best.latencies.count * table->lower_bound;
}

/* ---- Text ---- */

static int name_width(const cw_table *table) {
    size_t width = 0;
    for (size_t i = 0; i < table->rows.count; i++) {
        width = CW_MAX(width, strlen(table->rows.at[i].name));
    }
    return (int)width;
}

static void print_cycle(const cw_latency_cycle *cycle, FILE *out) {
    for (size_t i = 0; i < cycle->latencies.count; i++) {
        fprintf(out, "%s%u", i ? ", " : "(", cycle->latencies.at[i]);
    }
    fputc(')', out);
}

static void print_states(const cw_table *table, cw_arena *arena, FILE *out) {
    state_list states = list_states(table, PRINTED_STATES, arena);
    if (!states.count) {
        fprintf(out, "\nState diagram: more than %d states; --graph and --json show up to %d\n",
                PRINTED_STATES, CW_DIAGRAM_STATES);
        return;
    }
    fprintf(out, "\nState diagram (latency -> next state):\n");
    for (size_t i = 0; i < states.count && table->collisions > 1; i++) {
        fprintf(out, "  %s:", vector_text(table, states.at[i], arena));
        CW_EACH_BIT (edge, edges_of(table, states.at[i])) {
            fprintf(out, "  %u%s -> %s", (unsigned)edge + 1, edge + 1 == drained(table) ? "+" : "",
                    target_text(table, states.at[i], edge, arena));
        }
        fputc('\n', out);
    }
    if (table->collisions == 1) {
        fputs("  one state, which permits every latency\n", out);
    }
}

static void print_delays(const cw_table *table, cw_arena *arena, FILE *out) {
    cw_delayed_table delayed = cw_table_insert_delays(table, arena);
    fprintf(out, "\nDelays that reach the lower bound, with the schedule (%u):\n",
            table->lower_bound);
    for (size_t i = 0; i < delayed.delays.count; i++) {
        const cw_table_delay *delay = &delayed.delays.at[i];
        fprintf(out, "  %u before %s in column %u\n", delay->cycles,
                table->rows.at[delay->row].name, delay->column + 1);
    }
    fputc('\n', out);
    for (size_t i = 0; i < table->rows.count; i++) {
        fprintf(out, "  %-*s = %s\n", name_width(table), table->rows.at[i].name, delayed.rows[i]);
    }
}

void cw_table_print(const cw_table *table, const cw_table_schedules *found, cw_arena *arena,
                    FILE *out) {
    uint64_t forbidden = table->collisions & ~UINT64_C(1);
    fputs("Forbidden latencies:", out);
    CW_EACH_BIT (latency, forbidden) {
        fprintf(out, "%s %u", latency == cw_lowest_bit(forbidden) ? "" : ",", (unsigned)latency);
    }
    fprintf(out, "%s\nCollision vector:    %s\n", forbidden ? "" : " none",
            forbidden ? vector_text(table, table->collisions, arena) : "empty");
    print_states(table, arena, out);
    fprintf(out, "\nGreedy cycles%s:\n", found->more_greedy ? " (not all of them)" : "");
    for (size_t i = 0; i < found->greedy.count; i++) {
        fputs("  ", out);
        print_cycle(&found->greedy.at[i], out);
        fprintf(out, ", average %.4g%s\n", cw_average_latency(&found->greedy.at[i]),
                i ? "" : ", from an idle pipeline");
    }
    fprintf(out, "\nMinimal average latency: %.4g, by the schedule ",
            cw_average_latency(&found->best));
    print_cycle(&found->best, out);
    fprintf(out, "\nLower bound: %u (the most marks in a row)\n", table->lower_bound);
    fprintf(out, "Upper bound: %u (forbidden latencies, plus one)\n", table->upper_bound);
    if (needs_delays(table, found)) {
        print_delays(table, arena, out);
    } else {
        fputs("\nNo delays are needed to reach the lower bound.\n", out);
    }
}

/* ---- JSON ---- */

static json_t *cycle_json(const cw_latency_cycle *cycle) {
    json_t *latencies = json_array();
    for (size_t i = 0; i < cycle->latencies.count; i++) {
        json_array_append_new(latencies, json_integer(cycle->latencies.at[i]));
    }
    return latencies;
}

static json_t *states_json(const cw_table *table, cw_arena *arena) {
    state_list states = list_states(table, CW_DIAGRAM_STATES, arena);
    json_t *all = states.count ? json_object() : json_null();
    for (size_t i = 0; i < states.count; i++) {
        json_t *edges = json_object();
        CW_EACH_BIT (edge, edges_of(table, states.at[i])) {
            json_object_set_new(edges, cw_format(arena, "%u", (unsigned)edge + 1),
                                json_string(target_text(table, states.at[i], edge, arena)));
        }
        json_object_set_new(all, vector_text(table, states.at[i], arena), edges);
    }
    return all;
}

static void add_delays(json_t *result, const cw_table *table, bool needed, cw_arena *arena) {
    cw_delayed_table delayed = cw_table_insert_delays(table, arena);
    json_t *delays = json_array();
    json_t *rows = needed ? json_object() : json_null();
    for (size_t i = 0; needed && i < delayed.delays.count; i++) {
        const cw_table_delay *delay = &delayed.delays.at[i];
        json_array_append_new(
            delays, json_pack("{s:s, s:i, s:i}", "stage", table->rows.at[delay->row].name, "column",
                              (int)delay->column + 1, "cycles", (int)delay->cycles));
    }
    for (size_t i = 0; needed && i < table->rows.count; i++) {
        json_object_set_new(rows, table->rows.at[i].name, json_string(delayed.rows[i]));
    }
    json_object_set_new(result, "delays", delays);
    json_object_set_new(result, "delayed_table", rows);
}

json_t *cw_table_json(const cw_table *table, const cw_table_schedules *found, cw_arena *arena) {
    json_t *forbidden = json_array();
    CW_EACH_BIT (edge, table->collisions >> 1) {
        json_array_append_new(forbidden, json_integer((json_int_t)edge + 1));
    }
    json_t *greedy = json_array();
    for (size_t i = 0; i < found->greedy.count; i++) {
        json_array_append_new(greedy, cycle_json(&found->greedy.at[i]));
    }
    json_t *result = json_pack(
        "{s:o, s:s, s:f, s:o, s:i, s:i, s:o, s:b, s:o}", "forbidden", forbidden, "collision_vector",
        vector_text(table, table->collisions, arena), "mal", cw_average_latency(&found->best),
        "schedule", cycle_json(&found->best), "lower_bound", (int)table->lower_bound, "upper_bound",
        (int)table->upper_bound, "greedy_cycles", greedy, "all_greedy_cycles", !found->more_greedy,
        "states", states_json(table, arena));
    add_delays(result, table, needs_delays(table, found), arena);
    return result;
}

/* ---- Graphviz ---- */

bool cw_table_graph(const cw_table *table, cw_arena *arena, FILE *out, cw_error *error) {
    state_list states = list_states(table, CW_DIAGRAM_STATES, arena);
    if (!states.count) {
        return cw_fail(error, table->where,
                       "the diagram has more than the limit of %d states; leave out --graph",
                       CW_DIAGRAM_STATES);
    }
    fputs("digraph states {\n  label = \"bold edges are greedy\";\n"
          "  node [shape = box, fontname = monospace];\n",
          out);
    fprintf(out, "  \"%s\" [peripheries = 2];\n", vector_text(table, table->collisions, arena));
    for (size_t i = 0; i < states.count; i++) {
        uint64_t edges = edges_of(table, states.at[i]);
        CW_EACH_BIT (edge, edges) {
            fprintf(out, "  \"%s\" -> \"%s\" [label = \"%u%s\"%s];\n",
                    vector_text(table, states.at[i], arena),
                    target_text(table, states.at[i], edge, arena), (unsigned)edge + 1,
                    edge + 1 == drained(table) ? "+" : "",
                    edge == cw_lowest_bit(edges) ? ", style = bold" : "");
        }
    }
    fputs("}\n", out);
    return true;
}
