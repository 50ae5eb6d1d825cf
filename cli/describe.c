#include "cli/command.h"
#include "cli/inspect/inspect.h"

#include <string.h>

typedef struct settings {
    cw_words plugins;
    bool json, markdown;
} settings;

static const cli_option options[] = {
    CLI_OPTION("plugin", EACH, settings, plugins, .value = "FILE", .help = "know its types too"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object for each type"),
    CLI_OPTION("markdown", FLAG, settings, markdown, .help = "print a reference page"),
};

enum { MOST_COLUMNS = 5 };

static const struct table {
    const char *key, *title;
    size_t width;
    const char *columns[MOST_COLUMNS];
} tables[] = {
    {"parameters", "parameter", 4, {"name", "default", "values", "help"}},
    {"ports", "port", 5, {"name", "direction", "message", "flags", "help"}},
    {"counters", "counter", 3, {"name", "type", "help"}},
};

/* Row 0 is the heading. */
static const char *cell(cw_arena *arena, const struct table *table, const json_t *rows, size_t row,
                        size_t column) {
    const char *key = table->columns[column];
    if (row == 0) {
        return column == 0 ? table->title : column + 1 == table->width ? "meaning" : key;
    }
    const json_t *object = json_array_get(rows, row - 1);
    if (strcmp(key, "default") == 0 && json_is_true(json_object_get(object, "required"))) {
        return "(required)";
    }
    const json_t *words = json_object_get(object, key);
    const char *text = inspect_text(object, key);
    for (size_t i = 0; i < json_array_size(words); i++) {
        text = cw_format(arena, "%s%s%s", text, i ? ", " : "",
                         json_string_value(json_array_get(words, i)));
    }
    return text;
}

static void print_aligned(cw_arena *arena, const struct table *table, const json_t *rows) {
    int widths[MOST_COLUMNS] = {0};
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (size_t i = 0; i + 1 < table->width; i++) {
            widths[i] = CW_MAX(widths[i], (int)strlen(cell(arena, table, rows, row, i)));
        }
    }
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (size_t i = 0; i < table->width; i++) {
            printf("  %-*s", widths[i], cell(arena, table, rows, row, i));
        }
        putchar('\n');
    }
}

static void print_markdown_text(const char *text) {
    for (bool code = false; *text; text++) {
        code ^= *text == '`';
        printf("%s%c", strchr(code ? "|" : "|<*[\\", *text) ? "\\" : "", *text);
    }
}

static void print_markdown(cw_arena *arena, const struct table *table, const json_t *rows) {
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (size_t i = 0; i < table->width; i++) {
            const char *text = cell(arena, table, rows, row, i);
            fputs("| ", stdout);
            print_markdown_text(row && !i ? cw_format(arena, "`%s`", text) : text);
            putchar(' ');
        }
        puts("|");
        if (row == 0) {
            printf("%.*s|\n", (int)(4 * table->width), "|---|---|---|---|---");
        }
    }
}

static void print_type(cli_context *cli, const settings *s, const cw_type *type, bool first) {
    json_t *facts = inspect_type(type, cli->arena);
    if (s->json) {
        cli_print_json(facts);
        return;
    }
    if (s->markdown) {
        printf("\n## `%s` (%s)\n\n", type->name, inspect_kind(type));
        print_markdown_text(inspect_text(facts, "help"));
        putchar('\n');
    } else {
        printf("%s%s (%s): %s\n", first ? "" : "\n", type->name, inspect_kind(type),
               inspect_text(facts, "help"));
    }
    for (const struct table *table = tables; table < tables + CW_COUNT(tables); table++) {
        const json_t *rows = json_object_get(facts, table->key);
        if (json_array_size(rows)) {
            putchar('\n');
            (s->markdown ? print_markdown : print_aligned)(cli->arena, table, rows);
        }
    }
    json_decref(facts);
}

/* Narrows `types` to those that the operands name, if there are any. */
static bool choose(cli_context *cli, const cw_type ***types, size_t *count) {
    const cw_type **chosen = CW_NEW(cli->arena, const cw_type *, cli->operands.count + 1);
    for (size_t i = 0; i < cli->operands.count; i++) {
        cw_nearest nearest = {.wrong = cli->operands.at[i]};
        chosen[i] = cw_registry_find(cli->registry, nearest.wrong);
        chosen[i] = chosen[i] ? chosen[i] : inspect_usual_type(cli, nearest.wrong);
        if (!chosen[i]) {
            for (size_t j = 0; j < *count; j++) {
                cw_nearest_offer(&nearest, (*types)[j]->name);
            }
            return cli_unknown(cli, "type", &nearest) ||
                   cw_fail_more(&cli->error,
                                " See `corewire list`, and give a plug-in with --plugin");
        }
    }
    if (cli->operands.count) {
        *types = chosen;
        *count = cli->operands.count;
    }
    return true;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_parse(cli, &CLI_GROUP("Options", options, &s), 1, 0, SIZE_MAX);
    if (s.json && s.markdown) {
        return cli_misuse(cli, "--json and --markdown exclude each other; drop one");
    }
    if (!inspect_load_plugins(cli, s.plugins)) {
        return false;
    }
    size_t count = 0;
    const cw_type **types = inspect_sorted_types(cli, &count);
    if (!choose(cli, &types, &count)) {
        return false;
    }
    if (s.markdown) {
        puts("# Component reference\n\n`corewire describe --markdown` writes this page from the "
             "types' own tables.");
    }
    for (size_t i = 0; i < count; i++) {
        print_type(cli, &s, types[i], i == 0);
    }
    return true;
}

CLI_COMMAND(describe, .run = run, .usage = "[TYPE]... [options]",
            .summary = "show the parameters, ports and counters of types",
            .details =
                "Without a TYPE, it shows them all. A section of the shipped core `big`, such as\n"
                "rob or l1d, stands for its type.");
