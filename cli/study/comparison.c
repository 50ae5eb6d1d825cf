#include "cli/study/comparison.h"
#include "cli/inspect/inspect.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEYS_SHOWN = 40 };

/* ---- Designs, each flattened to one object of keys ---- */

static const cw_part *find_part(const cw_design *design, const char *name) {
    for (size_t i = 0; i < design->parts.count; i++) {
        if (strcasecmp(design->parts.at[i].name, name) == 0) {
            return &design->parts.at[i];
        }
    }
    return NULL;
}

static bool is_view(const cw_part *part) { return cw_is_kind(part->type, "view"); }

static void add_section(json_t *keys, const char *name, const cw_section *section,
                        cw_arena *arena) {
    for (size_t i = 0; section && i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        if (strcasecmp(key->name, "include") != 0) {
            cw_json_set(keys, cw_format(arena, "%s.%s", name, key->name), cw_json_text(key->value));
        }
    }
}

/* A component that the other side lacks, or has of another type, differs by its type alone. */
static void add_part(json_t *keys, const cw_part *part, const cw_design *other, cw_arena *arena) {
    const cw_part *twin = find_part(other, part->name);
    cw_json_set(keys, cw_format(arena, "%s.type", part->name), cw_json_text(part->type->name));
    if (!twin || twin->type != part->type) {
        return;
    }
    if (part->type->open_keys) {
        add_section(keys, part->name, part->section, arena);
    }
    for (size_t i = 0; i < part->type->param_count; i++) {
        const cw_param *param = &part->type->params[i];
        cw_json_set(keys, cw_format(arena, "%s.%s", part->name, param->name),
                    cw_json_text(cw_param_show(param, part->state, arena)));
    }
}

static void add_wire(json_t *keys, const cw_design *design, const cw_wire *wire,
                     const cw_design *other, cw_arena *arena) {
    const cw_part *from = &design->parts.at[wire->from];
    const cw_part *to = &design->parts.at[wire->to];
    if (!is_view(to) && find_part(other, from->name) && find_part(other, to->name)) {
        cw_json_set(keys,
                    cw_format(arena, "%s.%s -> %s.%s", from->name, wire->output->name, to->name,
                              wire->input->name),
                    cw_json_text(cw_format(arena, "+%u", wire->latency)));
    }
}

static json_t *flatten(const cw_design *design, const cw_design *other, cw_arena *arena) {
    json_t *keys = json_object();
    for (size_t i = 0; i < design->parts.count; i++) {
        if (!is_view(&design->parts.at[i])) {
            add_part(keys, &design->parts.at[i], other, arena);
        }
    }
    for (size_t i = 0; i < design->wires.count; i++) {
        add_wire(keys, design, &design->wires.at[i], other, arena);
    }
    for (size_t i = 0; i < design->cores.count; i++) {
        const char *name = design->cores.at[i].name;
        const char *prefix = *name ? cw_format(arena, "%s.", name) : "";
        add_section(keys, cw_format(arena, "%score", prefix), design->cores.at[i].section, arena);
        for (size_t j = 0; j < design->timing.at[i].count; j++) {
            const cw_section *section = &design->timing.at[i].at[j];
            add_section(keys, cw_format(arena, "%s%s", prefix, section->name), section, arena);
        }
    }
    return keys;
}

/* Keys that both sides have, or else those that only `from` has. */
static void add_differences(json_t *list, json_t *from, const json_t *to, bool shared, bool is_a) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (from, key, value) {
        json_t *other = json_object_get(to, key);
        if ((other != NULL) == shared && !json_equal(value, other)) {
            json_array_append_new(list, json_pack("{ss sO? sO?}", "key", key, "a",
                                                  is_a ? value : other, "b", is_a ? other : value));
        }
    }
}

json_t *comparison_of_designs(const cw_design *a, const cw_design *b, cw_arena *arena) {
    json_t *left = flatten(a, b, arena);
    json_t *right = flatten(b, a, arena);
    json_t *list = json_array();
    add_differences(list, left, right, true, true);
    add_differences(list, left, right, false, true);
    add_differences(list, right, left, false, false);
    json_decref(left);
    json_decref(right);
    return list;
}

void comparison_print_keys(const json_t *differences, FILE *out) {
    size_t count = json_array_size(differences);
    if (!count) {
        fputs("\nNo key differs.\n", out);
        return;
    }
    fprintf(out, "\n%-36s %14s %14s\n", "Keys that differ", "A", "B");
    for (size_t i = 0; i < CW_MIN(count, MOST_KEYS_SHOWN); i++) {
        const json_t *row = json_array_get(differences, i);
        const char *a = inspect_text(row, "a");
        const char *b = inspect_text(row, "b");
        fprintf(out, "  %-34s %14s %14s\n", inspect_text(row, "key"), *a ? a : "-", *b ? b : "-");
    }
    if (count > MOST_KEYS_SHOWN) {
        fprintf(out, "  and %zu more, which --json and --html list\n", count - MOST_KEYS_SHOWN);
    }
}

/* ---- Results ---- */

typedef struct share {
    const char *name;
    double cycles[2];
} share;

typedef CW_LIST(share) shares;

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* With several cores, each part bears its core's name. */
static void add_stack(shares *all, const char *prefix, const json_t *parts, size_t side,
                      cw_arena *arena) {
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *name = cw_format(arena, "%s%s", prefix, inspect_text(part, "name"));
        size_t at = 0;
        while (at < all->count && strcmp(all->at[at].name, name) != 0) {
            at++;
        }
        share *it = at < all->count ? &all->at[at] : CW_PUSH(arena, *all);
        it->name = name;
        it->cycles[side] += number(part, "cycles");
    }
}

static int by_change(const void *left, const void *right) {
    const share *a = left;
    const share *b = right;
    double order = fabs(b->cycles[1] - b->cycles[0]) - fabs(a->cycles[1] - a->cycles[0]);
    return order != 0 ? (order > 0) - (order < 0) : strcmp(a->name, b->name);
}

json_t *comparison_of_stacks(const json_t *a, const json_t *b, cw_arena *arena) {
    shares all = {0};
    for (size_t side = 0; side < 2; side++) {
        const char *name = NULL;
        json_t *view = NULL;
        json_object_foreach (json_object_get(side ? b : a, "views"), name, view) {
            if (fnmatch("?(*.)cpi_stack", name, FNM_EXTMATCH) == 0) {
                add_stack(&all, cw_strndup(arena, name, strlen(name) - strlen("cpi_stack")),
                          json_object_get(view, "parts"), side, arena);
            }
        }
    }
    if (all.count) {
        qsort(all.at, all.count, sizeof(share), by_change);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < all.count; i++) {
        const double *cycles = all.at[i].cycles;
        if (cycles[0] != 0 || cycles[1] != 0) {
            json_array_append_new(list,
                                  json_pack("{ss sf sf sf}", "name", all.at[i].name, "a", cycles[0],
                                            "b", cycles[1], "change", cycles[1] - cycles[0]));
        }
    }
    return list;
}

/* Adding zero turns the -0 that a small loss rounds to into 0. */
static double rounded(double value, int digits) {
    return round(value * pow(10, digits)) / pow(10, digits) + 0.0;
}

static void print_row(const char *title, double a, double b, int digits, double whole, FILE *out) {
    fprintf(out, "%-36s %14.*f %14.*f %+14.*f %+7.1f%%\n", title, digits, a, digits, b, digits,
            rounded(b - a, digits), whole != 0 ? rounded(100 * (b - a) / whole, 1) : 0);
}

void comparison_print_cycles(const json_t *comparison, FILE *out) {
    static const struct {
        const char *title, *key;
        int digits;
    } lines[] = {{"Instructions", "instructions", 0}, {"Cycles", "cycles", 0}, {"IPC", "ipc", 3}};
    fprintf(out, "\n%-36s %14s %14s %14s\n", "", "A", "B", "Change");
    for (size_t i = 0; i < CW_COUNT(lines); i++) {
        double a = number(json_object_get(comparison, "a"), lines[i].key);
        double b = number(json_object_get(comparison, "b"), lines[i].key);
        print_row(lines[i].title, a, b, lines[i].digits, a, out);
    }
    const json_t *stack = json_object_get(comparison, "cpi_stack");
    if (json_array_size(stack)) {
        fputs("\nCycles by part of the CPI stack, and each change as a share of A's cycles\n", out);
    }
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *part = json_array_get(stack, i);
        char title[128];
        snprintf(title, sizeof title, "  %s", inspect_text(part, "name"));
        print_row(title, number(part, "a"), number(part, "b"), 0,
                  number(json_object_get(comparison, "a"), "cycles"), out);
    }
}
