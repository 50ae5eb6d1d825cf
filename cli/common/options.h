/* Options as tables, from which both parsing and --help derive. */
#ifndef CLI_COMMON_OPTIONS_H
#define CLI_COMMON_OPTIONS_H

#include "cli/common/context.h"

typedef enum cli_option_type {
    CLI_OPTION_FLAG,  /* bool */
    CLI_OPTION_TEXT,  /* const char * */
    CLI_OPTION_MAYBE, /* the same, or "" without a value; one in the next word must hold a '=' */
    CLI_OPTION_COUNT, /* uint64_t; may end in K, M or G, which are powers of 1000 */
    CLI_OPTION_EACH,  /* cw_words: one for each time that the option is given */
    CLI_OPTION_LIST,  /* cw_words: the same, and split at commas */
} cli_option_type;

/* A field keeps the value that it had unless its option is given. */
typedef struct cli_option {
    const char *name; /* without its dashes */
    cli_option_type type;
    size_t offset;
    const char *value; /* its name in --help, such as "FILE" */
    const char *help;  /* NULL hides the option */
    char letter;       /* a short form, if any */
    uint64_t min, max; /* of a count; a `max` of 0 is none */
} cli_option;

/* CLI_OPTION("output", TEXT, settings, output, .letter = 'o', .value = "FILE", .help = "...") */
#define CLI_OPTION(name_, type_, state, field, ...)                                                \
    { .name = (name_), .type = CLI_OPTION_##type_, .offset = offsetof(state, field), __VA_ARGS__ }

typedef struct cli_group {
    const char *title;
    const cli_option *options;
    size_t count;
    void *state;
    bool program; /* words after "--" go to cli->program, not to cli->operands */
} cli_group;

#define CLI_GROUP(title, table, state) ((cli_group){(title), (table), CW_COUNT(table), (state)})

/* Reads the command line into the groups' states and cli->operands, of which there must be from
 * `least` to `most`. Does not return from --help or from a mistake. */
void cli_parse(cli_context *cli, const cli_group *groups, size_t count, size_t least, size_t most);

/* A CLI_OPTION_COUNT's value. */
bool cli_parse_count(const char *text, uint64_t *value);

#endif
