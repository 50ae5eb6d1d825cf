/* Starts the threads of a litmus test together, and counts the state that each run ends in. */
#include "timed.h"

#include <corewire/events.h>
#include <corewire/model.h>

const cw_msg_type litmus_report_msg = {.name = "litmus_report",
                                       .help = "what a litmus thread did in one run"};

typedef struct referee {
    cw_component base;
    cw_out go;

    const litmus_job *job;
    uint64_t run;
    cw_cycle started;
    const litmus_report *reports[LITMUS_MAX_THREADS];
    size_t finished;
    litmus_final final;
} referee;

static void next_run(void *state, cw_msg msg) {
    (void)msg;
    referee *self = state;
    self->finished = 0;
    self->started = cw_now(&self->base);
    cw_send(&self->go, cw_msg_of(NULL, self->run < self->job->runs ? ++self->run : 0));
}

/* A variable ends with the write that has all its others behind it. */
static void find_final_memory(referee *self, const litmus_test *test) {
    size_t depths[LITMUS_MAX_VARIABLES] = {0};
    for (size_t i = 0; i < test->variable_count; i++) {
        self->final.variables[i] = test->variables[i]->initial;
    }
    for (size_t t = 0; t < test->thread_count; t++) {
        for (size_t i = 0; i < self->reports[t]->events.count; i++) {
            const litmus_event *event = &self->reports[t]->events.at[i];
            size_t variable = litmus_variable_at(test, event->address);
            size_t depth = 0;
            for (const cw_datum *write = event->write; write && litmus_run_of(write) == self->run;
                 write = write->old) {
                depth++;
            }
            if (event->write && variable < test->variable_count && depth > depths[variable]) {
                depths[variable] = depth;
                self->final.variables[variable] = litmus_stored(
                    test->variables[variable], event->instr->size, event->write->value);
            }
        }
    }
}

static void on_finished(void *state, cw_msg msg) {
    referee *self = state;
    const litmus_report *report = msg.data;
    litmus_outcome *outcome = self->job->outcome;
    self->reports[report->thread] = report;
    for (size_t reg = 0; reg < LITMUS_REGISTERS; reg++) {
        self->final.registers[report->thread][reg] = report->registers[reg];
    }
    if (++self->finished < outcome->test->thread_count) {
        return;
    }
    find_final_memory(self, outcome->test);
    if (litmus_record(outcome, &self->final) && self->job->explain) {
        litmus_keep_run(outcome, self->reports, self->started);
    }
    cw_at(self->base.kernel, cw_now(&self->base) + 1, CW_RETIRE, next_run, self, msg);
}

static bool init(void *state) {
    referee *self = state;
    self->job = cw_model_context(self->base.model);
    return self->job || cw_refuse(&self->base, NULL,
                                  "a litmus_referee needs a test; use corewire litmus --timed");
}

static void start(void *self) { next_run(self, cw_msg_of(NULL, 0)); }

static const cw_port ports[] = {
    CW_IN(finished, litmus_report_msg, on_finished, .flags = CW_LATCHED | CW_MANY,
          .help = "from each thread, at the end of its run"),
    CW_OUT(referee, go, cw_count_msg, .help = "the next run's number, or 0 after the last"),
};

CW_TYPE(litmus_referee, referee, .kind = "referee", CW_PORTS(ports), .init = init, .start = start,
        .help = "starts each run of a timed litmus test, and counts its final state");
