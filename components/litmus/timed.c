/* Builds the machine for a litmus test out of configs/parts/litmus-*.ini, and runs it. */
#include "timed.h"
#include "buffer.h"

#include <corewire/model.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A model keeps every write that is made in it, so a new one takes over now and then. */
enum { RUNS_IN_A_MODEL = 10000 };

static const char *machine_text(size_t threads, cw_arena *arena) {
    litmus_buffer buffer;
    FILE *out = litmus_buffer_open(&buffer);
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
    return litmus_buffer_close(&buffer, arena);
}

static void add_set(cw_words *sets, const char *set, size_t threads, cw_arena *arena) {
    static const char *const shared[] = {"llc.", "dram.", "referee."};
    bool own = strncasecmp(set, "cpu", 3) == 0 && isdigit((unsigned char)set[3]);
    bool once = own || !strchr(set, '.');
    for (size_t i = 0; i < CW_COUNT(shared); i++) {
        once |= strncasecmp(set, shared[i], strlen(shared[i])) == 0;
    }
    if (once && !(own && strtoul(set + 3, NULL, 10) >= threads)) {
        *CW_PUSH(arena, *sets) = set;
    }
    for (size_t i = 0; !once && i < threads; i++) {
        *CW_PUSH(arena, *sets) = cw_format(arena, "cpu%zu.%s", i, set);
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

bool litmus_time(litmus_rig *rig, litmus_job job, cw_error *error) {
    size_t threads = job.outcome->test->thread_count;
    bool good = litmus_rig_load(rig, threads, error);
    uint64_t random = job.seed;
    job.outcome->timed = true;
    for (uint64_t left = job.runs; good && left; left -= job.runs) {
        job.runs = CW_MIN(left, RUNS_IN_A_MODEL);
        job.seed = cw_random(&random);
        cw_model *model = cw_model_new(rig->designs[threads], NULL, 0, &job, error);
        good = model && cw_model_run(model);
        cw_model_free(model);
    }
    litmus_sort(job.outcome);
    return good;
}
