#include "cli/calibrate/calibrate.h"
#include "cli/command.h"
#include "cli/report/report.h"

typedef struct settings {
    cw_overrides core;
    const char *reference, *emit, *fit;
    bool json, csv;
} settings;

static const cli_option options[] = {
    CLI_OPTION("reference", TEXT, settings, reference, .value = "FILE.csv",
               .help = "take the figures from this file instead of timing the host"),
    CLI_OPTION("emit", TEXT, settings, emit, .value = "DIR",
               .help = "only write the microbenchmarks as assembly, with a blank CSV"),
    CLI_OPTION("fit", TEXT, settings, fit, .value = "FILE.ini",
               .help = "write an overlay with the parameters that the reference identifies"),
    CLI_OPTION("json", FLAG, settings, json, .help = "print one JSON object"),
    CLI_OPTION("csv", FLAG, settings, csv, .help = "print the model's figures, as a reference"),
};

static bool fit(cli_context *cli, suite *all, const char *path) {
    size_t given = all->overrides.sets.count;
    fitted_keys keys = suite_fit(all);
    all->model = CW_NEW(cli->arena, figure, probe_count);
    suite_run_model(all);
    cw_output overlay;
    if (!cw_output_open(&overlay, path, &cli->error)) {
        return false;
    }
    suite_write_overlay(all, given, keys, overlay.file);
    return cw_output_commit(&overlay, &cli->error);
}

static bool compare(cli_context *cli, const settings *s, suite *all) {
    if (!s->reference && !s->csv) {
        suite_run_host(all);
    }
    suite_run_model(all);
    const figure *before = all->model;
    if (s->fit && !fit(cli, all, s->fit)) {
        return false;
    }
    if (s->csv) {
        calibrate_print_csv(before);
    } else {
        (s->json ? calibrate_print_json : calibrate_print_table)(all, before,
                                                                 s->fit ? all->model : NULL);
    }
    return true;
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {CLI_GROUP("Options", options, &s), cli_core_group(&s.core)};
    cli_parse(cli, groups, CW_COUNT(groups), 1, 1);
    if (s.core.views.count) {
        return cli_misuse(cli, "no run is shown; leave out --view");
    }
    if ((s.emit || s.csv) && (s.reference || s.fit || s.json || (s.emit && s.csv))) {
        return cli_misuse(cli, "--%s compares nothing; give it alone", s.emit ? "emit" : "csv");
    }
    suite all = {cli->registry, cli->arena, cli->operands.at[0], s.core};
    if (!suite_open(&all, &cli->error) ||
        (s.reference && !calibrate_read_reference(cli, s.reference, all.reference))) {
        return false;
    }
    if (s.emit) {
        return probes_emit(s.emit, all.isa, cli->arena, &cli->error);
    }
    if (!s.reference && !s.csv && (all.isa != PROBE_X86 || !native_host())) {
        return cli_misuse(cli,
                          "only x86-64 is timed on the host; time what --emit writes on a machine "
                          "for %s, and give the figures with --reference",
                          probe_isa_names[all.isa]);
    }
    return report_check_output(cli, s.fit, &s.reference, 1) && compare(cli, &s, &all);
}

CLI_COMMAND(calibrate, .run = run, .usage = "CORE [options]",
            .summary = "compare a core with real hardware on microbenchmarks, and fit it",
            .details = "Each microbenchmark runs on the model and, without --reference, on this\n"
                       "host. The instruction set is the core's, or that of --triple.");
