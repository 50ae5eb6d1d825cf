/* Reads a litmus test in herd's format: the header, and the program's rows and labels. */
#include "parser.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_FILE = 1 << 20 };

static const litmus_isa *const isas[] = {&litmus_riscv, &litmus_aarch64, &litmus_x86,
                                         &litmus_x86_64};

/* Gives every line the same ending. */
static char *join_lines(cw_text *text) {
    char *start = text->next;
    char *to = start;
    for (char *line = NULL; (line = cw_text_line(text));) {
        size_t length = strlen(line);
        memmove(to, line, length);
        to += length;
        if (text->next < text->end) {
            *to++ = '\n';
        }
    }
    *to = '\0';
    return start;
}

/* Just past the comment that opens at `at`, or NULL if it never closes. Comments nest. */
static char *comment_end(char *at) {
    for (size_t depth = 0; *at; at++) {
        if (at[0] == '(' && at[1] == '*') {
            depth++;
            at++;
        } else if (at[0] == '*' && at[1] == ')') {
            at++;
            if (--depth == 0) {
                return at + 1;
            }
        }
    }
    return NULL;
}

/* Turns comments, and the header's quoted text, into spaces. As herd does, it overlooks a comment
 * that the header leaves open. */
static bool blank_comments(litmus_parser *parser) {
    bool header = true;
    bool overlooked = false;
    for (char *at = parser->at; *(at += strcspn(at, "(\"{")); at++) {
        header &= *at != '{';
        char *end = NULL;
        if (header && *at == '"') {
            end = at + 1 + strcspn(at + 1, "\"\n");
            end += *end == '"';
        } else if (at[0] == '(' && at[1] == '*') {
            end = comment_end(at);
            if (!end && (!header || overlooked)) {
                for (; parser->at < at; parser->at++) {
                    parser->line += *parser->at == '\n';
                }
                return litmus_fail(parser, "this comment never ends; close it with *)");
            }
            overlooked |= !end;
        }
        for (char *blank = at; end && blank < end; blank++) {
            *blank = *blank == '\n' ? '\n' : ' ';
        }
    }
    return true;
}

static bool read_header(litmus_parser *parser) {
    cw_litmus_test *test = parser->test;
    for (size_t i = 0; i < CW_COUNT(isas) && !test->isa; i++) {
        test->isa = litmus_keyword(parser, isas[i]->name) ? isas[i] : NULL;
    }
    if (!test->isa) {
        return litmus_expected(parser, "a supported architecture (RISCV, AArch64, X86 or X86_64)");
    }
    parser->at += strspn(parser->at, " \t");
    size_t length = strcspn(parser->at, " \t\n{");
    if (!length) {
        return litmus_fail(parser, "the test has no name; write one after %s", test->isa->name);
    }
    bool suffixed = length > 7 && strncmp(parser->at + length - 7, ".litmus", 7) == 0;
    test->name = cw_strndup(parser->arena, parser->at, suffixed ? length - 7 : length);
    for (parser->at += length; !litmus_accept(parser, "{");) {
        if (!*parser->at) {
            return litmus_expected(parser, "the initial state in { }");
        }
        if (litmus_keyword(parser, "variant") && litmus_accept(parser, "=") &&
            litmus_name_length(parser->at + strspn(parser->at, " \t"))) {
            return litmus_fail(parser, "the variant '%s' is not supported", litmus_name(parser));
        }
        parser->at += strcspn(parser->at, "\n{");
    }
    return true;
}

/* ---- The program ---- */

static bool read_thread_names(litmus_parser *parser) {
    cw_litmus_test *test = parser->test;
    do {
        const char *name = cw_format(parser->arena, "P%zu", test->thread_count);
        if (!litmus_keyword(parser, name)) {
            return litmus_expected(parser, name);
        }
        if (!litmus_thread_at(parser, test->thread_count++)) {
            return false;
        }
    } while (litmus_accept(parser, "|"));
    return litmus_accept(parser, ";") || litmus_expected(parser, "'|' or ';'");
}

/* `labels` maps a thread's labels to the numbers of their instructions. */
static bool read_cell(litmus_parser *parser, cw_map *labels) {
    for (size_t length = 0; litmus_skip_space(parser),
                (length = litmus_name_length(parser->at)) && parser->at[length] == ':';) {
        void **place = cw_map_put(parser->arena, labels, parser->at, length);
        if (*place) {
            return litmus_fail(parser, "this thread has the label '%.*s' twice; rename one",
                               (int)length, parser->at);
        }
        *place = cw_copy(parser->arena, &parser->thread->code.count, sizeof(size_t));
        parser->at += length + 1;
    }
    /* x86 has "lock; add", whose semicolon ends no row. */
    size_t length = strncasecmp(parser->at, "lock;", 5) == 0 ? 5 : 0;
    length += strcspn(parser->at + length, "|;\n");
    char *text = cw_trim(cw_strndup(parser->arena, parser->at, length));
    parser->at += length;
    return !*text || litmus_decode(parser, text);
}

static bool read_row(litmus_parser *parser, cw_map *labels) {
    size_t count = parser->test->thread_count;
    for (size_t i = 0; i < count; i++) {
        parser->thread = parser->test->threads[i];
        if (!read_cell(parser, &labels[i])) {
            return false;
        }
        unsigned line = parser->line;
        if (!litmus_accept(parser, i + 1 < count ? "|" : ";")) {
            parser->line = line;
            return litmus_fail(parser,
                               "a row needs one cell for each of the %zu threads, with '|' "
                               "between them and ';' at its end",
                               count);
        }
    }
    return true;
}

static bool find_targets(litmus_parser *parser, cw_litmus_thread *thread, const cw_map *labels) {
    for (size_t i = 0; i < thread->code.count; i++) {
        cw_litmus_instr *instr = &thread->code.at[i];
        if (instr->kind == CW_LITMUS_BRANCH) {
            const size_t *target = cw_map_get(labels, instr->label, strlen(instr->label));
            if (!target) {
                parser->line = instr->line;
                return litmus_fail(parser, "this thread has no label '%s'; add '%s:' in its column",
                                   instr->label, instr->label);
            }
            instr->target = *target;
        }
    }
    return true;
}

static bool read_program(litmus_parser *parser) {
    cw_map labels[CW_LITMUS_MAX_THREADS] = {0};
    bool good = read_thread_names(parser);
    while (good && (litmus_skip_space(parser), !litmus_at_ending(parser))) {
        good = read_row(parser, labels);
    }
    for (size_t i = 0; good && i < parser->test->thread_count; i++) {
        good = find_targets(parser, parser->test->threads[i], &labels[i]);
    }
    return good;
}

static bool check_threads(litmus_parser *parser) {
    const cw_litmus_test *test = parser->test;
    for (size_t i = test->thread_count; i < CW_LITMUS_MAX_THREADS; i++) {
        for (size_t reg = 0; test->threads[i] && reg < CW_LITMUS_REGISTERS; reg++) {
            const cw_litmus_place *place = test->threads[i]->registers[reg];
            if (place) {
                parser->line = place->line;
                return litmus_fail(parser, "%s belongs to no thread; the last is P%zu", place->name,
                                   test->thread_count - 1);
            }
        }
    }
    return true;
}

const cw_litmus_test *litmus_read(const char *path, cw_arena *arena, cw_error *error) {
    cw_text text;
    if (!cw_text_read(&text, arena, path, (cw_where){0}, error)) {
        return NULL;
    }
    cw_litmus_test *test = CW_NEW(arena, cw_litmus_test, 1);
    test->path = text.where.file;
    litmus_parser parser = {.test = test, .arena = arena, .error = error, .line = 1};
    if (text.end - text.next > LARGEST_FILE) {
        litmus_fail(&parser, "the file is larger than the limit of 1 MB for a litmus test");
        return NULL;
    }
    parser.at = join_lines(&text);
    return blank_comments(&parser) && read_header(&parser) && litmus_read_initial(&parser) &&
                   read_program(&parser) && litmus_read_ending(&parser) && check_threads(&parser)
               ? test
               : NULL;
}
