/* Reads the initial state of a litmus test, and what it asks about the final one. */
#include "parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST = 200, UNSIGNED = 16 };

static const litmus_word types[] = {{"char", 1},
                                    {"short", 2},
                                    {"int", 4},
                                    {"long", 8},
                                    {"int8_t", 1},
                                    {"int16_t", 2},
                                    {"int32_t", 4},
                                    {"int64_t", 8},
                                    {"intptr_t", 8},
                                    {"uint8_t", UNSIGNED | 1},
                                    {"uint16_t", UNSIGNED | 2},
                                    {"uint32_t", UNSIGNED | 4},
                                    {"uint64_t", UNSIGNED | 8},
                                    {"uintptr_t", UNSIGNED | 8},
                                    {"unsigned", UNSIGNED},
                                    {NULL, 0}};

static cw_litmus_place *read_register(litmus_parser *parser, const char *thread_name) {
    uint64_t index = 0;
    if (!cw_parse_uint(thread_name + (toupper((unsigned char)*thread_name) == 'P'), &index)) {
        litmus_fail(parser, "'%s' is not a thread; write its number, as in 0:REGISTER",
                    thread_name);
        return NULL;
    }
    cw_litmus_thread *thread = litmus_thread_at(parser, index);
    const char *name = thread ? litmus_name(parser) : NULL;
    uint8_t reg = 0;
    if (!thread || !(name || litmus_expected(parser, "a register")) ||
        !litmus_register(parser, name, &reg, NULL)) {
        return NULL;
    }
    if (!thread->registers[reg]) {
        thread->registers[reg] = CW_NEW(parser->arena, cw_litmus_place, 1);
        name = parser->test->isa->register_name(parser->arena, reg);
        *thread->registers[reg] =
            (cw_litmus_place){.name = cw_format(parser->arena, "%u:%s", (unsigned)index, name),
                              .thread = (int)index,
                              .index = reg,
                              .line = parser->line};
    }
    return thread->registers[reg];
}

/* THREAD:REGISTER, VARIABLE or [VARIABLE]. */
static cw_litmus_place *read_place(litmus_parser *parser) {
    bool bracket = litmus_accept(parser, "[");
    const char *name = litmus_name(parser);
    if (!name || (bracket && !litmus_accept(parser, "]"))) {
        litmus_expected(parser, name ? "']'" : "a variable or a register, such as x or 0:REGISTER");
        return NULL;
    }
    if (*parser->at == '[' || *parser->at == '(') {
        litmus_fail(parser, "'%s%c...' is not supported: no arrays, faults or page tables", name,
                    *parser->at);
        return NULL;
    }
    return !bracket && litmus_accept(parser, ":") ? read_register(parser, name)
                                                  : litmus_variable(parser, name);
}

/* A number, or a variable's address. */
static bool read_value(litmus_parser *parser, uint64_t *value) {
    litmus_accept(parser, "&");
    const char *name = litmus_name(parser);
    if (!name) {
        return litmus_expected(parser, "a number or a variable");
    }
    if (litmus_number(name, value)) {
        return true;
    }
    const cw_litmus_place *variable = litmus_variable(parser, name);
    *value = variable ? cw_litmus_address(variable->index) : 0;
    return variable;
}

/* The size of a declaration's type, with UNSIGNED, or 0 if there is none. */
static unsigned read_type(litmus_parser *parser) {
    unsigned type = 0;
    for (const litmus_word *word = types; word->name;) {
        if (tolower((unsigned char)*parser->at) == *word->name &&
            litmus_keyword(parser, word->name)) {
            /* As in "long int" and "long unsigned". */
            bool sized = type % UNSIGNED && (word->value == 4 || word->value == UNSIGNED);
            type = sized ? type | (word->value & UNSIGNED) : (type & UNSIGNED) | word->value;
            litmus_skip_space(parser);
            word = types;
        } else {
            word++;
        }
    }
    while (type && litmus_accept(parser, "*")) {
        type = 8;
    }
    return type == UNSIGNED ? UNSIGNED | 4 : type;
}

bool litmus_read_initial(litmus_parser *parser) {
    while (!litmus_accept(parser, "}")) {
        if (litmus_accept(parser, ";")) {
            continue;
        }
        unsigned type = read_type(parser);
        cw_litmus_place *place = read_place(parser);
        uint64_t value = 0;
        if (!place || (litmus_accept(parser, "=") && !read_value(parser, &value))) {
            return false;
        }
        if (value && place->initial && value != place->initial) {
            return litmus_fail(parser, "%s is given two initial values; keep one", place->name);
        }
        place->initial |= place->thread < 0 || place->index ? value : 0;
        if (type) {
            place->size = type % UNSIGNED;
            place->is_unsigned = type & UNSIGNED;
        }
        litmus_skip_space(parser);
        if (*parser->at != ';' && *parser->at != '}') {
            return litmus_expected(parser,
                                   cw_format(parser->arena, "';' or '}' after %s", place->name));
        }
    }
    litmus_accept(parser, ";");
    return true;
}

/* ---- Propositions ---- */

static cw_litmus_prop *new_prop(litmus_parser *parser, cw_litmus_logic logic,
                                cw_litmus_prop *first) {
    cw_litmus_prop *prop = CW_NEW(parser->arena, cw_litmus_prop, 1);
    prop->logic = logic;
    prop->first = first;
    return prop;
}

static void show(litmus_parser *parser, cw_litmus_place *place) {
    if (!place->shown) {
        place->shown = true;
        *CW_PUSH(parser->arena, parser->test->shown) = place;
    }
}

static cw_litmus_prop *read_comparison(litmus_parser *parser, bool shown) {
    cw_litmus_place *place = read_place(parser);
    if (!place) {
        return NULL;
    }
    cw_litmus_prop *prop = new_prop(parser, CW_LITMUS_IS, NULL);
    bool unequal = litmus_accept(parser, "!=") || litmus_accept(parser, "<>");
    if (!(unequal || litmus_accept(parser, "==") || litmus_accept(parser, "=") ||
          litmus_expected(parser, "'='")) ||
        !read_value(parser, &prop->value)) {
        return NULL;
    }
    prop->place = place;
    prop->value = litmus_typed(place, prop->value);
    if (shown) {
        show(parser, place);
    }
    return unequal ? new_prop(parser, CW_LITMUS_NOT, prop) : prop;
}

static cw_litmus_prop *read_joined(litmus_parser *parser, cw_litmus_logic logic, bool shown,
                                   unsigned depth);

static cw_litmus_prop *read_term(litmus_parser *parser, bool shown, unsigned depth) {
    if (depth > DEEPEST) {
        litmus_fail(parser, "the condition nests deeper than the limit of %d", DEEPEST);
        return NULL;
    }
    if (litmus_accept(parser, "~") || litmus_keyword(parser, "not")) {
        cw_litmus_prop *operand = read_term(parser, shown, depth + 1);
        return operand ? new_prop(parser, CW_LITMUS_NOT, operand) : NULL;
    }
    if (litmus_accept(parser, "(")) {
        cw_litmus_prop *inner = read_joined(parser, CW_LITMUS_ANY, shown, depth + 1);
        return inner && (litmus_accept(parser, ")") ||
                         litmus_expected(parser, "'/\\', '\\/' or ')'"))
                   ? inner
                   : NULL;
    }
    if (litmus_keyword(parser, "true")) {
        return new_prop(parser, CW_LITMUS_ALL, NULL);
    }
    return litmus_keyword(parser, "false") ? new_prop(parser, CW_LITMUS_ANY, NULL)
                                           : read_comparison(parser, shown);
}

static cw_litmus_prop *read_joined(litmus_parser *parser, cw_litmus_logic logic, bool shown,
                                   unsigned depth) {
    cw_litmus_prop *first = NULL;
    cw_litmus_prop **last = &first;
    do {
        *last = logic == CW_LITMUS_ANY ? read_joined(parser, CW_LITMUS_ALL, shown, depth)
                                       : read_term(parser, shown, depth);
        if (!*last) {
            return NULL;
        }
        last = &(*last)->next;
    } while (litmus_accept(parser, logic == CW_LITMUS_ANY ? "\\/" : "/\\"));
    return first->next ? new_prop(parser, logic, first) : first;
}

/* ---- The end of the file ---- */

static bool read_locations(litmus_parser *parser) {
    if (!litmus_accept(parser, "[")) {
        return litmus_expected(parser, "'[' after locations");
    }
    while (!litmus_accept(parser, "]")) {
        cw_litmus_place *place = read_place(parser);
        if (!place) {
            return false;
        }
        show(parser, place);
        litmus_accept(parser, ";");
    }
    return true;
}

/* Registers by thread and number, then variables by name. */
static int by_place(const void *first, const void *second) {
    const cw_litmus_place *a = *(const cw_litmus_place *const *)first;
    const cw_litmus_place *b = *(const cw_litmus_place *const *)second;
    if (a->thread != b->thread) {
        return (unsigned)a->thread < (unsigned)b->thread ? -1 : 1;
    }
    if (a->thread >= 0) {
        return (int)a->index - (int)b->index;
    }
    size_t a_length = strlen(a->name) - 1;
    size_t b_length = strlen(b->name) - 1;
    int order = strncmp(a->name, b->name, CW_MIN(a_length, b_length));
    return order ? order : (int)a_length - (int)b_length;
}

bool litmus_at_ending(const litmus_parser *parser) {
    litmus_parser ahead = *parser;
    if (litmus_keyword(&ahead, "not")) { /* which is also an instruction of x86 */
        return litmus_keyword(&ahead, "exists") || litmus_keyword(&ahead, "forall");
    }
    return !*ahead.at || litmus_accept(&ahead, "~") ||
           ((litmus_keyword(&ahead, "exists") || litmus_keyword(&ahead, "forall") ||
             litmus_keyword(&ahead, "locations") || litmus_keyword(&ahead, "filter")) &&
            *ahead.at != ':');
}

static bool read_condition(litmus_parser *parser) {
    cw_litmus_test *test = parser->test;
    bool negated = litmus_accept(parser, "~") || litmus_keyword(parser, "not");
    if (litmus_keyword(parser, "exists")) {
        test->quantifier = negated ? CW_LITMUS_NOT_EXISTS : CW_LITMUS_EXISTS;
    } else if (!negated && litmus_keyword(parser, "forall")) {
        test->quantifier = CW_LITMUS_FORALL;
    } else if (!negated && !*parser->at && test->shown.count) {
        test->quantifier = CW_LITMUS_FORALL;
        test->prop = new_prop(parser, CW_LITMUS_ALL, NULL);
        return true;
    } else {
        return litmus_expected(parser, "a condition: exists, ~exists or forall");
    }
    test->prop = read_joined(parser, CW_LITMUS_ANY, true, 0);
    return test->prop;
}

bool litmus_read_ending(litmus_parser *parser) {
    cw_litmus_test *test = parser->test;
    if (litmus_keyword(parser, "locations") && !read_locations(parser)) {
        return false;
    }
    if (litmus_keyword(parser, "filter")) {
        test->filter = read_joined(parser, CW_LITMUS_ANY, false, 0);
        if (!test->filter) {
            return false;
        }
    }
    if (!read_condition(parser)) {
        return false;
    }
    if (test->shown.count) {
        qsort(test->shown.at, test->shown.count, sizeof *test->shown.at, by_place);
    }
    litmus_accept(parser, ";");
    litmus_skip_space(parser);
    return !*parser->at || litmus_expected(parser, "'/\\', '\\/' or the end of the file");
}
