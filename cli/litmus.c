#include "cli/command.h"
#include "components/litmus/session.h"

#include <fts.h>
#include <string.h>

enum { DEFAULT_UNROLL = 2, DEFAULT_STATES = 2000000 };

static const cli_option reports[] = {
    CLI_OPTION("explain", FLAG, litmus_settings, explain,
               .help = "show an order that reaches the condition, or the rules that forbid it"),
    CLI_OPTION("against", TEXT, litmus_settings, against, .value = "RULES|LOG",
               .help =
                   "list the tests that differ under other rules, or in a herd7 or litmus7 log"),
    CLI_OPTION("unused", FLAG, litmus_settings, unused,
               .help = "list the rules whose removal changes none of the tests"),
};

static const cli_option timing[] = {
    CLI_OPTION("timed", COUNT, litmus_settings, runs, .value = "RUNS", .min = 1,
               .help = "run each test on the pipeline, and print a histogram of states"),
    CLI_OPTION("seed", COUNT, litmus_settings, seed, .value = "N",
               .help = "of the random delays (default 1)"),
    CLI_OPTION("set", EACH, litmus_settings, sets, .value = "SECTION.KEY=VALUE",
               .help = "change the machine, as in lsu.enforce=stall"),
};

static const cli_option bounds[] = {
    CLI_OPTION("unroll", COUNT, litmus_bounds, unroll, .value = "N",
               .help = "times that a loop may repeat (default 2)"),
    CLI_OPTION("max-states", COUNT, litmus_bounds, states, .value = "N", .min = 1,
               .help = "machine states to search in one test (default 2M)"),
};

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool report(cli_context *cli) {
    fflush(stdout);
    fprintf(stderr, "%s\n", cli->error.text);
    return false;
}

static bool is_test(const FTSENT *entry) {
    const char *suffix = strrchr(entry->fts_name, '.');
    return entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC &&
           (entry->fts_level == FTS_ROOTLEVEL ||
            (suffix && strcasecmp(suffix, ".litmus") == 0 && entry->fts_name[0] != '.'));
}

/* Runs a file, or every test in and below a folder. */
static bool run_all(cli_context *cli, litmus_session *session, const char *path) {
    char *roots[] = {cw_strdup(cli->arena, path), NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL, by_name);
    bool good = true;
    bool found = false;
    for (const FTSENT *entry = NULL; walk && !ferror(stdout) && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR) {
            cw_fail(&cli->error, (cw_where){entry->fts_path, 0}, "cannot read it: %s",
                    strerror(entry->fts_errno));
            good = report(cli);
        } else if (is_test(entry)) {
            found = true;
            good &= litmus_run(session, entry->fts_path, &cli->error) || report(cli);
        }
    }
    if (walk) {
        fts_close(walk);
    }
    if (good && !found && !ferror(stdout)) {
        cw_fail(&cli->error, (cw_where){path, 0}, "there is no file called *.litmus in it");
        return report(cli);
    }
    return good;
}

static bool run(cli_context *cli) {
    litmus_settings s = {.bounds = {DEFAULT_UNROLL, DEFAULT_STATES}, .seed = 1};
    cli_group groups[] = {CLI_GROUP("Reports", reports, &s), CLI_GROUP("Timed runs", timing, &s),
                          CLI_GROUP("Bounds", bounds, &s.bounds)};
    cli_parse(cli, groups, CW_COUNT(groups), 2, SIZE_MAX);
    s.rules = cli->operands.at[0];
    if (s.explain && (s.against || s.unused)) {
        return cli_misuse(cli, "--explain goes with the states, which --%s does not print",
                          s.against ? "against" : "unused");
    }
    if (s.runs ? s.unused : s.sets.count) {
        return cli_misuse(cli, s.runs
                                   ? "--unused needs every allowed state; leave out --timed"
                                   : "--set changes the machine of timed runs; add --timed RUNS");
    }
    litmus_session *session = litmus_begin(&s, cli->registry, stdout, cli->arena, &cli->error);
    if (!session) {
        return false;
    }
    bool good = true;
    for (size_t i = 1; i < cli->operands.count; i++) {
        good &= run_all(cli, session, cli->operands.at[i]);
    }
    litmus_end(session);
    return good || cli_fail_quietly(cli, 1);
}

CLI_COMMAND(litmus, .run = run, .usage = "RULES FILE... [options]",
            .summary = "list the outcomes that ordering rules allow on litmus tests",
            .details =
                "RULES is sc, tso, pso, rvwmo, armv8, the path of a rule table, or a plug-in.\n"
                "Each FILE is a test in herd's format, or a folder of them.");
