#include "cli/sweep/sweep.h"
#include "cli/command.h"
#include "cli/report/report.h"
#include "cli/study/sensitivity.h"
#include "cli/study/slurm.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_TASKS = 256 };

typedef struct settings {
    sweep sweep;
    cw_request request;
    const char *output, *html, *task;
    cw_words sbatch;
    uint64_t jobs;
    bool json, slurm;
} settings;

static const cli_option point_options[] = {
    CLI_OPTION("vary", EACH, sweep, vary, .value = "SECTION.KEY=V1,V2,...",
               .help = "values, or ranges: 1..4, 8..64+8, 16K..256Kx2"),
    CLI_OPTION("points", TEXT, sweep, points_file, .value = "FILE",
               .help = "a CSV file with a column a key and a row a point"),
    CLI_OPTION("sample", COUNT, sweep, sample, .value = "N", .min = 1,
               .help = "run only N of the points, drawn at random"),
    CLI_OPTION("seed", COUNT, sweep, seed, .value = "N", .help = "of that draw; 0 by default"),
    CLI_OPTION("manifest", TEXT, sweep, manifest, .value = "FILE",
               .help = "a CSV file of weighted windows of inputs"),
    CLI_OPTION("baseline", MAYBE, sweep, baseline, .value = "[KEY=VALUE,...]",
               .help = "add means, and speed-ups over the core as it is or so changed"),
};

static const cli_option run_options[] = {
    CLI_OPTION("output", TEXT, settings, output, .letter = 'o', .value = "FILE",
               .help = "write the results here, and resume if interrupted"),
    CLI_OPTION("json", FLAG, settings, json, .help = "JSON Lines, as for a FILE.jsonl, not CSV"),
    CLI_OPTION("html", TEXT, settings, html, .value = "FILE", .help = "also write a page of plots"),
    CLI_OPTION("jobs", COUNT, settings, jobs, .letter = 'j', .value = "N", .min = 1, .max = 100000,
               .help = "workers (one a processor), or Slurm tasks (256)"),
    CLI_OPTION("slurm", FLAG, settings, slurm, .help = "run the points as a Slurm job array"),
    CLI_OPTION("sbatch", EACH, settings, sbatch, .value = "OPTION",
               .help = "pass this on, as in --sbatch=--time=2:00:00"),
    CLI_OPTION("task", TEXT, settings, task, .value = "LIST"),
};

static bool add_windows(cli_context *cli, settings *s) {
    size_t inputs = cli->operands.count - 1;
    if (s->sweep.manifest && inputs > 1) {
        return cli_misuse(cli, "with --manifest, name the inputs in the manifest");
    }
    for (size_t i = 0; i < CW_MAX(inputs, 1); i++) {
        if (!cli_choose_input(cli, &s->request, i + 1, false)) {
            return false;
        }
        if (!s->sweep.manifest) {
            study_add_window(&s->sweep.study, &s->request);
        }
    }
    return !s->sweep.manifest || sweep_read_manifest(&s->sweep, &s->request);
}

static bool check_options(cli_context *cli, settings *s) {
    if (s->slurm && study_names_stream(s->output)) {
        return cli_misuse(cli, "--slurm needs -o FILE, in a folder that the nodes share");
    }
    if (s->sbatch.count && !s->slurm) {
        return cli_misuse(cli, "--sbatch needs --slurm");
    }
    if (s->slurm && s->sweep.manifest && study_names_stream(s->sweep.manifest)) {
        return cli_misuse(cli, "with --slurm, the manifest must be a file that the nodes can read");
    }
    if (s->slurm && s->sweep.points_file && study_names_stream(s->sweep.points_file)) {
        return cli_misuse(cli, "with --slurm, the points must be a file that the nodes can read");
    }
    s->json |= fnmatch("*.json", s->output, FNM_CASEFOLD) == 0 ||
               fnmatch("*.jsonl", s->output, FNM_CASEFOLD) == 0;
    const char *sources[] = {s->sweep.manifest, s->sweep.points_file};
    return sensitivity_refuse(cli, &s->sweep.study.overrides) &&
           cli_outputs_differ(cli, s->output, s->html) &&
           report_check_output(cli, s->output, sources, CW_COUNT(sources)) &&
           report_check_output(cli, s->html, sources, CW_COUNT(sources));
}

static bool prepare(study *all) {
    return study_keep_inputs(all) && study_find_regions(all) && study_plan(all);
}

static bool run_pending(cli_context *cli, settings *s) {
    study *all = &s->sweep.study;
    if (s->html && study_run_count(all) > SWEEP_MOST_PLOTTED) {
        return cli_misuse(cli, "--html plots at most %d runs; use --sample", SWEEP_MOST_PLOTTED);
    }
    if (!study_check(all)) {
        return false;
    }
    study_runs runs = study_pending(all);
    size_t done = study_run_count(all) - runs.count - all->failure_count;
    if (done) {
        fprintf(stderr, "resuming: %zu of %zu runs are done\n", done, study_run_count(all));
    }
    return s->slurm ? slurm_run(all, s->jobs ? s->jobs : DEFAULT_TASKS, s->sbatch)
                    : study_run(all, runs);
}

static bool write_results(cli_context *cli, const settings *s) {
    cw_output output;
    if (!cw_output_open(&output, s->output, &cli->error)) {
        return false;
    }
    json_t *page = s->html ? report_page("sweep", cli->operands.at[0]) : NULL;
    sweep_write(&s->sweep, s->json, output.file, page);
    bool good =
        cw_output_commit(&output, &cli->error) && (!page || report_write_html(cli, page, s->html));
    json_decref(page);
    return good;
}

/* Removes only what a sweep puts there. */
static void remove_folder(const char *path) {
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch("@(journal.jsonl|task-[0-9]*|input-[0-9]*)", entry->d_name, FNM_EXTMATCH) ==
            0) {
            unlinkat(dirfd(folder), entry->d_name, 0);
        }
    }
    if (folder) {
        closedir(folder);
    }
    rmdir(path);
}

static bool run_sweep(cli_context *cli, settings *s) {
    study *all = &s->sweep.study;
    all->workers = s->slurm ? 0 : s->jobs;
    all->folder =
        study_names_stream(s->output) ? NULL : cw_format(cli->arena, "%s.sweep", s->output);
    if (!study_open(all, "journal.jsonl")) {
        return false;
    }
    bool good = (!all->folder || slurm_recover(all)) && prepare(all) && run_pending(cli, s) &&
                (all->failure_count == study_run_count(all) || write_results(cli, s));
    bool unfinished = !good || all->failure_count;
    bool kept = unfinished && all->folder && (all->journal.entries.count || all->submitted);
    if (all->folder && !kept) {
        remove_folder(all->folder);
    }
    const char *advice = kept ? "; the same command runs just the rest" : "";
    if (!good && cli->error.status == CLI_INTERRUPTED) {
        fprintf(stderr, "%s: interrupted%s\n", cli->name, advice);
    }
    return good &&
           (!all->failure_count || cw_fail(&cli->error, (cw_where){cli->name, 0},
                                           "%zu of %zu runs failed and have no row%s",
                                           all->failure_count, study_run_count(all), advice));
}

static bool run(cli_context *cli) {
    settings s = {.sweep.study.cli = cli, .output = "-"};
    study *all = &s.sweep.study;
    cli_group groups[] = {CLI_GROUP("Points", point_options, &s.sweep),
                          cli_core_group(&all->overrides), cli_input_group(&s.request),
                          CLI_GROUP("Running and results", run_options, &s)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, SIZE_MAX);
    bool good =
        (s.task || check_options(cli, &s)) && sweep_add_points(&s.sweep, cli->operands.at[0]) &&
        add_windows(cli, &s) &&
        (s.task ? slurm_open_task(all, s.task) && prepare(all) && slurm_run_task(all, s.task)
                : run_sweep(cli, &s));
    study_close(all);
    return good;
}

CLI_COMMAND(sweep, .run = run,
            .usage = "CORE INPUT... --vary SECTION.KEY=V1,V2,... [options]\n"
                     "CORE --vary SECTION.KEY=V1,V2,... [options] -- PROGRAM [ARG]...",
            .summary = "run many variants of a core, here or on a Slurm cluster");
