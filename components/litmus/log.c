/* The answers in a log from herd7, litmus7 or corewire. */
#include "compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool litmus_is_log(const cw_text *text) {
    for (const char *at = text->next; *at; at += strcspn(at, "\r\n")) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "Test ", 5) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_plain(const char *line) {
    while (isprint((unsigned char)*line) || *line == '\t') {
        line++;
    }
    return !*line;
}

/* Reads the states that follow "States N" or "Histogram (N states)". */
static bool read_states(litmus_answer *answer, const char *heading, cw_text *text, cw_arena *arena,
                        cw_error *error) {
    cw_where where = text->where;
    char *end = NULL;
    unsigned long count = strtoul(heading + strcspn(heading, "0123456789"), &end, 10);
    answer->partial |= strstr(end, "or more") != NULL;
    for (unsigned long i = 0; i < count; i++) {
        const char *line = cw_text_line(text);
        if (!line || (line[strspn(line, " \t")] && !strpbrk(line, ";>"))) {
            return cw_fail(error, where,
                           "%lu states should follow, but there are %lu; is the log "
                           "cut short?",
                           count, i);
        }
        if (!is_plain(line)) {
            return cw_fail(error, text->where,
                           "this state has a no-break space, a colour code or the like in it; use "
                           "the log as the tool wrote it");
        }
        const char *mark = strchr(line, '>'); /* after a histogram's count */
        litmus_add_state(answer, mark ? mark + 1 : line, arena);
    }
    litmus_sort_words(&answer->states);
    return true;
}

bool litmus_read_log(cw_map *answers, cw_text *text, cw_arena *arena, cw_error *error) {
    const char *name = NULL;
    litmus_answer *answer = NULL;
    for (char *line = NULL; (line = cw_text_line(text));) {
        cw_words words = cw_split(arena, line, " \t");
        const char *first = words.count > 1 ? words.at[0] : "";
        if (strcmp(first, "Test") == 0) {
            name = words.at[1];
            answer = NULL;
        } else if (name && (strcmp(first, "States") == 0 || strcmp(first, "Histogram") == 0)) {
            void **place = cw_map_put(arena, answers, name, strlen(name));
            answer = CW_NEW(arena, litmus_answer, 1);
            *answer = (litmus_answer){.listed = *first == 'S', .namesake = *place};
            *place = answer;
            if (!read_states(answer, line, text, arena, error)) {
                return false;
            }
        } else if (answer && strcmp(first, "Loop") == 0) {
            answer->partial = true;
        } else if (answer && strcmp(first, "Observation") == 0 && words.count > 2) {
            answer->observation = words.at[2];
        }
    }
    return true;
}

/* Whether their states name the same registers and variables. */
static bool same_items(const litmus_answer *one, const litmus_answer *other) {
    if (!one->states.count || !other->states.count) {
        return true;
    }
    const char *a = one->states.at[0];
    const char *b = other->states.at[0];
    while (*a && *a == *b) {
        bool value = *a == '=';
        a += value ? strcspn(a, ";") : 1;
        b += value ? strcspn(b, ";") : 1;
    }
    return *a == *b;
}

static bool same_states(const litmus_answer *one, const litmus_answer *other) {
    bool same = one->states.count == other->states.count;
    for (size_t i = 0; same && i < one->states.count; i++) {
        same = strcmp(one->states.at[i], other->states.at[i]) == 0;
    }
    return same;
}

static void join(litmus_answer *sum, const litmus_answer *more, cw_arena *arena) {
    for (size_t i = 0; i < more->states.count; i++) {
        *CW_PUSH(arena, sum->states) = more->states.at[i];
    }
    sum->partial |= more->partial;
    if (more->observation) {
        bool mixed = sum->observation && strcmp(sum->observation, more->observation) != 0;
        sum->observation = mixed ? "Sometimes" : more->observation;
    }
}

bool litmus_choose(litmus_answer *chosen, const litmus_answer *last, const litmus_answer *own,
                   cw_arena *arena) {
    const litmus_answer *list = NULL;
    bool found = false;
    *chosen = (litmus_answer){0};
    for (const litmus_answer *each = last; each; each = each->namesake) {
        if (!same_items(each, own)) {
            continue;
        }
        if (list && each->listed && !same_states(list, each)) {
            return false;
        }
        list = each->listed ? each : list;
        found = true;
        join(chosen, each, arena);
    }
    if (last && !found) {
        join(chosen, last, arena);
    }
    litmus_sort_words(&chosen->states);
    return true;
}
