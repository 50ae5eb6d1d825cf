/* libFuzzer targets for the files that users bring. COREWIRE_FUZZ names the target. Whatever a
 * parser accepts is also run for a while, since that is where a missed check shows. */
#include "cli/table/csv.h"
#include "components/litmus/session.h"
#include <corewire/formats.h>

#include <corewire/builtins.h>
#include <corewire/model.h>
#include <corewire/schedule_report.h>

#include <stdlib.h>

enum { CYCLES = 300, STATES = 2000 };

typedef struct trial {
    cw_registry *registry;
    const cw_design *design; /* the target's core, if it has one */
    cw_arena *arena;
    cw_error error;
    FILE *out;
    const char *path;
    const uint8_t *data; /* what is in that file */
    size_t size;
} trial;

typedef struct target {
    const char *name, *path, *core;
    bool (*run)(trial *);
} target;

static void save(const char *path, const void *data, size_t size) {
    remove(path); /* ext4 would write a file to the disk at once that replaces another's bytes */
    FILE *file = fopen(path, "wbe");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) {
        abort();
    }
}

static bool simulate(trial *self, const cw_design *design, const char *path) {
    cw_request request = {.path = path};
    cw_input *input = cw_input_open(design, NULL, &request, &self->error);
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, &self->error) : NULL;
    bool good = model && cw_model_step(model, CYCLES) != CW_FAILED;
    if (good) {
        cw_model_report(model, self->out);
    }
    cw_model_free(model);
    cw_input_close(input);
    return good;
}

static bool run_input(trial *self) { return simulate(self, self->design, self->path); }

/* A core may name code to load and files to use. None may lie outside the fuzzer's folder. */
static bool stays_inside(const char *text) {
    for (const char *slash = strchr(text, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (slash == text || slash[-1] < 'a' || slash[-1] > 'z') {
            return false;
        }
    }
    return !strcasestr(text, "plugin") && !strstr(text, ".so");
}

static bool run_core(trial *self) {
    static const char listing[] = "load r1 <- r2\nint_mul r2 <- r1\nfp_add f1 <- f1\n"
                                  "store <- r2, r1\nbranch <- r2\n";
    if (!stays_inside(cw_strndup(self->arena, (const char *)self->data, self->size))) {
        return true;
    }
    save("fixed.ops", listing, sizeof listing - 1);
    cw_design *design = cw_design_load(self->registry, self->path, NULL, &self->error);
    bool good =
        design && cw_design_check(design, &self->error) && simulate(self, design, "fixed.ops");
    cw_design_free(design);
    return good;
}

/* The bytes become a recording's one frame, as no mutation would get past its checksum. */
static bool run_recording(trial *self) {
    const cw_formats *module = cw_formats_load(self->registry, &self->error);
    uint32_t head[] = {0x184D2A5C, 12, 0, 0, 1, 0x184D2A5D, 4, 0};
    size_t room = 2 * self->size + 1024;
    char *file = cw_alloc(self->arena, 1, sizeof head + room);
    head[7] = (uint32_t)module->compress(file + sizeof head, room, self->data, self->size);
    memcpy(&head[2], (char[]){'c', 'o', 'r', 'e', 'w', 'i', 'r', 'e'}, 8);
    memcpy(file, head, sizeof head);
    save(self->path, file, sizeof head + head[7]);
    return run_input(self);
}

static bool enumerate(trial *self, const char *rules, const char *test) {
    litmus_settings settings = {.rules = rules, .bounds = {1, STATES}, .explain = true};
    litmus_session *session =
        litmus_begin(&settings, self->registry, self->out, self->arena, &self->error);
    bool good = session && litmus_run(session, test, &self->error);
    if (session) {
        litmus_end(session);
    }
    return good;
}

static bool run_litmus(trial *self) { return enumerate(self, "rvwmo", self->path); }

static bool run_ordering(trial *self) {
    static const char test[] = "X86_64 SB\n{}\n P0 | P1 ;\n movl $1,(x) | movl $1,(y) ;\n"
                               " mfence | ;\n movl (y),%eax | movl (x),%eax ;\n"
                               "exists (0:rax=0 /\\ 1:rax=0)\n";
    save("fixed.litmus", test, sizeof test - 1);
    return !stays_inside(cw_strndup(self->arena, (const char *)self->data, self->size)) ||
           enumerate(self, self->path, "fixed.litmus");
}

static bool run_reservation(trial *self) {
    cw_ini ini = {0};
    cw_table table;
    cw_table_schedules found;
    if (!cw_ini_read(&ini, self->arena, self->path, (cw_where){0}, &self->error) ||
        (ini.count && !cw_table_read(&table, ini.at, self->arena, &self->error))) {
        return false;
    }
    /* A wider table may have a million states, which is seconds of honest work. */
    if (!ini.count || table.columns > 16) {
        return true;
    }
    if (!cw_table_schedule(&table, &found, self->arena, &self->error)) {
        return false;
    }
    cw_table_print(&table, &found, self->arena, self->out);
    return cw_table_graph(&table, self->arena, self->out, &self->error);
}

static bool run_csv(trial *self) {
    table_rows rows = {0};
    if (!table_read(&rows, self->arena, self->path, &self->error)) {
        return false;
    }
    for (size_t i = 0; i < rows.count; i++) {
        cw_words cells = rows.at[i].cells;
        if (cells.count != rows.at[0].cells.count) {
            abort();
        }
        for (size_t j = 0; j < cells.count; j++) {
            table_write_text(table_whole(self->arena, cells.at[j]), self->out);
        }
    }
    return true;
}

static const target targets[] = {
    {"core", "./input.ini", NULL, run_core},
    {"listing", "input.ops", "little", run_input},
    {"champsim", "input.champsimtrace", "little", run_input},
    {"cbp", "input.cbp", "little", run_input},
    {"recording", "input.cwt", "little", run_recording},
    {"litmus", "input.litmus", NULL, run_litmus},
    {"ordering", "./input.ini", NULL, run_ordering},
    {"reservation", "input.ini", NULL, run_reservation},
    {"csv", "input.csv", NULL, run_csv},
};

/* libFuzzer's entry points have no argument for these. */
static const target *chosen;
static trial shared;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *name = getenv("COREWIRE_FUZZ");
    for (size_t i = 0; name && i < CW_COUNT(targets); i++) {
        chosen = strcmp(name, targets[i].name) == 0 ? &targets[i] : chosen;
    }
    if (!chosen) {
        fputs("COREWIRE_FUZZ names no target; see tests/fuzz/run\n", stderr);
        exit(2);
    }
    shared.registry = cw_registry_new(cw_builtin_types, NULL);
    shared.out = fopen("/dev/null", "we");
    shared.path = chosen->path;
    if (chosen->core &&
        !(shared.design = cw_design_load(shared.registry, chosen->core, NULL, &shared.error))) {
        fprintf(stderr, "%s\n", shared.error.text);
        exit(2);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    trial self = shared;
    self.arena = cw_arena_new();
    self.data = data;
    self.size = size;
    save(self.path, data, size);
    if (!chosen->run(&self) && !(self.error.status && self.error.text[0])) {
        fputs("a failure without a message\n", stderr);
        abort();
    }
    cw_arena_free(self.arena);
    return 0;
}
