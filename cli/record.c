#include "cli/command.h"
#include "cli/report/report.h"

#include <corewire/recording.h>

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef struct settings {
    cw_overrides overrides;
    cw_request request;
    const char *output;
} settings;

static const cli_option options[] = {
    CLI_OPTION("output", TEXT, settings, output, .letter = 'o', .value = "FILE",
               .help = "the file to write, or - for standard output"),
    CLI_OPTION("set", EACH, settings, overrides.sets, .value = "program.KEY=VALUE",
               .help = "see `corewire describe program`"),
};

static cw_recording progress; /* a signal handler has no other way to it */

static void on_signal(int number) { progress.cancelled = number; }

/* So that no half-written file is left. A second signal ends the command at once. */
static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < CW_COUNT(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) {
            action = (struct sigaction){.sa_handler = on_signal,
                                        .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
            sigaction(numbers[i], &action, NULL);
        }
    }
}

/* The recording must replace neither the program nor a file that it is given. */
static bool spares_program(cli_context *cli, const char *output) {
    size_t count = 0;
    while (cli->program[count]) {
        count++;
    }
    return report_check_output(cli, output, (const char *const *)cli->program, count);
}

static bool run(cli_context *cli) {
    settings s = {0};
    cli_group groups[] = {CLI_GROUP("Options", options, &s), cli_input_group(&s.request)};
    cli_parse(cli, groups, CW_COUNT(groups), 0, 0);
    if (!cli->program || !*cli->program) {
        return cli_misuse(cli, "give the program to record after --");
    }
    if (!s.output || (strcmp(s.output, "-") == 0 && isatty(STDOUT_FILENO))) {
        return cli_misuse(cli, "give the file to write with -o FILE");
    }
    if (!cli_choose_input(cli, &s.request, 0, true) || !spares_program(cli, s.output)) {
        return false;
    }
    const char *core = cw_registry_path(cli->registry, cli->arena, "configs/parts/recorder.ini");
    cw_design *design = cw_design_load(cli->registry, core, &s.overrides, &cli->error);
    catch_signals();
    bool good = design && cw_record_program(design, &s.request, s.output, &progress, &cli->error);
    cw_design_free(design);
    if (progress.written) {
        fprintf(stderr, "recorded %" PRIu64 " instructions in %" PRIu64 " bytes, %.3f for each\n",
                progress.instructions, progress.bytes,
                (double)progress.bytes / (double)progress.instructions);
    } else if (progress.cancelled) {
        raise(progress.cancelled);
    }
    return good;
}

CLI_COMMAND(record, .run = run, .usage = "-o FILE [options] -- PROGRAM [ARG]...",
            .summary = "write a program's run to a file that any core can replay",
            .details =
                "`corewire run CORE FILE` then gives the same result as the program itself with\n"
                "the same options, and needs no QEMU.");
