/* Parses each distinct line once. LLVM's AArch64 parser takes longer over an instruction than a
 * hundred simulated iterations of it do, and about half the lines of real code are repeats. */
#include "assembly.h"

#include <ctype.h>

typedef struct line {
    const struct line *first; /* the earlier line that this one repeats, or NULL */
    const cw_llvm_instr *instr;
    const char *source, *problem;
} line;

typedef struct replayer {
    const cw_llvm_listener *listener;
    line *lines; /* from 1 */
    size_t count;
    cw_where next; /* the first line that the listener has not been brought up to */
    bool stopped;
} replayer;

/* How many lines the text has, or 0 if what one of them means could depend on another: through a
 * directive, a label, a symbol, a block comment, a second statement or a movprfx. */
static size_t count_plain_lines(const char *text) {
    if (strpbrk(text, ":;=\"*") || strcasestr(text, "movprfx")) {
        return 0;
    }
    size_t count = 1;
    for (const char *at = text; *at; at++) {
        if ((*at == '.' && (at == text || isspace((unsigned char)at[-1]))) ||
            (*at == '\r' && at[1] != '\n')) {
            return 0;
        }
        count += *at == '\n';
    }
    return count <= CW_LLVM_MAX_INSTRUCTIONS ? count : 0;
}

static void blank_repeats(replayer *self, cw_arena *arena, char *text) {
    cw_map seen = {0};
    for (size_t number = 1; number <= self->count; number++) {
        text += strspn(text, " \t");
        size_t length = strcspn(text, "\n");
        if (isalpha((unsigned char)*text) && !memchr(text, '/', length)) {
            void **first = cw_map_put(arena, &seen, text, length);
            self->lines[number].first = *first;
            if (*first) {
                memset(text, ' ', length);
            } else {
                *first = &self->lines[number];
            }
        }
        text += length + (text[length] != '\0');
    }
}

static void replay_before(replayer *self, size_t number) {
    const cw_llvm_listener *to = self->listener;
    for (; self->next.line < number && !self->stopped; self->next.line++) {
        const line *first = self->lines[self->next.line].first;
        if (first && first->instr) {
            to->instruction(to->self, first->instr, first->source, self->next);
        } else if (first && first->problem) {
            self->stopped = !to->problem(to->self, first->problem, first->source, self->next);
        }
    }
}

static void on_instruction(void *state, const cw_llvm_instr *instr, const char *source,
                           cw_where where) {
    replayer *self = state;
    replay_before(self, where.line);
    self->lines[where.line] = (line){.instr = instr, .source = source};
    self->listener->instruction(self->listener->self, instr, source, where);
}

static void on_comment(void *state, const char *text, cw_where where) {
    replayer *self = state;
    replay_before(self, where.line);
    self->listener->comment(self->listener->self, text, where);
}

static bool on_problem(void *state, const char *message, const char *source, cw_where where) {
    replayer *self = state;
    replay_before(self, where.line);
    if (!self->lines[where.line].problem) {
        self->lines[where.line] = (line){.source = source, .problem = message};
    }
    self->stopped |= !self->listener->problem(self->listener->self, message, source, where);
    return !self->stopped;
}

void parse_sparingly(llvm_target *target, cw_text *text, bool intel,
                     const cw_llvm_listener *listener) {
    bool slow = strcmp(target->machine.target, "AArch64") == 0;
    replayer self = {.listener = listener,
                     .count = slow ? count_plain_lines(text->next) : 0,
                     .next = {text->where.file, 1}};
    cw_llvm_listener relay = {&self, on_instruction, on_comment, on_problem,
                              listener->comment_prefix};
    cw_arena *scratch = cw_arena_new();
    self.lines = CW_NEW(scratch, line, self.count + 1);
    blank_repeats(&self, scratch, text->next);
    target->api->parse(target->llvm, text->where.file, text->next, (size_t)(text->end - text->next),
                       intel, self.count ? &relay : listener);
    replay_before(&self, self.count + 1);
    cw_arena_free(scratch);
}
