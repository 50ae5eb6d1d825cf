#include "session.h"
#include "compare.h"

#include <string.h>
#include <sys/stat.h>

struct litmus_session {
    const litmus_settings *settings;
    FILE *out;
    cw_ordering ordering;
    size_t answered;

    bool logged; /* the other side is `log`, not `other` */
    cw_ordering other;
    cw_map log;
    litmus_comparison comparison;
    size_t unlogged;

    uint64_t applied, needed; /* rules */
};

static bool open_other(litmus_session *s, cw_registry *registry, cw_arena *arena, cw_error *error) {
    const char *name = s->settings->against;
    const char *suffix = strrchr(name, '.');
    bool rules = suffix && (strcmp(suffix, ".ini") == 0 || strcmp(suffix, ".so") == 0);
    bool piped = strcmp(name, "-") == 0;
    struct stat status;
    if (!rules && (piped || (stat(name, &status) == 0 && !S_ISDIR(status.st_mode)))) {
        cw_text text;
        if (!cw_text_read(&text, arena, name, (cw_where){0}, error)) {
            return false;
        }
        s->logged = litmus_is_log(&text);
        if (s->logged) {
            return litmus_read_log(&s->log, &text, arena, error);
        }
        if (piped || !S_ISREG(status.st_mode) || !strcasestr(text.next, "[rules]")) {
            return cw_fail(error, (cw_where){text.where.file, 1},
                           "this is neither a rule table with "
                           "[rules] nor a log with lines that start with 'Test'");
        }
    }
    return cw_ordering_open(&s->other, registry, name, (cw_where){"--against", 0}, arena, error);
}

litmus_session *litmus_begin(const litmus_settings *settings, cw_registry *registry, FILE *out,
                             cw_arena *arena, cw_error *error) {
    litmus_session *s = CW_NEW(arena, litmus_session, 1);
    s->settings = settings;
    s->out = out;
    s->comparison = (litmus_comparison){
        .names = {settings->runs ? "the pipeline" : settings->rules, settings->against},
        .arena = arena};
    if (!cw_ordering_open(&s->ordering, registry, settings->rules, (cw_where){0}, arena, error) ||
        (settings->against && !open_other(s, registry, arena, error))) {
        return NULL;
    }
    return s;
}

static bool is_complete(const litmus_outcome *outcome, const cw_ordering *ordering,
                        cw_error *error) {
    return !outcome->incomplete ||
           cw_fail(error, (cw_where){outcome->test->path, 0},
                   "the states under %s are incomplete: %s", ordering->name, outcome->incomplete);
}

static bool compare(litmus_session *s, const litmus_outcome *outcome, cw_error *error) {
    const litmus_test *test = outcome->test;
    litmus_answer own = litmus_answer_of(outcome, outcome->arena);
    if (s->logged) {
        const litmus_answer *logged = cw_map_get(&s->log, test->name, strlen(test->name));
        s->unlogged += !logged;
        if (logged && logged->partial) {
            return cw_fail(error, (cw_where){test->path, 0}, "the states in %s are incomplete",
                           s->settings->against);
        }
        if (logged) {
            litmus_compare(&s->comparison, test, &own, logged);
        }
        return true;
    }
    litmus_outcome other;
    if (!litmus_enumerate(&other, test, &s->other, s->settings->bounds, outcome->arena, error) ||
        !is_complete(&other, &s->other, error)) {
        return false;
    }
    litmus_answer answer = litmus_answer_of(&other, outcome->arena);
    litmus_compare(&s->comparison, test, &own, &answer);
    return true;
}

static void print(const litmus_session *s, const litmus_outcome *outcome) {
    litmus_print(outcome, s->out);
    if (s->settings->explain && outcome->reached) {
        litmus_print_witness(outcome, s->out);
    } else if (s->settings->explain && !outcome->incomplete) {
        litmus_print_obstacles(outcome, &s->ordering, s->settings->bounds, s->out);
    }
    fputc('\n', s->out);
}

static bool run_test(litmus_session *s, const litmus_test *test, cw_arena *arena, cw_error *error) {
    const litmus_settings *settings = s->settings;
    litmus_outcome allowed;
    if (!litmus_enumerate(&allowed, test, &s->ordering, settings->bounds, arena, error)) {
        return false;
    }
    if (!settings->against && !settings->unused) {
        print(s, &allowed);
    }
    if (!is_complete(&allowed, &s->ordering, error)) {
        return false;
    }
    s->answered++;
    if (settings->unused) {
        s->applied |= allowed.applied;
        s->needed |= litmus_needed_rules(&allowed, &s->ordering, settings->bounds, ~s->needed);
    }
    return !settings->against || compare(s, &allowed, error);
}

bool litmus_run(litmus_session *s, const char *path, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    const litmus_test *test = litmus_read(path, arena, error);
    bool good = test && run_test(s, test, arena, error);
    cw_arena_free(arena);
    return good;
}

static void print_unused(const litmus_session *s) {
    size_t count = s->ordering.hooks.rule_count;
    fprintf(s->out, "%zu of %zu rules can each be removed without changing any of the %zu tests\n",
            count - cw_count_bits(s->needed), count, s->answered);
    const uint64_t groups[] = {s->applied & ~s->needed, ~s->applied};
    for (size_t group = 0; group < CW_COUNT(groups); group++) {
        for (size_t i = 0; i < count; i++) {
            const cw_rule *rule = &s->ordering.hooks.rules[i];
            if (groups[group] & CW_BIT(i)) {
                fprintf(s->out, "  %-28s %-14s", rule->name,
                        group ? "never applies" : "has no effect");
                fprintf(s->out, rule->where.file ? " %s:%u\n" : "\n", rule->where.file,
                        rule->where.line);
            }
        }
    }
}

void litmus_end(litmus_session *s) {
    if (s->settings->against) {
        litmus_print_comparison(&s->comparison, s->out);
    }
    if (s->unlogged) {
        fprintf(s->out, "%zu more are not in %s\n", s->unlogged, s->settings->against);
    }
    if (s->settings->unused && s->answered) {
        print_unused(s);
    }
}
