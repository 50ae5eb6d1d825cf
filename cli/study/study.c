#include "cli/study/study.h"
#include "cli/common/groups.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool study_open(study *self, const char *name) {
    cli_context *cli = self->cli;
    self->workers = self->workers ? self->workers : pool_processors();
    self->files.arena = cli->arena;
    if (!self->folder) {
        return journal_open(&self->journal, cli->arena, NULL, &cli->error);
    }
    if (mkdir(self->folder, 0777) != 0 && errno != EEXIST) {
        return cw_fail(&cli->error, (cw_where){self->folder, 0}, "cannot make this folder: %s",
                       strerror(errno));
    }
    digest_simulator(&self->simulator, &self->files, cli->registry);
    return journal_open(&self->journal, cli->arena,
                        cw_format(cli->arena, "%s/%s", self->folder, name), &cli->error);
}

void study_close(study *self) { journal_close(&self->journal); }

bool study_plan(study *self) {
    size_t runs = study_run_count(self);
    if (runs > STUDY_MOST_RUNS) {
        return cli_misuse(self->cli, "%zu runs are more than the limit of %d; use --sample", runs,
                          STUDY_MOST_RUNS);
    }
    self->keys = CW_NEW(self->cli->arena, digest, runs);
    self->failures = CW_NEW(self->cli->arena, const char *, runs);
    return true;
}

/* Its overrides, or else its core. */
static const char *point_name(const study *self, size_t point) {
    cw_words sets = self->points.at[point].sets;
    const char *name = sets.count ? sets.at[0] : self->points.at[point].core;
    for (size_t i = 1; i < sets.count; i++) {
        name = cw_format(self->cli->arena, "%s %s", name, sets.at[i]);
    }
    return name;
}

cw_design *study_load(const study *self, size_t point, cw_error *error) {
    const study_point *at = &self->points.at[point];
    cw_overrides overrides = self->overrides;
    for (size_t i = 0; i < at->sets.count; i++) {
        overrides = cli_with_set(self->cli->arena, overrides, at->sets.at[i]);
    }
    return cw_design_load(self->cli->registry, at->core, &overrides, error);
}

void study_fail(study *self, size_t run, const char *text) {
    self->failures[run] = cw_strdup(self->cli->arena, text);
    self->failure_count++;
    if (!self->lenient) {
        fprintf(stderr, "%s on %s failed: %s\n", point_name(self, run % self->points.count),
                self->windows.at[run / self->points.count].name, text);
    }
}

/* ---- Keys. Those of a temporary journal need only differ from each other. ---- */

static digest point_key(study *self, size_t point, const cw_design *design) {
    if (!self->folder) {
        return (digest){.low = point};
    }
    digest sum = self->simulator;
    digest_text(&sum, self->points.at[point].core);
    digest_text(&sum, self->overrides.triple);
    digest_text(&sum, self->overrides.mattr);
    digest_words(&sum, self->overrides.views);
    digest_words(&sum, self->overrides.sets);
    digest_words(&sum, self->points.at[point].sets);
    digest_design(&sum, &self->files, design);
    return sum;
}

static digest window_key(study *self, size_t window) {
    if (!self->folder) {
        return (digest){.low = window};
    }
    digest sum = {.low = self->windows.at[window].region};
    digest_request(&sum, &self->files, &self->windows.at[window].request);
    return sum;
}

static digest run_key(digest point, digest window) {
    digest_bytes(&point, &window, sizeof window);
    return point;
}

/* ---- Checking ---- */

typedef struct checker {
    study *study;
    digest *windows;
    size_t refused; /* the first such point */
} checker;

static int check_point(void *context, size_t point, FILE *out) {
    study *self = ((checker *)context)->study;
    cw_error error = {0};
    cw_design *design = study_load(self, point, &error);
    bool good = design && cw_design_check(design, &error);
    if (good) {
        journal_print_key(point_key(self, point, design), out);
    } else {
        fputs(error.text, out);
    }
    cw_design_free(design);
    return good ? 0 : CW_MAX(error.status, 1);
}

static void refuse(study *self, size_t point, int status, const char *text) {
    const study_point *at = &self->points.at[point];
    cw_error *error = &self->cli->error;
    cw_fail(error, at->where, "%s", text);
    if (at->sets.count) {
        cw_fail_more(error, " (at the point %s)", point_name(self, point));
    }
    error->status = at->where.line ? 1 : status;
}

static bool take_check(void *context, size_t point, int status, const char *text) {
    checker *check = context;
    study *self = check->study;
    if (status > 0 && !self->lenient) {
        /* Workers answer in any order, yet the same mistake must always get the same message. */
        if (point < check->refused) {
            check->refused = point;
            refuse(self, point, status, text);
        }
        return point > 0;
    }
    digest key = {0};
    bool good = status == 0 && journal_parse_key(text, &key);
    for (size_t window = 0; window < self->windows.count; window++) {
        size_t run = study_run_at(self, point, window);
        if (good) {
            self->keys[run] = run_key(key, check->windows[window]);
        } else {
            study_fail(self, run, text);
        }
    }
    return true;
}

bool study_check(study *self) {
    checker check = {self, CW_NEW(self->cli->arena, digest, self->windows.count), SIZE_MAX};
    for (size_t i = 0; i < self->windows.count; i++) {
        check.windows[i] = window_key(self, i);
    }
    pool_plan plan = {self->points.count, self->workers, &check,
                      check_point,        take_check,    .doing = "checking points"};
    return pool_run(self->cli, &plan) && check.refused == SIZE_MAX;
}

study_runs study_pending(const study *self) {
    study_runs runs = {0};
    for (size_t run = 0; run < study_run_count(self); run++) {
        if (!self->failures[run] && !journal_has(&self->journal, self->keys[run])) {
            *CW_PUSH(self->cli->arena, runs) = run;
        }
    }
    return runs;
}

/* ---- Running ---- */

typedef struct runner {
    study *study;
    study_runs runs;
    /* In a worker: the input of its last run, and the design that it was opened for. */
    cw_input *input;
    cw_design *opener;
    size_t point, window;
    cw_error error;
} runner;

/* Whether the point changes components alone, and so nothing that a reader of input looks at. */
static bool keeps_reader(const study_point *point, const cw_design *design) {
    for (size_t i = 0; i < point->sets.count; i++) {
        const char *set = point->sets.at[i];
        bool found = false;
        for (size_t j = 0; j < design->parts.count && !found; j++) {
            const cw_part *part = &design->parts.at[j];
            size_t length = strlen(part->name);
            found = strncmp(set, part->name, length) == 0 && set[length] == '.' &&
                    !cw_is_kind(part->type, "input");
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

/* Parsing a small loop costs more than simulating it, so a worker keeps its input if it can. */
static bool open_input(runner *self, size_t point, size_t window, cw_design *design) {
    const study_point *points = self->study->points.at;
    if (self->input && !self->input->once && self->window == window &&
        strcmp(points[point].core, points[self->point].core) == 0 &&
        keeps_reader(&points[point], design) && keeps_reader(&points[self->point], self->opener)) {
        return true;
    }
    cw_input_close(self->input);
    cw_design_free(self->opener);
    const cw_request *request = &self->study->windows.at[window].request;
    self->opener = design;
    self->point = point;
    self->window = window;
    self->input = request->path ? cw_input_open(design, NULL, request, &self->error) : NULL;
    return self->input || !request->path;
}

static bool simulate(runner *self, size_t run, cw_design *design, FILE *out) {
    study *all = self->study;
    size_t point = run % all->points.count;
    size_t window = run / all->points.count;
    digest variant = point_key(all, point, design);
    if (!open_input(self, point, window, design)) {
        return false;
    }
    cw_input bare = {.request = all->windows.at[window].request};
    cw_model *model = cw_model_new(design, self->input ? self->input : &bare,
                                   all->windows.at[window].region, NULL, &self->error);
    bool good = model && cw_model_run(model);
    digest key = run_key(variant, window_key(all, window));
    if (good && memcmp(&key, &all->keys[run], sizeof key) != 0) {
        good = cw_fail(&self->error, (cw_where){0},
                       "a file of its core, its input or corewire itself changed during the sweep");
    }
    if (good) {
        json_t *result = cw_model_json(model);
        json_dumpf(result, out, CW_JSON_FLAGS | JSON_COMPACT);
        json_decref(result);
    }
    cw_model_free(model);
    return good;
}

static int run_one(void *context, size_t task, FILE *out) {
    runner *self = context;
    size_t run = self->runs.at[task];
    self->error.status = 0;
    cw_design *design = study_load(self->study, run % self->study->points.count, &self->error);
    bool good = design && simulate(self, run, design, out);
    if (design != self->opener) {
        cw_design_free(design);
    }
    if (!good) {
        self->window = SIZE_MAX; /* the input may be at fault */
        fputs(self->error.text, out);
    }
    return !good;
}

static bool take_result(void *context, size_t task, int status, const char *text) {
    const runner *from = context;
    study *self = from->study;
    size_t run = from->runs.at[task];
    if (status == 0) {
        return journal_add(&self->journal, self->keys[run], text, &self->cli->error);
    }
    study_fail(self, run, text);
    return journal_add_error(&self->journal, self->keys[run], text, &self->cli->error);
}

bool study_run(study *self, study_runs runs) {
    runner run = {self, runs};
    pool_plan plan = {runs.count, self->workers, &run,
                      run_one,    take_result,   study_run_count(self) - runs.count};
    return pool_run(self->cli, &plan);
}

bool study_run_all(study *self) {
    return study_open(self, NULL) && study_plan(self) && study_check(self) &&
           study_run(self, study_pending(self));
}

json_t *study_result(const study *self, size_t point, size_t window) {
    return journal_get(&self->journal, self->keys[study_run_at(self, point, window)]);
}
