#include "compare.h"
#include "buffer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_words(cw_words *words) {
    if (!words->count) {
        return;
    }
    qsort(words->at, words->count, sizeof *words->at, by_text);
    size_t kept = 1;
    for (size_t i = 1; i < words->count; i++) {
        if (strcmp(words->at[i], words->at[kept - 1]) != 0) {
            words->at[kept++] = words->at[i];
        }
    }
    words->count = kept;
}

/* Older logs write x=1 where newer ones write [x]=1, and order their items differently. Either may
 * be in hexadecimal. */
static void add_state(litmus_answer *answer, const char *line, cw_arena *arena) {
    cw_words items = cw_split(arena, line, ";");
    size_t length = 1;
    for (size_t i = 0; i < items.count; i++) {
        int name = (int)strcspn(items.at[i], "=:[");
        if (items.at[i][name] == '=') {
            items.at[i] = cw_format(arena, "[%.*s]%s", name, items.at[i], items.at[i] + name);
        }
        const char *hex = strstr(items.at[i], "=0x");
        uint64_t value = 0;
        if (hex && cw_parse_uint(hex + 1, &value)) {
            items.at[i] =
                cw_format(arena, "%.*s=%" PRIu64, (int)(hex - items.at[i]), items.at[i], value);
        }
        length += strlen(items.at[i]) + 2;
    }
    sort_words(&items);
    char *end = cw_alloc(arena, 1, length);
    *CW_PUSH(arena, answer->states) = end;
    for (size_t i = 0; i < items.count; i++) {
        end = stpcpy(stpcpy(end, items.at[i]), i + 1 < items.count ? "; " : ";");
    }
}

litmus_answer litmus_answer_of(const litmus_outcome *outcome, cw_arena *arena) {
    litmus_answer answer = {.observation = litmus_observation(outcome),
                            .partial = outcome->incomplete};
    litmus_buffer buffer;
    FILE *out = litmus_buffer_open(&buffer);
    for (size_t i = 0; i < outcome->states.count; i++) {
        litmus_print_state(outcome->test, outcome->states.at[i], out);
        fputc('\n', out);
    }
    for (char *rest = litmus_buffer_close(&buffer, arena); *rest;) {
        add_state(&answer, strsep(&rest, "\n"), arena);
    }
    sort_words(&answer.states);
    return answer;
}

/* ---- Logs ---- */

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
        add_state(answer, mark ? mark + 1 : line, arena);
    }
    sort_words(&answer->states);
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
            answer = *place = *place ? *place : CW_NEW(arena, litmus_answer, 1);
            if (!read_states(answer, line, text, arena, error)) {
                return false;
            }
        } else if (answer && strcmp(first, "Loop") == 0) {
            answer->partial = true;
        } else if (answer && strcmp(first, "Observation") == 0 && words.count > 2) {
            bool mixed = answer->observation && strcmp(answer->observation, words.at[2]) != 0;
            answer->observation = mixed ? "Sometimes" : words.at[2];
        }
    }
    return true;
}

/* ---- Differences ---- */

static size_t print_extra(const litmus_answer *answer, const litmus_answer *other, const char *name,
                          FILE *out) {
    size_t count = 0;
    for (size_t i = 0; i < answer->states.count; i++) {
        if (!other->states.count || !bsearch(&answer->states.at[i], other->states.at,
                                             other->states.count, sizeof(char *), by_text)) {
            fprintf(out, "  only %s: %s\n", name, answer->states.at[i]);
            count++;
        }
    }
    return count;
}

void litmus_compare(litmus_comparison *comparison, const litmus_test *test,
                    const litmus_answer *first, const litmus_answer *second) {
    const char *word = second->observation ? second->observation : first->observation;
    litmus_buffer buffer;
    FILE *out = litmus_buffer_open(&buffer);
    fprintf(out, "%s (%s, %zu instructions): %s", test->name, test->path, test->length,
            first->observation);
    fprintf(out, second->observation ? ", against %s\n" : "\n", word);
    bool more = print_extra(first, second, comparison->names[0], out);
    bool fewer = print_extra(second, first, comparison->names[1], out);
    bool differs = more || fewer || strcmp(word, first->observation) != 0;
    const char *text = litmus_buffer_close(&buffer, differs ? comparison->arena : NULL);
    if (differs) {
        *CW_PUSH(comparison->arena, comparison->differences) =
            (litmus_difference){test->length, test->thread_count, text};
    }
    comparison->compared++;
    comparison->with_more[0] += more;
    comparison->with_more[1] += fewer;
}

static int by_size(const void *first, const void *second) {
    const litmus_difference *a = first;
    const litmus_difference *b = second;
    if (a->length != b->length) {
        return a->length < b->length ? -1 : 1;
    }
    return a->threads != b->threads ? (int)a->threads - (int)b->threads : strcmp(a->text, b->text);
}

void litmus_print_comparison(litmus_comparison *comparison, FILE *out) {
    size_t count = comparison->differences.count;
    if (count) {
        qsort(comparison->differences.at, count, sizeof *comparison->differences.at, by_size);
    }
    for (size_t i = 0; i < count; i++) {
        fputs(comparison->differences.at[i].text, out);
    }
    fprintf(out, "%zu of %zu tests differ", count, comparison->compared);
    if (count) {
        fprintf(out, ": %zu with a state that only %s has, %zu with one that only %s has",
                comparison->with_more[0], comparison->names[0], comparison->with_more[1],
                comparison->names[1]);
    }
    fputc('\n', out);
}
