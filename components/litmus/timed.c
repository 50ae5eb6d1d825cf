/* Builds the machine for a litmus test out of configs/parts/litmus-*.ini, and runs it. */
#include "timed.h"

#include <corewire/model.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A model keeps every write that is made in it, so a new one takes over now and then. */
enum { RUNS_IN_A_MODEL = 10000 };

static const char *machine_text(size_t threads, cw_arena *arena) {
    cw_buffer buffer;
    FILE *out = cw_buffer_open(&buffer);
    for (size_t i = 0; i < threads; i++) {
        fprintf(out, "[cpu%zu]\nmodel = parts/litmus-core.ini\n", i);
        fprintf(out, "[wires]\ncpu%zu.l1d.miss = llc.request\n", i);
        fprintf(out, "cpu%zu.source.finished = referee.finished\n", i);
    }
    static const char *const broadcasts[][2] = {{"llc.response", "l1d.fill"},
                                                {"referee.go", "source.go"}};
    for (size_t wire = 0; wire < CW_COUNT(broadcasts); wire++) {
        fprintf(out, "%s =", broadcasts[wire][0]);
        for (size_t i = 0; i < threads; i++) {
            fprintf(out, " cpu%zu.%s%c", i, broadcasts[wire][1], i + 1 < threads ? ',' : '\n');
        }
    }
    return cw_buffer_close(&buffer, arena);
}

static void add_set(cw_words *sets, const char *set, size_t threads, cw_arena *arena) {
    bool own = fnmatch("cpu[0-9]*", set, FNM_CASEFOLD) == 0;
    bool whole = own || !strchr(set, '.') ||
                 fnmatch("@(llc|dram|referee|\\*).*", set, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
    if (!own || strtoul(set + strlen("cpu"), NULL, 10) < threads) {
        *CW_PUSH(arena, *sets) = whole ? set : cw_format(arena, "*.%s", set);
    }
}

bool litmus_rig_load(litmus_rig *rig, size_t threads, cw_error *error) {
    if (!rig->designs[threads]) {
        cw_arena *arena = rig->arena;
        cw_overrides overrides = {.text = machine_text(threads, arena)};
        for (size_t i = 0; i < rig->sets.count; i++) {
            add_set(&overrides.sets, rig->sets.at[i], threads, arena);
        }
        const char *path =
            cw_registry_path(rig->registry, arena, "configs/parts/litmus-machine.ini");
        rig->designs[threads] = cw_design_load(rig->registry, path, &overrides, error);
    }
    return rig->designs[threads];
}

void litmus_rig_free(litmus_rig *rig) {
    for (size_t i = 0; i < CW_COUNT(rig->designs); i++) {
        cw_design_free(rig->designs[i]);
        rig->designs[i] = NULL;
    }
}

/* A variable ends with the write that has all its others behind it. */
static void find_final_memory(litmus_final *final, const cw_litmus_test *test,
                              const cw_litmus_report *const *reports, uint64_t run) {
    size_t depths[CW_LITMUS_MAX_VARIABLES] = {0};
    for (size_t i = 0; i < test->variable_count; i++) {
        final->variables[i] = test->variables[i]->initial;
    }
    for (size_t t = 0; t < test->thread_count; t++) {
        for (size_t i = 0; i < reports[t]->events.count; i++) {
            const cw_litmus_event *event = &reports[t]->events.at[i];
            size_t variable = cw_litmus_variable_at(test, event->address);
            size_t depth = 0;
            for (const cw_datum *write = event->write; write && cw_litmus_run_of(write) == run;
                 write = write->old) {
                depth++;
            }
            if (event->write && variable < test->variable_count && depth > depths[variable]) {
                depths[variable] = depth;
                final->variables[variable] = litmus_stored(test->variables[variable],
                                                           event->instr->size, event->write->value);
            }
        }
    }
}

typedef struct tally {
    litmus_outcome *outcome;
    bool explain;
    litmus_final final;
} tally;

static void count_run(void *context, const cw_litmus_report *const *reports, uint64_t run,
                      cw_cycle start) {
    tally *self = context;
    const cw_litmus_test *test = self->outcome->test;
    for (size_t t = 0; t < test->thread_count; t++) {
        memcpy(self->final.registers[t], reports[t]->registers, sizeof reports[t]->registers);
    }
    find_final_memory(&self->final, test, reports, run);
    if (litmus_record(self->outcome, &self->final) && self->explain) {
        litmus_keep_run(self->outcome, reports, start);
    }
}

bool litmus_time(litmus_rig *rig, litmus_outcome *outcome, uint64_t runs, uint64_t seed,
                 bool explain, cw_error *error) {
    size_t threads = outcome->test->thread_count;
    bool good = litmus_rig_load(rig, threads, error);
    cw_litmus_job job = {outcome->test, .finished = count_run,
                         .context = &(tally){outcome, explain}};
    outcome->timed = true;
    for (uint64_t left = runs; good && left; left -= job.runs) {
        job.runs = CW_MIN(left, RUNS_IN_A_MODEL);
        job.seed = cw_random(&seed);
        cw_model *model = cw_model_new(rig->designs[threads], NULL, 0, &job, error);
        good = model && cw_model_run(model);
        cw_model_free(model);
    }
    litmus_sort(outcome);
    return good;
}
