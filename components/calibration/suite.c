#include "suite.h"
#include "steady.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum { TIMED_LOADS = 2048, LONGEST_WARM_UP = 1 << 16, RING_ADDRESS = 1 << 28, BRANCH_SITES = 16 };

/* No cache holds a ring beyond the longest warm-up, so that needs none. */
static size_t warming_loads(const probe *which) {
    size_t lines = which->ring / RING_LINE;
    return lines <= LONGEST_WARM_UP ? lines : 1;
}

static void write_listing(const probe *which, FILE *out) {
    for (size_t i = 0; which->listing && i < BRANCH_SITES; i++) {
        fputs(which->listing, out);
    }
    size_t line = 0;
    for (size_t i = 0; which->ring && i < warming_loads(which) + TIMED_LOADS; i++) {
        fprintf(out, "load r0 <- [r0] pc=4096 addr=%zu\n", RING_ADDRESS + line * RING_LINE);
        line = ring_next(line, which->ring / RING_LINE);
    }
}

/* Inputs are opened by path, and read at once, so the probe needs a file only in memory. */
static cw_input *open_probe(const suite *self, const cw_design *design, const probe *which,
                            bool listing, cw_error *error) {
    FILE *out = fdopen(memfd_create(which->name, MFD_CLOEXEC), "w");
    if (!out) {
        cw_fail(error, (cw_where){which->name, 0}, "cannot make a file: %s", strerror(errno));
        return NULL;
    }
    if (listing) {
        write_listing(which, out);
    } else {
        probe_write_body(which, self->isa, out);
    }
    if (fflush(out) != 0) {
        cw_out_of_memory();
    }
    cw_request request = {.path = cw_format(self->arena, "/dev/fd/%d", fileno(out)),
                          .warmup = which->ring ? warming_loads(which) : 0,
                          .name = which->name};
    cw_input *input = cw_input_open(design, NULL, &request, error);
    fclose(out);
    return input;
}

cw_input *suite_input(const suite *self, const cw_design *design, const probe *which,
                      cw_error *error) {
    return open_probe(self, design, which, which->listing || which->ring, error);
}

/* The error without its place, which is a line of the probe, and without its advice. */
static figure missing(const suite *self, const probe *which, const cw_error *error) {
    const char *reason = error->text;
    const char *after = strstr(reason, ": ");
    const char *name = strstr(reason, which->name);
    reason = after && name && name < after ? after + 2 : reason;
    return (figure){.why_not = cw_strndup(self->arena, reason, strcspn(reason, ";\n"))};
}

static bool chase(cw_input *input, double *cycles, cw_error *error) {
    cw_model *model = cw_model_new(input->design, input, 0, NULL, error);
    bool good = model && cw_model_run(model);
    *cycles = good ? (double)cw_model_cycles(model) / (double)TIMED_LOADS : 0;
    cw_model_free(model);
    return good;
}

figure suite_simulate(const suite *self, const cw_design *design, const probe *which) {
    cw_error error = {0};
    cw_input *input = suite_input(self, design, which, &error);
    double cycles = 0;
    bool good = input && (which->ring ? chase(input, &cycles, &error)
                                      : steady_cycles(input, 0, &cycles, &error));
    cw_input_close(input);
    unsigned copies = which->listing ? BRANCH_SITES : probe_copies(which, self->isa);
    return good ? (figure){.known = true, .cycles = cycles / copies} : missing(self, which, &error);
}

static bool find_isa(suite *self, const cw_input *input, cw_error *error) {
    for (self->isa = 0; self->isa < PROBE_ISAS; self->isa++) {
        if (strcmp(input->isa->name, probe_isa_names[self->isa]) == 0) {
            return true;
        }
    }
    return cw_fail(error, (cw_where){self->core, 0},
                   "there are no microbenchmarks for %s; calibrate a core for x86-64, aarch64 or "
                   "riscv64",
                   input->isa->name);
}

bool suite_open(suite *self, cw_error *error) {
    self->model = CW_NEW(self->arena, figure, probe_count);
    self->reference = CW_NEW(self->arena, figure, probe_count);
    cw_design *design = cw_design_load(self->registry, self->core, &self->overrides, error);
    /* The first is a nop, which reads the same in any instruction set. */
    cw_input *input = design ? suite_input(self, design, &probes[0], error) : NULL;
    double cycles = 0;
    bool good = input && find_isa(self, input, error) && steady_cycles(input, 0, &cycles, error);
    if (good && (design->cores.count > 1 || cycles <= 0)) {
        good = cw_fail(error, (cw_where){self->core, 0},
                       "it is not one core that runs instructions; calibrate such a core");
    }
    cw_input_close(input);
    cw_design_free(design);
    return good;
}

void suite_run_model(suite *self) {
    cw_error error = {0};
    cw_design *design = cw_design_load(self->registry, self->core, &self->overrides, &error);
    for (size_t i = 0; i < probe_count; i++) {
        if (probes[i].patterns[self->isa]) {
            self->model[i] = design ? suite_simulate(self, design, &probes[i])
                                    : missing(self, &probes[i], &error);
        }
    }
    cw_design_free(design);
}

/* A branch in a pattern skips the one instruction after it. */
static bool encode(const suite *self, cw_input *input, native_loop *loop, cw_error *error) {
    cw_model *model = cw_model_new(input->design, input, 0, NULL, error);
    size_t cores = 0;
    const cw_stream *stream = model ? &cw_model_cores(model, &cores)->stream : NULL;
    for (size_t i = 0; stream && i < stream->length; i++) {
        native_instr *added = native_add(loop, self->arena, input, stream->block[i]);
        if (i && stream->block[i - 1]->branch) {
            added[-1].bytes[1] = (uint8_t)added->size;
        }
    }
    cw_model_free(model);
    return stream;
}

static bool time_on_host(const suite *self, const cw_design *design, const probe *which,
                         native_time *time, cw_error *error) {
    enum { SMALL_RING = 1024 };
    native_loop loop = {.registers = {[NATIVE_RAX].value = PROBE_SEED,
                                      [NATIVE_RBX].value = PROBE_MULTIPLIER,
                                      [NATIVE_RCX].value = 1,
                                      [NATIVE_RSI].pointer = true},
                        .ring = which->ring};
    if (!loop.ring && strstr(which->patterns[PROBE_X86], "%rdi")) {
        loop.ring = SMALL_RING;
    }
    cw_input *input = open_probe(self, design, which, false, error);
    bool good = input && encode(self, input, &loop, error);
    cw_input_close(input);
    return good && native_run(&loop, time, error);
}

/* A neighbour can be steady for a whole microbenchmark, but seldom for the suite. So each is timed
 * again while its nops were slower than those beside another. */
void suite_run_host(suite *self) {
    enum { PASSES = 4 };
    /* Any core will do to assemble with, if it takes every instruction. */
    const cw_overrides target = {.triple = "x86_64"};
    cw_error error = {0};
    cw_design *design = cw_design_load(self->registry, "medium", &target, &error);
    native_time *times = CW_NEW(self->arena, native_time, probe_count);
    double fastest = INFINITY;
    for (size_t turn = 0; turn < PASSES * probe_count; turn++) {
        size_t i = turn % probe_count;
        figure *result = &self->reference[i];
        result->unsteady |= times[i].nop > fastest * (1 + 2 * NATIVE_STEADY);
        if (turn >= probe_count && !result->unsteady) {
            continue;
        }
        if (!design || !time_on_host(self, design, &probes[i], &times[i], &error)) {
            *result = missing(self, &probes[i], &error);
            continue;
        }
        fastest = CW_MIN(fastest, times[i].nop);
        *result =
            (figure){true, times[i].unsteady || times[i].nop > fastest * (1 + 2 * NATIVE_STEADY),
                     times[i].cycles / probe_copies(&probes[i], PROBE_X86)};
    }
    cw_design_free(design);
}
