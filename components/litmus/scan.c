/* The tokens and names of a litmus test. */
#include "parser.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool litmus_fail(litmus_parser *parser, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cw_vfail(parser->error, (cw_where){parser->test->path, parser->line}, format, arguments);
    va_end(arguments);
    return false;
}

bool litmus_expected(litmus_parser *parser, const char *what) {
    litmus_skip_space(parser);
    int length = (int)CW_MIN(strcspn(parser->at, " \t\n"), 40);
    return length ? litmus_fail(parser, "expected %s, but found '%.*s'", what, length, parser->at)
                  : litmus_fail(parser, "expected %s, but the file ends", what);
}

void litmus_skip_space(litmus_parser *parser) {
    unsigned lines = 0;
    for (; isspace((unsigned char)*parser->at); parser->at++) {
        lines += *parser->at == '\n';
    }
    parser->line += *parser->at ? lines : 0;
}

bool litmus_accept(litmus_parser *parser, const char *symbol) {
    litmus_skip_space(parser);
    size_t length = strlen(symbol);
    bool found = strncmp(parser->at, symbol, length) == 0;
    parser->at += found ? length : 0;
    return found;
}

size_t litmus_name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.') {
        length++;
    }
    return length;
}

bool litmus_keyword(litmus_parser *parser, const char *keyword) {
    litmus_skip_space(parser);
    size_t length = strlen(keyword);
    bool found =
        strncasecmp(parser->at, keyword, length) == 0 && !litmus_name_length(parser->at + length);
    parser->at += found ? length : 0;
    return found;
}

char *litmus_name(litmus_parser *parser) {
    litmus_skip_space(parser);
    size_t length = *parser->at == '-';
    length += litmus_name_length(parser->at + length);
    parser->at += length;
    return length ? cw_strndup(parser->arena, parser->at - length, length) : NULL;
}

bool litmus_number(const char *text, uint64_t *value) {
    bool negative = *text == '-';
    if (!cw_parse_uint(text + (negative || *text == '+'), value)) {
        return false;
    }
    *value = negative ? -*value : *value;
    return true;
}

int litmus_numbered(const char *name, char prefix, int last) {
    if (tolower((unsigned char)name[0]) != prefix || !name[1]) {
        return -1;
    }
    int number = 0;
    for (name++; isdigit((unsigned char)*name) && number <= last; name++) {
        number = 10 * number + *name - '0';
    }
    return *name || number > last ? -1 : number;
}

cw_litmus_place *litmus_variable(litmus_parser *parser, const char *name) {
    cw_litmus_test *test = parser->test;
    size_t length = strlen(name);
    if (!(isalpha((unsigned char)*name) || *name == '_') || litmus_name_length(name) != length) {
        litmus_fail(parser, "'%s' is neither a 64-bit number nor the name of a variable", name);
        return NULL;
    }
    for (size_t i = 0; i < test->variable_count; i++) {
        const char *known = test->variables[i]->name + 1;
        if (strncmp(known, name, length) == 0 && known[length] == ']') {
            return test->variables[i];
        }
    }
    if (test->variable_count == CW_LITMUS_MAX_VARIABLES) {
        litmus_fail(parser, "'%s' is past the limit of %d variables", name,
                    CW_LITMUS_MAX_VARIABLES);
        return NULL;
    }
    cw_litmus_place *variable = CW_NEW(parser->arena, cw_litmus_place, 1);
    *variable = (cw_litmus_place){.name = cw_format(parser->arena, "[%s]", name),
                                  .thread = -1,
                                  .index = (unsigned)test->variable_count};
    return test->variables[test->variable_count++] = variable;
}

cw_litmus_thread *litmus_thread_at(litmus_parser *parser, uint64_t index) {
    if (index >= CW_LITMUS_MAX_THREADS) {
        litmus_fail(parser, "a test has at most %d threads, from P0 on", CW_LITMUS_MAX_THREADS);
        return NULL;
    }
    cw_litmus_thread **thread = &parser->test->threads[index];
    return *thread ? *thread : (*thread = CW_NEW(parser->arena, cw_litmus_thread, 1));
}
