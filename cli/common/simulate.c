#include "cli/common/simulate.h"

#include <event2/event.h>
#include <inttypes.h>

enum { SLICE = 20000 }; /* active cycles: a few milliseconds */

static void describe(void *model, double seconds, char *line, size_t room) {
    size_t count = 0;
    const cw_core *cores = cw_model_cores(model, &count);
    double retired = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        retired += (double)cores[i].retired;
        total += (double)cores[i].stream.total;
    }
    char share[16] = "";
    if (total >= retired && total > 0) {
        snprintf(share, sizeof share, " (%.0f%%)", 100 * retired / total);
    }
    uint64_t cycles = cw_model_cycles(model);
    snprintf(line, room, "%.1f M instructions%s, IPC %.2f, %.1f M a second", retired / 1e6, share,
             cycles ? (double)cw_model_instructions(model) / (double)cycles : 0,
             retired / 1e6 / seconds);
}

cli_outcome cli_simulate(cw_model *model) {
    cli_watch watch = {describe, model};
    cw_state state = cw_model_step(model, SLICE);
    /* Most runs are over by now, and never pay for an event loop. */
    if (state == CW_RUNNING) {
        cli_watch_start(&watch);
        while (state == CW_RUNNING && !watch.interrupted) {
            state = cw_model_step(model, SLICE);
            event_base_loop(watch.events, EVLOOP_NONBLOCK);
        }
        cli_watch_stop(&watch);
    }
    /* Ctrl-C also reaches a simulated program, whose death is then no error of its own. */
    if (watch.interrupted) {
        return CLI_PARTIAL;
    }
    return state == CW_FINISHED ? CLI_FINISHED : CLI_FAILED;
}

bool cli_options_suit(cli_context *cli, const cw_request *request, bool block) {
    if (request->iterations && !block) {
        return cli_misuse(cli, "--iterations repeats only assembly and listings; use --max");
    }
    if (request->function && block) {
        return cli_misuse(cli, "--function needs a program or its recording");
    }
    return request->program || !(request->qemu || request->qemu_cpu) ||
           cli_misuse(cli, "--qemu and --qemu-cpu need a program, after --");
}

bool cli_options_apply(cli_context *cli, const cw_model *model, const cw_input *input) {
    size_t count = 0;
    const cw_core *cores = cw_model_cores(model, &count);
    bool block = !input->request.function; /* if the cores have inputs of their own */
    for (size_t i = 0; i < count; i++) {
        block = cores[i].input == input ? cores[i].stream.block != NULL : block;
    }
    return cli_options_suit(cli, &input->request, block);
}

void cli_mark_partial(const cw_model *model, FILE *out) {
    fprintf(out, "PARTIAL RESULTS: interrupted after %" PRIu64 " instructions\n\n",
            cw_model_instructions(model));
}
