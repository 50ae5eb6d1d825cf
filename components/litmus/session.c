#include "session.h"
#include "compare.h"
#include "timed.h"

#include <inttypes.h>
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

    litmus_rig rig;
    size_t timed, allowed_states, reached_states, forbidden_states;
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

static bool open_rig(litmus_session *s, cw_registry *registry, cw_arena *arena, cw_error *error) {
    const litmus_settings *settings = s->settings;
    s->rig = (litmus_rig){.registry = registry, .arena = arena};
    *CW_PUSH(arena, s->rig.sets) = cw_format(arena, "lsu.rules=%s", settings->rules);
    *CW_PUSH(arena, s->rig.sets) = cw_format(arena, "lsu.seed=%" PRIu64, settings->seed);
    for (size_t i = 0; i < settings->sets.count; i++) {
        *CW_PUSH(arena, s->rig.sets) = settings->sets.at[i];
    }
    return litmus_rig_load(&s->rig, 2, error);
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
        (settings->against && !open_other(s, registry, arena, error)) ||
        (settings->runs && !open_rig(s, registry, arena, error))) {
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

static bool compare_with_log(litmus_session *s, const litmus_outcome *outcome,
                             const litmus_answer *own, cw_error *error) {
    const cw_litmus_test *test = outcome->test;
    const litmus_answer *last = cw_map_get(&s->log, test->name, strlen(test->name));
    if (!last) {
        s->unlogged++;
        return true;
    }
    cw_where where = {test->path, 0};
    litmus_answer logged;
    if (!litmus_choose(&logged, last, own, outcome->arena)) {
        return cw_fail(error, where,
                       "%s has different answers for tests called %s; keep one of them",
                       s->settings->against, test->name);
    }
    if (logged.partial) {
        return cw_fail(error, where, "the states in %s are incomplete", s->settings->against);
    }
    litmus_compare(&s->comparison, test, own, &logged);
    return true;
}

static bool compare(litmus_session *s, const litmus_outcome *outcome, cw_error *error) {
    const cw_litmus_test *test = outcome->test;
    litmus_answer own = litmus_answer_of(outcome, outcome->arena);
    if (s->logged) {
        return compare_with_log(s, outcome, &own, error);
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

static void print_allowed(const litmus_session *s, const litmus_outcome *allowed) {
    litmus_print(allowed, s->out);
    if (s->settings->explain) {
        litmus_explain(allowed, &s->ordering, s->settings->bounds, s->out);
    }
    fputc('\n', s->out);
}

static void print_timed(const litmus_session *s, const litmus_outcome *seen,
                        const litmus_outcome *allowed, size_t reached) {
    litmus_print(seen, s->out);
    if (allowed->incomplete) {
        fprintf(s->out, "Unchecked: %s\n", allowed->incomplete);
    } else {
        fprintf(s->out, "Reached %zu of %zu allowed states\n", reached, allowed->states.count);
    }
    for (size_t i = 0; !allowed->incomplete && i < seen->states.count; i++) {
        if (!litmus_has(allowed, seen->states.at[i])) {
            fputs("Forbidden ", s->out);
            litmus_print_state(seen->test, seen->states.at[i], s->out);
            fputc('\n', s->out);
        }
    }
    if (s->settings->explain && seen->reached) {
        litmus_print_witness(seen, s->out);
    } else if (s->settings->explain) {
        fputs(allowed->reached ? "No run got there, though the rules allow it.\n" : "", s->out);
        litmus_explain(allowed, &s->ordering, s->settings->bounds, s->out);
    }
    fputc('\n', s->out);
}

/* Runs a test on the pipeline, which must stay within what the enumeration allows. */
static bool run_timed(litmus_session *s, const litmus_outcome *allowed, cw_error *error) {
    const litmus_settings *settings = s->settings;
    litmus_outcome seen = {.test = allowed->test, .arena = allowed->arena};
    if (!litmus_time(&s->rig, &seen, settings->runs, settings->seed, settings->explain, error)) {
        return false;
    }
    size_t reached = 0;
    for (size_t i = 0; i < seen.states.count; i++) {
        reached += litmus_has(allowed, seen.states.at[i]);
    }
    if (!settings->against) {
        print_timed(s, &seen, allowed, reached);
    } else if (!compare(s, &seen, error)) {
        return false;
    }
    if (allowed->incomplete) {
        return true;
    }
    s->timed++;
    s->allowed_states += allowed->states.count;
    s->reached_states += reached;
    s->forbidden_states += seen.states.count - reached;
    return reached == seen.states.count ||
           cw_fail(error, (cw_where){seen.test->path, 0},
                   "the pipeline shows a state that %s forbids", settings->rules);
}

static bool run_test(litmus_session *s, const cw_litmus_test *test, cw_arena *arena,
                     cw_error *error) {
    const litmus_settings *settings = s->settings;
    litmus_outcome allowed;
    if (!litmus_enumerate(&allowed, test, &s->ordering, settings->bounds, arena, error)) {
        return false;
    }
    if (settings->runs) {
        return run_timed(s, &allowed, error);
    }
    if (!settings->against && !settings->unused) {
        print_allowed(s, &allowed);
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
    const cw_litmus_test *test = litmus_read(path, arena, error);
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
    if (s->timed > 1) {
        fprintf(
            s->out,
            "In %zu tests the pipeline reached %zu of %zu allowed states, and %zu forbidden ones\n",
            s->timed, s->reached_states, s->allowed_states, s->forbidden_states);
    }
    litmus_rig_free(&s->rig);
}
