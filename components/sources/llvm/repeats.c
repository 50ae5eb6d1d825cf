/* Spares LLVM's parser the lines that repeat earlier ones. It takes as long over an instruction as
 * ten to a hundred simulated iterations of it do, and most lines of real code are repeats. */
#include "assembly.h"

#include <ctype.h>

typedef struct text_line {
    char *text;
    unsigned length;
    unsigned first;     /* the earlier line that this blanked one repeats, or 0 */
    unsigned next_same; /* the repeats of a line are a chain that starts at it */
    bool heard;
    form *parsed;
} text_line;

/* The parser may have begun a line this near to the one that it reports. */
enum { LOOKAHEAD = 2 };

static bool starts_with_any(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if ((*text | ' ') == *words[i] && strncasecmp(text, words[i], strlen(words[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether the parser takes each line once and in turn, and no instruction bears on the next. */
static bool is_straight(const llvm_target *target, const char *text) {
    static const char *const directives[] = {"macro", "rep", "irp", "if", "include", "end", "req"};
    const char *name = target->machine.target;
    if (strcmp(name, "AArch64") == 0 ? strcasestr(text, "movprfx") != NULL
                                     : !is_x86(target) && strcmp(name, "RISCV") != 0) {
        return false;
    }
    for (const char *at = text; (at = strpbrk(at, ".*\r")); at++) {
        if (*at == '.'   ? starts_with_any(at + 1, directives, CW_COUNT(directives))
            : *at == '*' ? at > text && at[-1] == '/'
                         : at[1] != '\n') {
            return false;
        }
    }
    return true;
}

typedef enum line_type {
    INSTRUCTION,
    NEUTRAL,   /* it leaves the meaning of instructions as it was */
    INFLUENCE, /* it may not */
} line_type;

static line_type type_of(const char *text) {
    static const char *const neutral[] = {"cfi_", "p2align", "align", "loc",  "globl", "type",
                                          "size", "section", "text",  "long", "quad"};
    size_t plain = strcspn(text, ";=\"\n");
    size_t word = strcspn(text, ": \t\r\n");
    if (!word || *text == '#' || (text[0] == '/' && text[1] == '/')) {
        return NEUTRAL;
    }
    if (text[plain] && text[plain] != '\n') {
        return INFLUENCE;
    }
    const char *rest = text + word + strspn(text + word, " \t");
    if (*rest == ':') {
        return strchr("\r\n#/", rest[1 + strspn(rest + 1, " \t")]) ? NEUTRAL : INFLUENCE;
    }
    if (*text == '.') {
        return starts_with_any(text + 1, neutral, CW_COUNT(neutral)) ? NEUTRAL : INFLUENCE;
    }
    return isalpha((unsigned char)*text) ? INSTRUCTION : INFLUENCE;
}

/* LLVM reads on into the next line after a stray quote, an open brace, or `lock /`. */
static bool may_run_on(const text_line *line) {
    return line->text[strcspn(line->text, "'{/\n")] != '\n';
}

/* A string that does not end takes in any number of lines. */
static bool opens_string(const text_line *line) {
    bool open = false;
    for (const char *at = line->text; at < line->text + line->length; at++) {
        open ^= *at == '"';
        at += *at == '\\';
    }
    return open;
}

/* `seen` has the number of the first line with each text, which counts if it follows `since`. */
static void blank_if_seen(repeat_set *set, cw_arena *arena, cw_map *seen, unsigned since) {
    text_line *line = &set->lines[set->count];
    text_line **known = (text_line **)cw_map_put(arena, seen, line->text, line->length);
    unsigned first = *known ? (unsigned)(*known - set->lines) : 0;
    if (first <= since) {
        *known = line;
    } else if (set->count > first + LOOKAHEAD &&
               !memmem(line->text, line->length, COMMENT_PREFIX, strlen(COMMENT_PREFIX))) {
        line->first = first;
        line->next_same = (*known)->next_same;
        (*known)->next_same = set->count;
        memset(line->text, ' ', line->length);
    }
}

void repeats_blank(repeat_set *set, cw_arena *arena, const llvm_target *target, cw_text *text) {
    size_t count = cw_text_count_lines(text);
    if (count > CW_LLVM_MAX_INSTRUCTIONS || !is_straight(target, text->next)) {
        return;
    }
    set->lines = CW_NEW(arena, text_line, count + 1);
    cw_map seen = {0};
    unsigned since = 0;
    bool exposed = false; /* to the line before */
    for (char *at = text->next; at < text->end; at += set->lines[set->count].length + 1) {
        at += strspn(at, " \t");
        text_line *line = &set->lines[++set->count];
        *line = (text_line){at, (unsigned)(strchrnul(at, '\n') - at)};
        line_type type = type_of(at);
        if (type == INFLUENCE && opens_string(line)) {
            return;
        }
        bool runs_on = type == NEUTRAL ? exposed : may_run_on(line);
        since = type == INFLUENCE ? set->count : since;
        if (type == INSTRUCTION && !exposed && !(runs_on && is_x86(target))) {
            blank_if_seen(set, arena, &seen, since);
        }
        exposed = runs_on;
    }
}

void repeats_hear(repeat_set *set, unsigned line, form *parsed) {
    if (line > set->count || set->lines[line].first) {
        return;
    }
    text_line *first = &set->lines[line];
    first->parsed = first->heard ? NULL : parsed;
    first->heard = true;
    while (!first->parsed && first->next_same) {
        text_line *same = &set->lines[first->next_same];
        memcpy(same->text, first->text, first->length);
        first->next_same = same->next_same;
        same->first = same->next_same = 0;
    }
}

form *repeats_next(repeat_set *set, unsigned before) {
    while (set->passed < set->count && set->passed + 1 < before) {
        form *repeated = set->lines[set->lines[++set->passed].first].parsed;
        if (repeated) {
            return repeated;
        }
    }
    return NULL;
}
