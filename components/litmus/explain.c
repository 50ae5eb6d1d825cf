/* Why a test reaches its condition, why it does not, and which rules it needs. */
#include "outcome.h"

#include <string.h>

static void print_access(const cw_litmus_test *test, const litmus_step *step, const char *verb,
                         uint64_t value, FILE *out) {
    const cw_litmus_place *variable = test->variables[cw_litmus_variable_at(test, step->address)];
    fprintf(out, "%s %s=", verb, variable->name);
    value = litmus_stored(variable, step->instr->size, value);
    litmus_print_value(test, variable, litmus_typed(variable, value), out);
}

static void print_step(const cw_litmus_test *test, const litmus_step *step, FILE *out) {
    if (step->tags & CW_TAG_R) {
        print_access(test, step, "reads", step->read, out);
        if (step->source) {
            fprintf(out, " %sfrom P%u line %u", step->forwarded ? "forwarded " : "",
                    step->source_thread, step->source->line);
        } else {
            fputs(" (initial)", out);
        }
    }
    if (step->tags & CW_TAG_W) {
        print_access(test, step, step->tags & CW_TAG_R ? ", writes" : "writes", step->written, out);
    }
    if (step->passed) {
        fprintf(out, ", passing line %u: %s", step->passed->line, step->passed->text);
    }
    fputc('\n', out);
}

void litmus_print_witness(const litmus_outcome *outcome, FILE *out) {
    fprintf(out, "An order that %s the condition:\n",
            outcome->test->quantifier == CW_LITMUS_FORALL ? "breaks" : "reaches");
    size_t width = 0;
    for (size_t i = 0; i < outcome->witness.count; i++) {
        width = CW_MAX(width, strlen(outcome->witness.at[i].instr->text));
    }
    for (size_t i = 0; i < outcome->witness.count; i++) {
        const litmus_step *step = &outcome->witness.at[i];
        fprintf(out, "%3zu  P%u line %-3u %-*s  ", i + 1, step->thread, step->instr->line,
                (int)width, step->instr->text);
        print_step(outcome->test, step, out);
    }
    if (outcome->timeline) {
        fputs(outcome->timeline, out);
    }
}

/* Dropping rules only adds states, so a change shows in their number. */
typedef struct trial {
    bool changed, reached, unsure;
} trial;

static trial try_without(const litmus_outcome *outcome, const cw_ordering *ordering,
                         litmus_bounds bounds, uint64_t rules) {
    cw_ordering weaker = *ordering;
    weaker.dropped |= rules;
    cw_arena *arena = cw_arena_new();
    litmus_outcome other;
    cw_error error;
    bool good = litmus_enumerate(&other, outcome->test, &weaker, bounds, arena, &error);
    trial result = {other.states.count != outcome->states.count, other.reached,
                    !good || other.incomplete};
    cw_arena_free(arena);
    return result;
}

uint64_t litmus_needed_rules(const litmus_outcome *outcome, const cw_ordering *ordering,
                             litmus_bounds bounds, uint64_t rules) {
    uint64_t needed = 0;
    CW_EACH_BIT (rule, rules & outcome->applied) {
        trial without = try_without(outcome, ordering, bounds, CW_BIT(rule));
        needed |= without.changed || without.unsure ? CW_BIT(rule) : 0;
    }
    return needed;
}

static void print_obstacles(const litmus_outcome *outcome, const cw_ordering *ordering,
                            litmus_bounds bounds, FILE *out) {
    fprintf(out, "No order %s the condition",
            outcome->test->quantifier == CW_LITMUS_FORALL ? "breaks" : "reaches");
    trial bare = try_without(outcome, ordering, bounds, outcome->applied);
    if (!bare.reached) {
        fputs(bare.unsure ? ".\n" : ", even without the rules: dataflow and coherence forbid it.\n",
              out);
        return;
    }
    /* Each rule that is enough to lose, or else a smallest set of those that cover for each other.
     */
    uint64_t single = 0;
    uint64_t together = outcome->applied;
    CW_EACH_BIT (rule, outcome->applied) {
        single |= try_without(outcome, ordering, bounds, CW_BIT(rule)).reached ? CW_BIT(rule) : 0;
        if (try_without(outcome, ordering, bounds, together & ~CW_BIT(rule)).reached) {
            together &= ~CW_BIT(rule);
        }
    }
    fprintf(out, ". One would without %s:\n",
            single ? "any one of these rules" : "all these rules");
    CW_EACH_BIT (rule, single ? single : together) {
        fprintf(out, "  %s\n", ordering->hooks.rules[rule].name);
    }
}

void litmus_explain(const litmus_outcome *outcome, const cw_ordering *ordering,
                    litmus_bounds bounds, FILE *out) {
    if (outcome->reached) {
        litmus_outcome plain;
        cw_error error;
        bounds.witness_only = true;
        litmus_enumerate(&plain, outcome->test, ordering, bounds, outcome->arena, &error);
        litmus_print_witness(plain.reached ? &plain : outcome, out);
    } else if (!outcome->incomplete) {
        print_obstacles(outcome, ordering, bounds, out);
    }
}
