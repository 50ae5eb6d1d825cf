/* Random cores run random programs under random flushes, watched by an auditor that knows only
 * the programs' meaning. */
#include "test.h"

#include <corewire/builtins.h>
#include <corewire/intake.h>
#include <corewire/model.h>

#include <stdlib.h>
#include <string.h>

enum { CASES = 300, LENGTH = 40, ITERATIONS = 25, TOTAL = LENGTH * ITERATIONS, REGISTERS = 4096 };

typedef struct auditor {
    cw_component base;
    unsigned seed, rate;
    bool caches; /* so that latencies are not those of the descriptions */
    cw_out flush;

    uint64_t random, dispatched, retired, flushes, faults;
    cw_cycle issued[TOTAL], ready[REGISTERS];
} auditor;

static void flush_something(void *state, cw_msg msg) {
    (void)msg;
    auditor *self = state;
    if (self->dispatched > self->retired) {
        uint64_t seq =
            self->retired + cw_random(&self->random) % (self->dispatched - self->retired);
        cw_send(&self->flush,
                cw_msg_of(cw_instr_at(self->base.core, seq), cw_random(&self->random) % 2));
    }
}

static void on_dispatched(void *state, cw_msg msg) {
    auditor *self = state;
    self->faults += cw_msg_instr(msg, 0)->seq != self->dispatched;
    self->dispatched += msg.value;
    if (cw_random(&self->random) % 100 < self->rate) {
        cw_at(self->base.kernel, cw_now(&self->base) + 1 + cw_random(&self->random) % 8,
              (cw_phase)(cw_random(&self->random) % CW_PHASES), flush_something, self,
              cw_msg_of(NULL, 0));
    }
}

static void on_issued(void *state, cw_msg msg) {
    auditor *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->issued[instr->seq] = cw_now(&self->base);
    }
}

/* Plays the retired instructions in order: none may have issued before its operands were there. */
static void on_retired(void *state, cw_msg msg) {
    auditor *self = state;
    CW_EACH_INSTR (instr, msg) {
        const cw_desc *desc = instr->desc;
        cw_cycle operands = 0;
        self->faults += instr->seq != self->retired++;
        for (size_t i = 0; i < desc->read_count; i++) {
            operands = CW_MAX(operands, self->ready[desc->reads[i].reg]);
        }
        self->faults += !self->caches && !instr->eliminated && self->issued[instr->seq] < operands;
        for (size_t i = 0; i < desc->write_count; i++) {
            self->ready[desc->writes[i].reg] =
                instr->eliminated ? operands : self->issued[instr->seq] + desc->writes[i].latency;
        }
    }
}

static void on_flushed(void *state, cw_msg msg) {
    auditor *self = state;
    self->dispatched = ((const cw_flush *)msg.data)->first;
    self->faults += self->dispatched < self->retired;
    self->flushes++;
}

static void sample(void *state, uint64_t cycles) {
    (void)cycles;
    auditor *self = state;
    for (size_t i = 0; i < self->base.core->pools.count; i++) {
        const cw_pool *pool = self->base.core->pools.at[i];
        self->faults += pool->size && pool->used > pool->size;
    }
}

static bool init(void *state) {
    ((auditor *)state)->random = ((auditor *)state)->seed;
    return true;
}

static const cw_param params[] = {CW_UINT(auditor, seed, .help = ""),
                                  CW_UINT(auditor, rate, .help = ""),
                                  CW_BOOL(auditor, caches, .help = "")};
static const cw_port ports[] = {
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP),
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_TAP),
    CW_IN(in_order, cw_instr_msg, on_retired, .flags = CW_LATCHED),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED),
    CW_OUT(auditor, flush, cw_flush_msg, .flags = 0),
};

CW_TYPE(auditor, auditor, CW_PARAMS(params), CW_PORTS(ports), .init = init, .sample = sample);

static unsigned pick(uint64_t *random, unsigned least, unsigned most) {
    return least + (unsigned)(cw_random(random) % (most - least + 1));
}

static void write_program(FILE *out, uint64_t *random) {
    static const char *const kinds[] = {"int_alu", "int_alu", "move",  "int_mul",
                                        "int_div", "load",    "store", "fence"};
    unsigned choices = pick(random, 4, CW_COUNT(kinds));
    for (unsigned i = 0; i < LENGTH; i++) {
        const char *kind = kinds[pick(random, 0, choices - 1)];
        unsigned to = pick(random, 0, 5);
        unsigned from = pick(random, 0, 5);
        if (strcmp(kind, "fence") == 0) {
            fputs("fence\n", out);
        } else if (strcmp(kind, "load") == 0 || strcmp(kind, "store") == 0) {
            fprintf(out, *kind == 'l' ? "load r%u <- [r%u]" : "store [r%u] <- r%u", to, from);
            fprintf(out, " addr=%u stride=%u\n", 4 * pick(random, 0, 8), 64 * pick(random, 0, 1));
        } else {
            fprintf(out, *kind == 'm' ? "%s r%u <- r%u\n" : "%s r%u <- r%u, r0\n", kind, to, from);
        }
    }
}

/* Retimes about a third of the wires. */
static void write_wires(FILE *out, uint64_t *random, const char *const *wires, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s%s +%u", *wires[i] == ',' ? "" : "\n", wires[i],
                pick(random, 0, 2) ? 0 : pick(random, 1, 4));
    }
    fputc('\n', out);
}

static void write_out_of_order(FILE *out, uint64_t *random) {
    static const char *const wires[] = {"source.out = dispatch.in",
                                        "dispatch.room = source.room",
                                        "dispatch.dispatched = rob.allocate",
                                        ", lsu.allocate",
                                        "rename.renamed = a.allocate",
                                        ", b.allocate",
                                        "issue.wakeup = b.wakeup",
                                        "issue.issued = execute.in",
                                        "a.out = issue.in",
                                        "execute.completed = rob.complete",
                                        "lsu.cleared = issue.cleared"};
    fprintf(out, "[dispatch]\nwidth = %u\nqueue = %u\n", pick(random, 1, 6), pick(random, 1, 40));
    fprintf(out, "[rob]\nsize = %u\nretire_width = %u\n", pick(random, 1, 60), pick(random, 0, 4));
    fprintf(out, "[a]\ntype = scheduler\nunits = alu\nsize = %u\nin_order = %s\n",
            pick(random, 0, 8), pick(random, 0, 3) ? "no" : "yes");
    fprintf(out, "[b]\ntype = scheduler\nunits = alu, mul, load\nsize = %u\n", pick(random, 0, 12));
    fprintf(out, "[file]\ntype = register_file\nregisters = int\nmoves = int\nsize = %u\n",
            pick(random, 0, 30));
    fprintf(out, "[lock]\ntype = dispatch_lock\nunits = div\n[all_registers]\nsize = %u\n",
            pick(random, 0, 40));
    fputs("[wires]\nrob.retired = auditor.in_order\n", out);
    write_wires(out, random, wires, CW_COUNT(wires));
}

static void write_core(FILE *out, uint64_t *random, bool in_order) {
    static const char *const wires[] = {"source.out = rename.in", "issue.wakeup = issue.woken",
                                        "issue.issued = execute.in", "lsu.cleared = issue.cleared"};
    fprintf(out, "[core]\ninclude = parts/%s.ini, parts/kinds.ini\n",
            in_order ? "in-order" : "out-of-order");
    fprintf(out, "[auditor]\nseed = %u\nrate = %u\n", pick(random, 0, 99999), pick(random, 2, 15));
    fprintf(out, "[kind int_mul]\nuops = %u\n[issue]\nwidth = %u\n", pick(random, 1, 7),
            pick(random, 1, 4));
    fprintf(out, "[lsu]\nloads = %u\nstores = %u\nnoalias = %s\n", pick(random, 0, 5),
            pick(random, 0, 5), pick(random, 0, 1) ? "yes" : "no");
    if (in_order) {
        fputs("[wires]\ncommit.committed = auditor.in_order\n", out);
        write_wires(out, random, wires, CW_COUNT(wires));
    } else {
        write_out_of_order(out, random);
    }
}

/* With a front end, a load/store unit that replays, and caches. */
static void write_shipped_core(FILE *out, uint64_t *random) {
    static const char *const rules[] = {"sc", "tso", "rvwmo"};
    fprintf(out, "[core]\ninclude = %s\n", pick(random, 0, 1) ? "medium" : "big");
    fprintf(out, "[auditor]\ncaches = yes\nseed = %u\nrate = %u\n", pick(random, 0, 99999),
            pick(random, 2, 15));
    fprintf(out, "[rob]\nsize = %u\n[scheduler]\nsize = %u\n", pick(random, 2, 90),
            pick(random, 1, 30));
    fprintf(out, "[lsu]\nloads = %u\nstores = %u\nrules = %s\nspeculation = %s\n",
            pick(random, 1, 20), pick(random, 1, 20), rules[pick(random, 0, 2)],
            pick(random, 0, 1) ? "always" : "store_sets");
    fputs("[wires]\nrob.retired = auditor.in_order\n", out);
}

static void check_case(cw_registry *registry, const char *core, const char *program,
                       bool in_order) {
    cw_error error = {0};
    cw_design *design = cw_design_load(registry, core, NULL, &error);
    cw_request request = {.path = program, .iterations = ITERATIONS};
    cw_input *input = design ? cw_input_open(design, NULL, &request, &error) : NULL;
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, &error) : NULL;
    bool finished = model && cw_model_run(model);
    if (!finished) {
        fprintf(stderr, "%s\n", error.text);
    }
    CU_ASSERT_FATAL(finished);
    const auditor *audit = (const auditor *)cw_model_component(model, "auditor");
    const cw_intake *intake =
        (const cw_intake *)cw_model_component(model, in_order ? "issue" : "dispatch");
    CU_ASSERT_EQUAL_FATAL(audit->faults, 0);
    CU_ASSERT_EQUAL(audit->retired, TOTAL);
    CU_ASSERT(audit->flushes > 0);
    for (size_t i = 0; i < audit->base.core->pools.count; i++) {
        const cw_pool *pool = audit->base.core->pools.at[i];
        CU_ASSERT_EQUAL_FATAL(pool->used, 0);
        CU_ASSERT_FATAL(!pool->size || intake->credits[i] == (int32_t)pool->size);
    }
    cw_model_free(model);
    cw_input_close(input);
    cw_design_free(design);
}

TEST(under_random_flushes_all_retire_once_in_order_and_all_credits_return) {
    char folder[] = "/tmp/corewire-XXXXXX";
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(folder));
    cw_arena *arena = cw_arena_new();
    const char *core = cw_format(arena, "%s/core.ini", folder);
    const char *program = cw_format(arena, "%s/program.ops", folder);
    cw_registry *registry = cw_registry_new(cw_builtin_types, NULL);
    cw_registry_add(registry, &cw_type_auditor);
    for (uint64_t seed = 0; seed < CASES; seed++) {
        uint64_t random = seed;
        FILE *out = fopen(core, "w");
        if (seed % 8 == 0) {
            write_shipped_core(out, &random);
        } else {
            write_core(out, &random, seed % 4 == 3);
        }
        fclose(out);
        out = fopen(program, "w");
        write_program(out, &random);
        fclose(out);
        check_case(registry, core, program, seed % 4 == 3);
    }
    cw_registry_free(registry);
    remove(core);
    remove(program);
    remove(folder);
    cw_arena_free(arena);
}
