/* Sets of final states, and their layout in the logs of herd7 and litmus7. */
#include "outcome.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_PLACES = CW_LITMUS_MAX_THREADS * CW_LITMUS_REGISTERS + CW_LITMUS_MAX_VARIABLES };

uint64_t litmus_stored(const cw_litmus_place *variable, unsigned size, uint64_t value) {
    uint64_t rest = variable->initial - cw_litmus_fit(variable->initial, size, false);
    return cw_litmus_fit(value, size, false) | (variable->size > size ? rest : 0);
}

uint64_t litmus_typed(const cw_litmus_place *place, uint64_t value) {
    if (place->size) {
        return cw_litmus_fit(value, place->size, !place->is_unsigned);
    }
    /* As in herd, what is not declared is an int. A value too wide for one is left whole. */
    return value >> 32 ? value : cw_litmus_fit(value, 4, true);
}

static uint64_t value_at(const litmus_final *final, const cw_litmus_place *place) {
    return litmus_typed(place, place->thread < 0 ? final->variables[place->index]
                                                 : final->registers[place->thread][place->index]);
}

static bool holds(const cw_litmus_prop *prop, const litmus_final *final) {
    if (prop->logic == CW_LITMUS_IS) {
        return value_at(final, prop->place) == prop->value;
    }
    if (prop->logic == CW_LITMUS_NOT) {
        return !holds(prop->first, final);
    }
    bool decisive = prop->logic == CW_LITMUS_ANY;
    for (const cw_litmus_prop *operand = prop->first; operand; operand = operand->next) {
        if (holds(operand, final) == decisive) {
            return decisive;
        }
    }
    return !decisive;
}

bool litmus_record(litmus_outcome *outcome, const litmus_final *final) {
    const cw_litmus_test *test = outcome->test;
    if (test->filter && !holds(test->filter, final)) {
        return false;
    }
    uint64_t values[MOST_PLACES];
    size_t size = test->shown.count * sizeof *values;
    for (size_t i = 0; i < test->shown.count; i++) {
        values[i] = value_at(final, test->shown.at[i]);
    }
    void **place = cw_map_put(outcome->arena, &outcome->by_values, values, size);
    litmus_state *state = *place;
    if (state) {
        state->count += outcome->timed;
        return false;
    }
    *place = *CW_PUSH(outcome->arena, outcome->states) = state =
        CW_NEW(outcome->arena, litmus_state, 1);
    *state = (litmus_state){cw_copy(outcome->arena, values, size), test->shown.count, 1,
                            holds(test->prop, final)};
    bool first = !outcome->reached && state->satisfies != (test->quantifier == CW_LITMUS_FORALL);
    outcome->reached |= first;
    return first;
}

static int by_values(const void *first, const void *second) {
    const litmus_state *a = *(const litmus_state *const *)first;
    const litmus_state *b = *(const litmus_state *const *)second;
    for (size_t i = 0; i < a->length; i++) {
        if (a->values[i] != b->values[i]) {
            return (int64_t)a->values[i] < (int64_t)b->values[i] ? -1 : 1;
        }
    }
    return 0;
}

void litmus_sort(litmus_outcome *outcome) {
    if (outcome->states.count) {
        qsort(outcome->states.at, outcome->states.count, sizeof *outcome->states.at, by_values);
    }
}

bool litmus_has(const litmus_outcome *outcome, const litmus_state *state) {
    return cw_map_get(&outcome->by_values, state->values, state->length * sizeof *state->values);
}

static uint64_t count_where(const litmus_outcome *outcome, bool satisfies) {
    uint64_t count = 0;
    for (size_t i = 0; i < outcome->states.count; i++) {
        count += outcome->states.at[i]->satisfies == satisfies ? outcome->states.at[i]->count : 0;
    }
    return count;
}

const char *litmus_observation(const litmus_outcome *outcome) {
    bool some = count_where(outcome, true);
    if (some && count_where(outcome, false)) {
        return "Sometimes";
    }
    return outcome->incomplete ? "Unknown" : some ? "Always" : "Never";
}

/* ---- Printing ---- */

void litmus_print_value(const cw_litmus_test *test, const cw_litmus_place *place, uint64_t value,
                        FILE *out) {
    size_t variable = cw_litmus_variable_at(test, value);
    if (variable < test->variable_count) {
        for (const char *at = test->variables[variable]->name + 1; *at != ']'; at++) {
            fputc(*at, out);
        }
    } else if (place->is_unsigned) {
        fprintf(out, "%" PRIu64, value);
    } else {
        fprintf(out, "%" PRId64, (int64_t)value);
    }
}

static void print_equation(const cw_litmus_test *test, const cw_litmus_place *place, uint64_t value,
                           FILE *out) {
    fputs(place->name, out);
    fputc('=', out);
    litmus_print_value(test, place, value, out);
}

void litmus_print_state(const cw_litmus_test *test, const litmus_state *state, FILE *out) {
    for (size_t i = 0; i < state->length; i++) {
        print_equation(test, test->shown.at[i], state->values[i], out);
        fputs(i + 1 < state->length ? "; " : ";", out);
    }
}

static void print_prop(const cw_litmus_test *test, const cw_litmus_prop *prop, FILE *out) {
    if (prop->logic == CW_LITMUS_IS) {
        print_equation(test, prop->place, prop->value, out);
    } else if (!prop->first) {
        fputs(prop->logic == CW_LITMUS_ALL ? "true" : "false", out);
    }
    for (const cw_litmus_prop *operand = prop->first; operand; operand = operand->next) {
        bool enclosed =
            prop->logic == CW_LITMUS_NOT ||
            (prop->logic == CW_LITMUS_ALL && operand->logic == CW_LITMUS_ANY && operand->first);
        fputs(prop->logic == CW_LITMUS_NOT ? "not (" : enclosed ? "(" : "", out);
        print_prop(test, operand, out);
        fputs(enclosed ? ")" : "", out);
        fputs(!operand->next ? "" : prop->logic == CW_LITMUS_ALL ? " /\\ " : " \\/ ", out);
    }
}

static void print_states(const litmus_outcome *outcome, FILE *out) {
    const cw_litmus_test *test = outcome->test;
    fprintf(out, outcome->timed ? "Histogram (%zu states)" : "States %zu", outcome->states.count);
    fputs(outcome->incomplete ? " or more\n" : "\n", out);
    for (size_t i = 0; i < outcome->states.count; i++) {
        const litmus_state *state = outcome->states.at[i];
        if (outcome->timed) {
            bool marked = state->satisfies != (test->quantifier == CW_LITMUS_FORALL);
            fprintf(out, "%-6" PRIu64 "%c>", state->count, marked ? '*' : ':');
        }
        litmus_print_state(test, state, out);
        fputc('\n', out);
    }
}

void litmus_print(const litmus_outcome *outcome, FILE *out) {
    static const char *const claims[] = {"Allowed", "Forbidden", "Required"};
    static const char *const quantifiers[] = {"exists", "~exists", "forall"};
    const cw_litmus_test *test = outcome->test;
    uint64_t yes = count_where(outcome, true);
    uint64_t no = count_where(outcome, false);
    bool negated = test->quantifier == CW_LITMUS_NOT_EXISTS;
    bool ok = outcome->reached == (test->quantifier == CW_LITMUS_EXISTS);
    fprintf(out, "Test %s %s\n", test->name, claims[test->quantifier]);
    print_states(outcome, out);
    fputs(outcome->incomplete && !outcome->reached ? "Unknown" : ok ? "Ok" : "No", out);
    fprintf(out, "\nWitnesses\nPositive: %" PRIu64 " Negative: %" PRIu64 "\nCondition %s (",
            negated ? no : yes, negated ? yes : no, quantifiers[test->quantifier]);
    print_prop(test, test->prop, out);
    fprintf(out, ")\nObservation %s %s %" PRIu64 " %" PRIu64 "\n", test->name,
            litmus_observation(outcome), yes, no);
    if (outcome->incomplete) {
        fprintf(out, "Incomplete: %s\n", outcome->incomplete);
    }
}
