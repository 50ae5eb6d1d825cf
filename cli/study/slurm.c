#include "cli/study/slurm.h"
#include "cli/common/watch.h"
#include "cli/study/process.h"

#include <dirent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_PAUSE = 30,
    MOST_SILENCES = 5
}; /* between squeue calls; of those, failed in a row */

typedef struct gatherer {
    study *study;
    const char *name; /* of the job */
    cw_map offsets;   /* by file name: how much of a task's journal has been read */
    cw_map waiting;   /* by key: the failure slot of a run that has not been heard of */
    size_t missing, before;
    bool recovering;
} gatherer;

/* The same for every attempt at one sweep, which can so find an earlier attempt's array. */
static const char *job_name(const study *self) {
    char *folder = realpath(self->folder, NULL);
    digest sum = {0};
    digest_text(&sum, folder);
    free(folder);
    return cw_format(self->cli->arena, "corewire-%016" PRIx64, sum.low);
}

static bool on_line(void *context, digest key, const char *result, const char *error) {
    gatherer *gather = context;
    study *self = gather->study;
    void **slot = cw_map_put(self->cli->arena, &gather->waiting, &key, sizeof key);
    if (*slot && error) {
        study_fail(self, (size_t)((const char **)*slot - self->failures), error);
    }
    gather->missing -= *slot != NULL;
    *slot = NULL;
    return !result || journal_has(&self->journal, key) ||
           journal_add(&self->journal, key, result, &self->cli->error);
}

static bool gather_file(gatherer *gather, DIR *folder, const char *name) {
    study *self = gather->study;
    void **offset = cw_map_put(self->cli->arena, &gather->offsets, name, strlen(name));
    *offset = *offset ? *offset : CW_NEW(self->cli->arena, off_t, 1);
    FILE *file = fdopen(openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC), "r");
    bool good = !file || journal_scan(file, *offset, on_line, gather);
    if (file) {
        fclose(file);
    }
    return good;
}

/* With `consume`, the tasks have ended, and their journals go once they have been copied. */
static bool gather_files(gatherer *gather, bool consume) {
    DIR *folder = opendir(gather->study->folder);
    bool good = true;
    for (const struct dirent *entry; good && folder && (entry = readdir(folder));) {
        if (fnmatch("task-*.jsonl", entry->d_name, 0) == 0) {
            good = gather_file(gather, folder, entry->d_name);
            if (good && consume) {
                unlinkat(dirfd(folder), entry->d_name, 0);
            }
        }
    }
    if (folder) {
        closedir(folder);
    }
    return good;
}

/* Runs squeue or scancel on this user's job of that name. */
static bool ask(const gatherer *gather, const char *program, char **output) {
    cli_context *cli = gather->study->cli;
    cw_words command = {0};
    process_add(cli->arena, &command, program, cw_format(cli->arena, "--name=%s", gather->name),
                cw_format(cli->arena, "--user=%ld", (long)getuid()), output ? "--noheader" : NULL,
                "--all", NULL);
    return process_run(cli, command, output);
}

static void describe(void *context, double seconds, char *line, size_t room) {
    const gatherer *gather = context;
    size_t total = study_run_count(gather->study);
    if (gather->recovering) {
        snprintf(line, room, "waiting for the array of an earlier attempt");
    } else {
        cli_describe_bar(gather->before, total - gather->missing, total, seconds, line, room);
    }
}

/* Asks the controller ever more seldom, but at once when all results are in. */
static bool follow(gatherer *gather, cli_watch *watch) {
    cli_context *cli = gather->study->cli;
    double due = 0;
    double pause = 0.25;
    for (unsigned silences = 0; !watch->interrupted;) {
        size_t missing = gather->missing;
        if (!gather_files(gather, false)) {
            return false;
        }
        if (missing && !gather->missing) {
            due = 0;
            pause = 0.25;
        }
        if (cli_seconds() >= due) {
            char *queue = NULL;
            if (ask(gather, "squeue", &queue)) {
                silences = 0;
                if (!*queue) {
                    return true;
                }
            } else if (++silences == MOST_SILENCES || cli->error.status == CLI_INTERRUPTED) {
                return false;
            }
            pause = CW_MIN(pause * 1.25, (double)LONGEST_PAUSE);
            due = cli_seconds() + pause;
        }
        event_base_loopexit(watch->events,
                            &(struct timeval){.tv_sec = pause > 4, .tv_usec = 250000});
        event_base_dispatch(watch->events);
    }
    return cli_fail_quietly(cli, CLI_INTERRUPTED);
}

static bool wait_for_array(gatherer *gather) {
    cli_context *cli = gather->study->cli;
    cli_watch watch = {describe, gather};
    cli_watch_start(&watch);
    bool good = follow(gather, &watch);
    cli_watch_stop(&watch);
    if (!good && cli->error.status == CLI_INTERRUPTED) {
        return ask(gather, "scancel", NULL) && cli_fail_quietly(cli, CLI_INTERRUPTED);
    }
    return good && gather_files(gather, true);
}

static const char *in_folder(const study *self, const char *name) {
    return cw_format(self->cli->arena, "%s/%s", self->folder, name);
}

bool slurm_recover(study *self) {
    const char *script = in_folder(self, "job.sh");
    if (access(script, F_OK) != 0) {
        return true;
    }
    self->submitted = true;
    gatherer gather = {self, job_name(self), .recovering = true};
    bool good = wait_for_array(&gather);
    if (good) {
        unlink(script);
    }
    return good;
}

/* ---- Submitting ---- */

static void print_quoted(const char *word, FILE *out) {
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'') {
            fputs("'\\'", out);
        }
        fputc(*word, out);
    }
    fputc('\'', out);
}

static bool write_script(const study *self, const char *path) {
    cli_context *cli = self->cli;
    char *here = getcwd(NULL, 0);
    cw_output output;
    if (!cw_output_open(&output, path, &cli->error)) {
        free(here);
        return false;
    }
    /* sbatch reads no directive after the first command, which so holds none of the user's text. */
    fputs("#!/bin/sh\nset -e\ncd ", output.file);
    print_quoted(here ? here : ".", output.file);
    free(here);
    fputs("\ntask=", output.file);
    print_quoted(in_folder(self, "task-"), output.file);
    fputs("$SLURM_ARRAY_TASK_ID\nexec ", output.file);
    print_quoted(process_self(cli->arena), output.file);
    fputs(" sweep --task=\"$task\"", output.file);
    for (int i = 1; i < cli->argc; i++) {
        fputc(' ', output.file);
        print_quoted(cli->argv[i], output.file);
    }
    fputs(" >\"$task.log\" 2>&1\n", output.file);
    return cw_output_commit(&output, &cli->error);
}

/* Each task gets every n-th run, so that slow inputs are spread over all of them. */
static bool write_list(const study *self, study_runs runs, size_t task, size_t tasks) {
    cli_context *cli = self->cli;
    cw_output output;
    if (!cw_output_open(&output, cw_format(cli->arena, "%s/task-%zu", self->folder, task),
                        &cli->error)) {
        return false;
    }
    for (size_t i = task; i < runs.count; i += tasks) {
        journal_print_key(self->keys[runs.at[i]], output.file);
        fprintf(output.file, " %zu\n", runs.at[i]);
    }
    return cw_output_commit(&output, &cli->error);
}

static bool submit(const gatherer *gather, study_runs runs, size_t tasks, cw_words options) {
    study *self = gather->study;
    cli_context *cli = self->cli;
    const char *script = in_folder(self, "job.sh");
    for (size_t task = 0; task < tasks; task++) {
        if (!write_list(self, runs, task, tasks)) {
            return false;
        }
    }
    cw_words command = {0};
    process_add(cli->arena, &command, "sbatch", "--parsable", "--output=/dev/null", NULL);
    for (size_t i = 0; i < options.count; i++) {
        process_add(cli->arena, &command, options.at[i], NULL);
    }
    process_add(cli->arena, &command, cw_format(cli->arena, "--job-name=%s", gather->name),
                cw_format(cli->arena, "--array=0-%zu", tasks - 1),
                cw_format(cli->arena, "%s%s", script[0] == '/' ? "" : "./", script), NULL);
    char *job = NULL;
    if (!write_script(self, script) || !process_run(cli, command, &job)) {
        unlink(script);
        return false;
    }
    self->submitted = true;
    fprintf(stderr, "submitted %zu runs as Slurm job %s, an array of %zu\n", runs.count,
            cw_trim(job), tasks);
    return true;
}

bool slurm_run(study *self, size_t tasks, cw_words sbatch_options) {
    cw_arena *arena = self->cli->arena;
    study_runs runs = study_pending(self);
    gatherer gather = {self, job_name(self), .before = study_run_count(self) - runs.count};
    for (size_t i = 0; i < runs.count; i++) {
        void **slot = cw_map_put(arena, &gather.waiting, &self->keys[runs.at[i]], sizeof(digest));
        gather.missing += !*slot;
        *slot = &self->failures[runs.at[i]];
    }
    tasks = CW_MIN(tasks, runs.count);
    if (!tasks) {
        return true;
    }
    if (!(submit(&gather, runs, tasks, sbatch_options) && wait_for_array(&gather))) {
        return false;
    }
    unlink(in_folder(self, "job.sh"));
    for (size_t i = 0; i < runs.count; i++) {
        if (!self->failures[runs.at[i]] && !journal_has(&self->journal, self->keys[runs.at[i]])) {
            study_fail(self, runs.at[i],
                       cw_format(arena, "its task ended early; see sacct and %s/task-%zu.log",
                                 self->folder, i % tasks));
        }
    }
    return true;
}

/* ---- On a node ---- */

bool slurm_open_task(study *self, const char *list) {
    const char *name = strrchr(list, '/');
    if (!name) {
        return cli_misuse(self->cli, "--task is for the script that --slurm writes");
    }
    const char *processors = getenv("SLURM_CPUS_PER_TASK");
    if (!processors || !cw_parse_uint(processors, &self->workers)) {
        self->workers = 1;
    }
    self->task = true;
    self->folder = cw_strndup(self->cli->arena, list, (size_t)(name - list));
    return study_open(self, cw_format(self->cli->arena, "%s.jsonl", name + 1));
}

bool slurm_run_task(study *self, const char *list) {
    cli_context *cli = self->cli;
    cw_text text;
    if (!cw_text_read(&text, cli->arena, list, (cw_where){0}, &cli->error)) {
        return false;
    }
    study_runs runs = {0};
    for (char *line; (line = cw_text_line(&text));) {
        digest key;
        uint64_t run = 0;
        if (!journal_parse_key(line, &key) ||
            !cw_parse_uint(cw_trim(line + JOURNAL_KEY_DIGITS), &run) ||
            run >= study_run_count(self)) {
            return cw_fail(&cli->error, text.where, "the sweep has changed since it was submitted");
        }
        self->keys[run] = key;
        if (!journal_has(&self->journal, key)) { /* as it may, if Slurm has requeued the task */
            *CW_PUSH(cli->arena, runs) = run;
        }
    }
    return study_run(self, runs);
}
