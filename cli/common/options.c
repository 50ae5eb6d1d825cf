#include "cli/common/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OPERAND = 1, FIRST_LONG = 256, HELP_COLUMN = 30 };

typedef struct bound_option {
    const cli_option *option;
    void *field;
} bound_option;

/* The tables in the form that getopt_long wants. */
typedef struct parser {
    CW_LIST(bound_option) bound;
    CW_LIST(struct option) longs;
    const char *shorts;
    bool program;
} parser;

static void print_option(cli_context *cli, const cli_option *option) {
    const char *letter = option->letter ? cw_format(cli->arena, "-%c, ", option->letter) : "";
    int width = printf("  %s--%s %s", letter, option->name, option->value ? option->value : "");
    if (width >= HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_help(cli_context *cli, const cli_group *groups, size_t count) {
    cw_words forms = cw_split(cli->arena, cli->usage, "\n");
    for (size_t i = 0; i < forms.count; i++) {
        printf("%s %s %s\n", i ? "      " : "Usage:", cli->name, forms.at[i]);
    }
    printf("\n%c%s.\n", toupper((unsigned char)cli->summary[0]), cli->summary + 1);
    if (cli->details) {
        printf("\n%s\n", cli->details);
    }
    for (const cli_group *group = groups; group < groups + count; group++) {
        printf("\n%s:\n", group->title);
        for (size_t i = 0; i < group->count; i++) {
            if (group->options[i].help) {
                print_option(cli, &group->options[i]);
            }
        }
    }
}

bool cli_parse_count(const char *text, uint64_t *value) {
    static const char suffixes[] = "KMG";
    if (cw_parse_uint(text, value)) {
        return true;
    }
    char digits[32] = "";
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, toupper((unsigned char)text[length - 1])) : NULL;
    if (!suffix || length > sizeof digits) {
        return false;
    }
    memcpy(digits, text, length - 1);
    bool good = cw_parse_uint(digits, value);
    for (const char *step = suffixes; good && step <= suffix; step++) {
        good = !__builtin_mul_overflow(*value, 1000, value);
    }
    return good;
}

static bool store_count(cli_context *cli, const cli_option *option, const char *text,
                        uint64_t *field) {
    if (!cli_parse_count(text, field)) {
        return cli_misuse(cli, "--%s needs a whole number, such as 300 or 10M, not '%s'",
                          option->name, text);
    }
    if (*field < option->min) {
        return cli_misuse(cli, "--%s must be at least %" PRIu64, option->name, option->min);
    }
    if (option->max && *field > option->max) {
        return cli_misuse(cli, "--%s must be at most %" PRIu64, option->name, option->max);
    }
    return true;
}

static bool store(cli_context *cli, const bound_option *bound, const char *text) {
    cw_words *words = bound->field;
    switch (bound->option->type) {
    case CLI_OPTION_FLAG:
        *(bool *)bound->field = true;
        break;
    case CLI_OPTION_TEXT:
        *(const char **)bound->field = text;
        break;
    case CLI_OPTION_MAYBE:
        if (!text && optind < cli->argc && cli->argv[optind][0] != '-' &&
            strchr(cli->argv[optind], '=')) {
            text = cli->argv[optind++];
        }
        *(const char **)bound->field = text ? text : "";
        break;
    case CLI_OPTION_COUNT:
        return store_count(cli, bound->option, text, bound->field);
    case CLI_OPTION_EACH:
        *CW_PUSH(cli->arena, *words) = text;
        break;
    case CLI_OPTION_LIST: {
        cw_words pieces = cw_split(cli->arena, text, ",");
        for (size_t i = 0; i < pieces.count; i++) {
            *CW_PUSH(cli->arena, *words) = pieces.at[i];
        }
    }
    }
    return true;
}

static parser make_parser(cw_arena *arena, const cli_group *groups, size_t count) {
    /* "-" returns operands in place, so that "--" can still be told from them. */
    parser self = {.shorts = "-:h"};
    for (const cli_group *group = groups; group < groups + count; group++) {
        self.program |= group->program;
        for (const cli_option *at = group->options; at < group->options + group->count; at++) {
            bool flag = at->type == CLI_OPTION_FLAG;
            int value = at->type == CLI_OPTION_MAYBE ? optional_argument : required_argument;
            *CW_PUSH(arena, self.longs) = (struct option){at->name, flag ? no_argument : value,
                                                          NULL, FIRST_LONG + (int)self.bound.count};
            *CW_PUSH(arena, self.bound) = (bound_option){at, (char *)group->state + at->offset};
            if (at->letter) {
                self.shorts = cw_format(arena, "%s%c%s", self.shorts, at->letter, flag ? "" : ":");
            }
        }
    }
    *CW_PUSH(arena, self.longs) = (struct option){"help", no_argument, NULL, 'h'};
    (void)CW_PUSH(arena, self.longs);
    return self;
}

static const bound_option *find(const parser *self, int code) {
    for (size_t i = 0; code && self->bound.at && i < self->bound.count; i++) {
        if (code == FIRST_LONG + (int)i || code == self->bound.at[i].option->letter) {
            return &self->bound.at[i];
        }
    }
    return NULL;
}

/* `word` is the argument at which getopt_long returned '?' or ':'. */
static bool refuse(cli_context *cli, const parser *self, const char *word) {
    const bound_option *known = find(self, optopt);
    if (known) {
        const cli_option *option = known->option;
        return option->type == CLI_OPTION_FLAG
                   ? cli_misuse(cli, "--%s takes no value", option->name)
                   : cli_misuse(cli, "--%s needs a value: --%s %s", option->name, option->name,
                                option->value ? option->value : "VALUE");
    }
    const char *given = cw_strndup(cli->arena, word, strcspn(word, "="));
    cw_nearest nearest = {.wrong = given + strspn(given, "-")};
    for (const struct option *option = self->longs.at; option->name; option++) {
        cw_nearest_offer(&nearest, option->name);
    }
    const char *guess = cw_nearest_guess(&nearest);
    return guess ? cli_misuse(cli, "unknown option '%s'; did you mean '--%s'?", given, guess)
                 : cli_misuse(cli, "unknown option '%s'; see `%s --help`", given, cli->name);
}

static bool count_operands(cli_context *cli, size_t least, size_t most) {
    if (cli->operands.count < least) {
        cli_misuse(cli, "an argument is missing");
    } else if (cli->operands.count > most) {
        cli_misuse(cli, "unexpected argument '%s'", cli->operands.at[most]);
    } else {
        return true;
    }
    cw_words forms = cw_split(cli->arena, cli->usage, "\n");
    for (size_t i = 0; i < forms.count; i++) {
        cw_fail_more(&cli->error, "%s %s %s", i ? ", or" : "; usage:", cli->name, forms.at[i]);
    }
    return false;
}

static void take_rest(cli_context *cli, const parser *self) {
    if (self->program && optind < cli->argc) {
        cli->program = cli->argv + optind;
        return;
    }
    for (int i = optind; i < cli->argc; i++) {
        *CW_PUSH(cli->arena, cli->operands) = cli->argv[i];
    }
}

void cli_parse(cli_context *cli, const cli_group *groups, size_t count, size_t least, size_t most) {
    parser self = make_parser(cli->arena, groups, count);
    bool good = true;
    while (good) {
        const char *word = cli->argv[optind];
        int code = getopt_long(cli->argc, cli->argv, self.shorts, self.longs.at, NULL);
        if (code == -1) {
            break;
        }
        if (code == 'h') {
            print_help(cli, groups, count);
            exit(cli_end(cli, true));
        }
        if (code == OPERAND) {
            *CW_PUSH(cli->arena, cli->operands) = optarg;
        } else {
            const bound_option *bound = find(&self, code);
            good = bound ? store(cli, bound, optarg) : refuse(cli, &self, word);
        }
    }
    take_rest(cli, &self);
    if (!good || !count_operands(cli, least, most)) {
        exit(cli_end(cli, false));
    }
}
