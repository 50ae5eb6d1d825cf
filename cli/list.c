#include "cli/command.h"
#include "cli/inspect/inspect.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct settings {
    cw_words plugins;
    bool json;
} settings;

static const cli_option options[] = {
    CLI_OPTION("plugin", EACH, settings, plugins, .value = "FILE", .help = "list its types too"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one object, keyed by kind"),
};

static void add(json_t *kinds, const char *kind, const char *name, const char *help) {
    json_t *key = cw_json_text(kind);
    if (!json_object_get(kinds, json_string_value(key))) {
        cw_json_set(kinds, kind, json_array());
    }
    json_array_append_new(
        json_object_get(kinds, json_string_value(key)),
        json_pack("{so so}", "name", cw_json_text(name), "help", cw_json_text(help)));
    json_decref(key);
}

/* The first sentence of the comment that a shipped file starts with. */
static const char *first_sentence(cli_context *cli, const char *path) {
    cw_text text;
    cw_error ignored;
    char *comment = cw_strdup(cli->arena, "");
    if (cw_text_read(&text, cli->arena, path, (cw_where){0}, &ignored)) {
        for (const char *line; (line = cw_text_line(&text)) && line[0] == ';' && line[1];) {
            comment = cw_format(cli->arena, "%s%s ", comment, line + 1 + (line[1] == ' '));
        }
    }
    char *stop = strstr(comment, ". ");
    if (stop) {
        *stop = '\0';
    }
    return cw_trim(comment);
}

static int is_ini(const struct dirent *entry) { return fnmatch("*.ini", entry->d_name, 0) == 0; }

static void add_shipped(cli_context *cli, json_t *kinds, const char *kind, const char *relative) {
    const char *folder = cw_registry_path(cli->registry, cli->arena, relative);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_ini, alphasort);
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        add(kinds, kind, cw_strndup(cli->arena, file, strlen(file) - strlen(".ini")),
            first_sentence(cli, cw_format(cli->arena, "%s/%s", folder, file)));
        free(entries[i]);
    }
    free(entries);
}

/* Drops every kind but `wanted`, which may be a plural. */
static bool keep_only(cli_context *cli, json_t *kinds, const char *wanted) {
    cw_nearest nearest = {.wrong = wanted};
    const char *kind = NULL;
    json_t *entries = NULL;
    json_object_foreach (kinds, kind, entries) {
        if (strcasecmp(kind, wanted) == 0 ||
            strcasecmp(cw_format(cli->arena, "%ss", kind), wanted) == 0) {
            json_t *kept = json_pack("{sO}", kind, entries);
            json_object_clear(kinds);
            return json_object_update_new(kinds, kept) == 0;
        }
        cw_nearest_offer(&nearest, kind);
    }
    return cli_unknown(cli, "kind", &nearest);
}

static void print_kinds(json_t *kinds) {
    const char *kind = NULL;
    const char *gap = "";
    json_t *entries = NULL;
    json_object_foreach (kinds, kind, entries) {
        printf("%s%s:\n", gap, kind);
        gap = "\n";
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            printf("  %-24s %s\n", inspect_text(entry, "name"), inspect_text(entry, "help"));
        }
    }
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_parse(cli, &CLI_GROUP("Options", options, &s), 1, 0, 1);
    if (!inspect_load_plugins(cli, s.plugins)) {
        return false;
    }
    json_t *kinds = json_object();
    add_shipped(cli, kinds, "core", "configs/cores");
    add_shipped(cli, kinds, "ordering table", "configs/ordering");
    size_t count = 0;
    const cw_type **types = inspect_sorted_types(cli, &count);
    for (size_t i = 0; i < count; i++) {
        add(kinds, inspect_kind(types[i]), types[i]->name, types[i]->help);
    }
    bool good = !cli->operands.count || keep_only(cli, kinds, cli->operands.at[0]);
    if (good && s.json) {
        cli_print_json(json_incref(kinds));
    } else if (good) {
        print_kinds(kinds);
    }
    json_decref(kinds);
    return good;
}

CLI_COMMAND(list, .run = run, .usage = "[KIND] [options]",
            .summary = "list the shipped cores and the types of component",
            .details = "KIND is one of the list's headings, such as core, view or predictor.");
