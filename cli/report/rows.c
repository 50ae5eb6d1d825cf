/* --json with the pipeline view. As values its rows would take ten times the memory, so the view
 * hands them over as text, which is printed as the arrays that it spells. */
#include "cli/common/groups.h"
#include "cli/report/report.h"

#include <string.h>

bool report_spell_rows(cli_context *cli, const cw_design *design, cw_overrides *overrides,
                       report_needs *needs) {
    for (const cw_part *part = design->parts.at; part < design->parts.at + design->parts.count;
         part++) {
        if (strcmp(part->type->name, "pipeline") == 0 && !cw_section_key(part->section, "rows")) {
            *overrides = cli_with_set(cli->arena, *overrides,
                                      cw_format(cli->arena, "%s.rows=text", part->name));
            *CW_PUSH(cli->arena, needs->spelt) = cw_strdup(cli->arena, part->name);
        }
    }
    return needs->spelt.count;
}

static bool is_spelt(json_t *result, const json_t *value, cw_words spelt) {
    for (size_t i = 0; i < spelt.count; i++) {
        json_t *view = json_object_get(json_object_get(result, "views"), spelt.at[i]);
        if (value == json_object_get(view, "instructions")) {
            return true;
        }
    }
    return false;
}

static void print_rows(const json_t *rows) {
    putchar('[');
    for (size_t i = 0; i < json_array_size(rows); i++) {
        fputs(i ? ", " : "", stdout);
        for (const char *at = json_string_value(json_array_get(rows, i)); *at; at++) {
            putchar_unlocked(*at);
            if (*at == ',') {
                putchar_unlocked(' ');
            }
        }
    }
    putchar(']');
}

static void print_value(json_t *result, json_t *value, cw_words spelt) {
    if (is_spelt(result, value, spelt)) {
        print_rows(value);
        return;
    }
    if (!spelt.count || !json_object_size(value)) {
        json_dumpf(value, stdout, CW_JSON_FLAGS);
        return;
    }
    const char *before = "{";
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_t *key = json_string_nocheck(json_object_iter_key(at));
        fputs(before, stdout);
        json_dumpf(key, stdout, CW_JSON_FLAGS);
        json_decref(key);
        fputs(": ", stdout);
        print_value(result, json_object_iter_value(at), spelt);
        before = ", ";
    }
    putchar('}');
}

void report_print_json(json_t *result, const report_needs *needs) {
    print_value(result, result, needs->spelt);
    putchar('\n');
    json_decref(result);
}
