#include "cli/command.h"
#include "cli/inspect/inspect.h"

#include <string.h>

typedef struct settings {
    cw_overrides core;
    bool json;
} settings;

static const cli_option options[] = {
    CLI_OPTION("json", FLAG, settings, json, .help = "print the components and wires as JSON"),
};

/* Within a quoted label, Graphviz also reads backslash escapes and HTML entities. */
static void print_escaped(const char *text) {
    for (; *text; text++) {
        if (*text == '&') {
            fputs("&amp;", stdout);
        } else {
            printf("%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
        }
    }
}

static void print_node(const cw_design *design, size_t index) {
    const cw_part *part = &design->parts.at[index];
    printf("    n%zu [label=\"", index);
    print_escaped(part->name);
    if (strcmp(part->name, part->type->name) != 0) {
        fputs("\\n(", stdout);
        print_escaped(part->type->name);
        putchar(')');
    }
    puts("\"];");
}

static void print_core(const cw_design *design, size_t core) {
    if (core) {
        printf("  subgraph cluster_%zu {\n    label=\"", core);
        print_escaped(design->cores.at[core].name);
        puts("\";");
    }
    for (size_t i = 0; i < design->parts.count; i++) {
        if (design->parts.at[i].core == core && !design->parts.at[i].type->policy) {
            print_node(design, i);
        }
    }
    if (core) {
        puts("  }");
    }
}

/* Wires that run against the flow of instructions are drawn faintly, and do not place nodes. */
static const char *style(const cw_wire *wire) {
    const cw_msg_type *type = wire->output->type;
    if (type == &cw_credit_msg || type == &cw_room_msg) {
        return ", style=dashed, color=gray50, fontcolor=gray40, weight=0";
    }
    if (type == &cw_flush_msg || type == &cw_flushed_msg) {
        return ", style=dotted, color=firebrick, fontcolor=firebrick, weight=0";
    }
    return "";
}

static void print_wire(const cw_wire *wire) {
    printf("  n%zu -> n%zu [label=\"", wire->from, wire->to);
    print_escaped(wire->output->name);
    if (strcmp(wire->output->name, wire->input->name) != 0) {
        fputs(" > ", stdout);
        print_escaped(wire->input->name);
    }
    if (wire->latency) {
        printf(" +%u", wire->latency);
    }
    printf("\"%s];\n", style(wire));
}

static void print_graph(const cw_design *design) {
    fputs("digraph core {\n  label=\"", stdout);
    print_escaped(design->name);
    puts("\";\n  node [shape=box, style=rounded];\n  edge [fontsize=9];");
    for (size_t core = 0; core < design->cores.count; core++) {
        print_core(design, core);
    }
    for (size_t i = 0; i < design->wires.count; i++) {
        print_wire(&design->wires.at[i]);
    }
    puts("}");
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {cli_core_group(&s.core), CLI_GROUP("Output", options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    cw_design *design = cw_design_load(cli->registry, cli->operands.at[0], &s.core, &cli->error);
    if (!design) {
        return false;
    }
    if (s.json) {
        cli_print_json(inspect_design(design, cli->arena));
    } else {
        print_graph(design);
    }
    cw_design_free(design);
    return true;
}

CLI_COMMAND(graph, .run = run, .usage = "CORE [options]",
            .summary = "print a core's components and wires for Graphviz",
            .details = "For a picture: corewire graph jaguar | dot -Tsvg >jaguar.svg");
