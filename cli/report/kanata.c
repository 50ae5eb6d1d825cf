/* The file of --kanata. */
#include "cli/report/report.h"

bool report_open_log(cli_context *cli, report_log *log) {
    if (!log->path) {
        return true;
    }
    if (!cw_output_open(&log->output, log->path, &cli->error)) {
        return false;
    }
    log->kanata = cw_kanata_new(cli->arena, log->output.file);
    return true;
}

bool report_commit_log(cli_context *cli, report_log *log) {
    return !log->kanata ||
           (cw_kanata_finish(log->kanata)
                ? cw_output_commit(&log->output, &cli->error)
                : cw_fail(&cli->error, (cw_where){log->path, 0},
                          "no instruction of the run lies in the window; choose an earlier "
                          "--window"));
}
