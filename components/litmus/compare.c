#include "compare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void litmus_sort_words(cw_words *words) {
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
void litmus_add_state(litmus_answer *answer, const char *line, cw_arena *arena) {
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
    litmus_sort_words(&items);
    char *end = cw_alloc(arena, 1, length);
    *CW_PUSH(arena, answer->states) = end;
    for (size_t i = 0; i < items.count; i++) {
        end = stpcpy(stpcpy(end, items.at[i]), i + 1 < items.count ? "; " : ";");
    }
}

litmus_answer litmus_answer_of(const litmus_outcome *outcome, cw_arena *arena) {
    litmus_answer answer = {.observation = litmus_observation(outcome),
                            .partial = outcome->incomplete};
    cw_buffer buffer;
    FILE *out = cw_buffer_open(&buffer);
    for (size_t i = 0; i < outcome->states.count; i++) {
        litmus_print_state(outcome->test, outcome->states.at[i], out);
        fputc('\n', out);
    }
    for (char *rest = cw_buffer_close(&buffer, arena); *rest;) {
        litmus_add_state(&answer, strsep(&rest, "\n"), arena);
    }
    litmus_sort_words(&answer.states);
    return answer;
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

void litmus_compare(litmus_comparison *comparison, const cw_litmus_test *test,
                    const litmus_answer *first, const litmus_answer *second) {
    const char *word = second->observation ? second->observation : first->observation;
    cw_buffer buffer;
    FILE *out = cw_buffer_open(&buffer);
    fprintf(out, "%s (%s, %zu instructions): %s", test->name, test->path, test->length,
            first->observation);
    fprintf(out, second->observation ? ", against %s\n" : "\n", word);
    bool more = print_extra(first, second, comparison->names[0], out);
    bool fewer = print_extra(second, first, comparison->names[1], out);
    bool differs = more || fewer || strcmp(word, first->observation) != 0;
    const char *text = cw_buffer_close(&buffer, differs ? comparison->arena : NULL);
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
