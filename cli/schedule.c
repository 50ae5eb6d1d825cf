#include "cli/command.h"

#include <corewire/schedule_report.h>

#include <string.h>

typedef struct settings {
    const char *section;
    bool json, graph;
} settings;

static const cli_option options[] = {
    CLI_OPTION("section", TEXT, settings, section, .value = "NAME",
               .help = "the table to read, if the file has several"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object"),
    CLI_OPTION("graph", FLAG, settings, graph,
               .help = "print only the state diagram, for Graphviz"),
};

static bool is_table(const cw_section *section) {
    const cw_key *type = cw_section_key(section, "type");
    return strcasecmp(type ? type->value : section->name, "reservation_table") == 0;
}

static const cw_section *find_table(cli_context *cli, const cw_ini *ini, const char *name) {
    const cw_section *found = NULL;
    cw_nearest nearest = {.wrong = name ? name : "reservation_table"};
    for (size_t i = 0; i < ini->count; i++) {
        const cw_section *section = &ini->at[i];
        cw_nearest_offer(&nearest, section->name);
        if (name ? strcasecmp(section->name, name) != 0 : !is_table(section)) {
            continue;
        }
        if (found) {
            cw_fail(&cli->error, section->where,
                    "both [%s] and [%s] are tables; choose one with --section", found->name,
                    section->name);
            return NULL;
        }
        found = section;
    }
    if (!found) {
        const cw_section *near = nearest.best ? cw_ini_section(ini, nearest.best) : NULL;
        cw_fail(&cli->error, near ? near->where : (cw_where){cli->operands.at[0], 1},
                "there is no [%s] section; add one, with rows such as 'S1 = x..x'", nearest.wrong);
    }
    return found;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {CLI_GROUP("Options", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    if (s.json && s.graph) {
        return cli_misuse(cli, "give --json or --graph, not both");
    }
    cw_ini ini = {0};
    const cw_section *section = NULL;
    cw_table table;
    if (!cw_ini_read(&ini, cli->arena, cli->operands.at[0], (cw_where){0}, &cli->error) ||
        !(section = find_table(cli, &ini, s.section)) ||
        !cw_table_read(&table, section, cli->arena, &cli->error)) {
        return false;
    }
    if (s.graph) {
        return cw_table_graph(&table, cli->arena, stdout, &cli->error);
    }
    cw_table_schedules found;
    if (!cw_table_schedule(&table, &found, cli->arena, &cli->error)) {
        return false;
    }
    if (s.json) {
        cli_print_json(cw_table_json(&table, &found, cli->arena));
    } else {
        cw_table_print(&table, &found, cli->arena, stdout);
    }
    return true;
}

CLI_COMMAND(schedule, .run = run, .usage = "TABLE.ini [options]",
            .summary = "find how often a pipeline with a reservation table can start",
            .details = "The file has a [reservation_table] section, with a row for each stage:\n"
                       "  S1 = x.....x\n"
                       "  S2 = .x..x..");
