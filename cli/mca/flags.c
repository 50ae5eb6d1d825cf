/* LLVM's syntax for options is not getopt's: no abbreviations, one dash or two, and a switch may
 * take "=false". */
#include "cli/mca/flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef enum flag_type { SWITCH, NUMBER, TEXT, LIST, CHOICE, OPTIONAL_CHOICE } flag_type;

typedef struct flag {
    const char *name;
    flag_type type;
    size_t offset;
    const char *value, *help;
    const char *const *choices;
} flag;

const char *const mca_skip_choices[] = {"none", "lack-sched", "parse-failure", "any", NULL};
static const char *const table_choices[] = {"none", "normal", "full", NULL};
static const char *const syntax_choices[] = {"att", "intel", NULL};

#define AT(field) offsetof(mca_flags, field)

static const flag known[] = {
    {"mcpu", TEXT, AT(cpu), "CPU", "the CPU to model: native (the default), a name, or help", NULL},
    {"mtriple", TEXT, AT(triple), "TRIPLE", "the target; the host's by default", NULL},
    {"march", TEXT, AT(march), "ARCH", "another architecture for the triple", NULL},
    {"mattr", LIST, AT(attributes), "+A,-B", "features to add or remove, or help", NULL},
    {"iterations", NUMBER, AT(iterations), "N", "passes over each region; 100 by default", NULL},
    {"o", TEXT, AT(output), "FILE", "write the report there", NULL},
    {"json", SWITCH, AT(json), NULL, "report in JSON", NULL},
    {"dispatch", NUMBER, AT(dispatch), "N", "another dispatch width", NULL},
    {"register-file-size", NUMBER, AT(registers), "N", "a limit on all register mappings", NULL},
    {"lqueue", NUMBER, AT(load_queue), "N", "entries in the load queue", NULL},
    {"squeue", NUMBER, AT(store_queue), "N", "entries in the store queue", NULL},
    {"noalias", SWITCH, AT(noalias), NULL, "loads and stores never alias; on by default", NULL},
    {"call-latency", NUMBER, AT(call_latency), "N", "cycles for a call; 100 by default", NULL},
    {"micro-op-queue-size", NUMBER, AT(micro_op_queue), "N", "add a queue before dispatch", NULL},
    {"decoder-throughput", NUMBER, AT(decoder_throughput), "N", "instructions into it a cycle",
     NULL},
    {"disable-cb", SWITCH, AT(no_extras), NULL, "no custom behaviour for the target", NULL},
    {"disable-im", SWITCH, AT(no_instruments), NULL, "ignore instruments", NULL},
    {"skip-unsupported-instructions", CHOICE, AT(skip), "WHICH",
     "none, lack-sched, parse-failure or any", mca_skip_choices},
    {"output-asm-variant", TEXT, AT(variant), "N", "the syntax to print; 1 is Intel's", NULL},
    {"x86-asm-syntax", CHOICE, AT(syntax), "WHICH", "read att or intel", syntax_choices},
    {"print-imm-hex", SWITCH, AT(hex), NULL, "print immediates in hexadecimal", NULL},
    {"instruction-tables", OPTIONAL_CHOICE, AT(tables), "WHICH",
     "no run, only tables: normal (if bare), full or none", table_choices},
    {"all-views", SWITCH, AT(all_views), NULL, "every view below", NULL},
    {"all-stats", SWITCH, AT(all_stats), NULL, "the four that end in -stats", NULL},
    {"summary-view", SWITCH, AT(summary), NULL, "the totals; on by default", NULL},
    {"bottleneck-analysis", SWITCH, AT(bottleneck), NULL, "what limits throughput", NULL},
    {"instruction-info", SWITCH, AT(info), NULL, "each instruction's timing; on by default", NULL},
    {"show-encoding", SWITCH, AT(encodings), NULL, "with its machine code", NULL},
    {"show-barriers", SWITCH, AT(barriers), NULL, "with its memory barriers", NULL},
    {"dispatch-stats", SWITCH, AT(dispatch_stats), NULL, "stalls and use of the width", NULL},
    {"scheduler-stats", SWITCH, AT(scheduler_stats), NULL, "issue, and use of the queues", NULL},
    {"retire-stats", SWITCH, AT(retire_stats), NULL, "retirement and the reorder buffer", NULL},
    {"register-file-stats", SWITCH, AT(register_stats), NULL, "mappings and moves", NULL},
    {"resource-pressure", SWITCH, AT(pressure), NULL, "use of each unit; on by default", NULL},
    {"timeline", SWITCH, AT(timeline), NULL, "instructions cycle by cycle", NULL},
    {"timeline-max-cycles", NUMBER, AT(timeline_cycles), "N", "80 by default; 0 is all", NULL},
    {"timeline-max-iterations", NUMBER, AT(timeline_iterations), "N", "10 by default", NULL},
    {"core", TEXT, AT(core), "CORE", "an INI file or shipped core instead of LLVM's model", NULL},
    {"set", LIST, AT(sets), "S.K=V", "override a key of the core", NULL},
    {"view", LIST, AT(views), "NAME", "add one of corewire's own views, such as why", NULL},
    {"help", SWITCH, AT(help), NULL, "show this text", NULL},
    {"version", SWITCH, AT(version), NULL, "show the version and the targets", NULL},
    {"color", SWITCH, AT(color), NULL, NULL, NULL},
    {"h", SWITCH, AT(help), NULL, NULL, NULL},
    {"help-list", SWITCH, AT(help), NULL, NULL, NULL},
    {"help-hidden", SWITCH, AT(help), NULL, NULL, NULL},
    {"help-list-hidden", SWITCH, AT(help), NULL, NULL, NULL},
};

void mca_flags_help(FILE *out) {
    fputs("Usage: corewire-mca [options] [FILE]\n\n"
          "Simulates assembly from FILE or standard input, and reports as llvm-mca does.\n"
          "Options take one dash or two, and a switch may be given =false.\n"
          "@FILE stands for the options in that file.\n\n",
          out);
    for (const flag *at = known; at < known + CW_COUNT(known); at++) {
        if (at->help) {
            int width = fprintf(out, "  -%s%s%s", at->name, at->value ? "=" : "",
                                at->value ? at->value : "");
            fprintf(out, "%*s%s\n", CW_MAX(30 - width, 2), "", at->help);
        }
    }
}

static bool complain(const flag *option, const char *before, const char *value, const char *after) {
    fprintf(stderr, "corewire-mca: for the -%s%s option: %s%s%s\n", option->name[1] ? "-" : "",
            option->name, before, value, after);
    return false;
}

static int place_in(const char *const *choices, const char *value) {
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], value) == 0) {
            return i;
        }
    }
    return -1;
}

static bool set_switch(const flag *option, mca_switch *field, const char *value, int position) {
    static const char *const yes[] = {"", "1", "true", "TRUE", "True", NULL};
    static const char *const no[] = {"0", "false", "FALSE", "False", NULL};
    *field = (mca_switch){!value || place_in(yes, value) >= 0, position};
    return field->on || place_in(no, value) >= 0 ||
           complain(option, "'", value, "' is invalid value for boolean argument! Try 0 or 1");
}

static bool set_number(const flag *option, unsigned *field, const char *value) {
    char *end;
    errno = 0;
    unsigned long long number = strtoull(value, &end, 0);
    if (*value < '0' || *value > '9' || *end || errno || number > UINT32_MAX) {
        return complain(option, "'", value, "' value invalid for uint argument!");
    }
    *field = (unsigned)number;
    return true;
}

static bool set(cli_context *cli, const flag *option, void *field, const char *value,
                int position) {
    if (option->type == SWITCH) {
        return set_switch(option, field, value, position);
    }
    if (option->type == OPTIONAL_CHOICE && (!value || !*value)) {
        value = option->choices[1];
    }
    if (!value) {
        return complain(option, "requires a value!", "", "");
    }
    switch (option->type) {
    case NUMBER:
        return set_number(option, field, value);
    case TEXT:
        *(const char **)field = value;
        return true;
    case LIST:
        *CW_PUSH(cli->arena, *(cw_words *)field) = value;
        return true;
    default:
        *(unsigned *)field = (unsigned)place_in(option->choices, value);
        return place_in(option->choices, value) >= 0 ||
               complain(option, "Cannot find option named '", value, "'!");
    }
}

static const flag *find(const char *word, const char *name) {
    cw_nearest nearest = {.wrong = name};
    for (const flag *at = known; at < known + CW_COUNT(known); at++) {
        if (strcmp(at->name, name) == 0) {
            return at;
        }
    }
    for (const flag *at = known; at < known + CW_COUNT(known); at++) {
        cw_nearest_offer(&nearest, at->name);
    }
    fprintf(stderr,
            "corewire-mca: Unknown command line argument '%s'.  Try: 'corewire-mca --help'\n",
            word);
    if (nearest.best) {
        fprintf(stderr, "corewire-mca: Did you mean '-%s%s'?\n", nearest.best[1] ? "-" : "",
                nearest.best);
    }
    return NULL;
}

/* Reads the option at argv[*at], and moves on to its value if that is the next word. */
static bool read_option(cli_context *cli, mca_flags *flags, int *at) {
    const char *word = cli->argv[*at], *name = word + 1 + (word[1] == '-');
    size_t length = strcspn(name, "=");
    const flag *option = find(word, cw_strndup(cli->arena, name, length));
    if (!option) {
        return false;
    }
    const char *value = name[length] ? name + length + 1 : NULL;
    if (!value && option->type != SWITCH && option->type != OPTIONAL_CHOICE &&
        *at + 1 < cli->argc) {
        value = cli->argv[++*at];
    }
    return set(cli, option, (char *)flags + option->offset, value, *at);
}

bool mca_flags_read(cli_context *cli, mca_flags *flags) {
    *flags = (mca_flags){.output = "-",
                         .cpu = "native",
                         .call_latency = 100,
                         .timeline_cycles = 80,
                         .noalias.on = true,
                         .summary.on = true,
                         .info.on = true,
                         .pressure.on = true};
    bool good = true, options = true;
    for (int at = 1; at < cli->argc; at++) {
        const char *word = cli->argv[at];
        if (options && strcmp(word, "--") == 0) {
            options = false;
        } else if (options && word[0] == '-' && word[1]) {
            good &= read_option(cli, flags, &at);
        } else if (flags->input) {
            fputs("corewire-mca: Too many positional arguments specified!\n"
                  "Can specify at most 1 positional arguments: See: corewire-mca --help\n",
                  stderr);
            good = false;
        } else {
            flags->input = word;
        }
    }
    flags->input = flags->input ? flags->input : "-";
    return good;
}
