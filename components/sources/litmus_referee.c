/* Starts the threads of a litmus test together, and hands in their reports after each run. */
#include <corewire/events.h>
#include <corewire/litmus.h>
#include <corewire/model.h>

typedef struct referee {
    cw_component base;
    cw_out go;

    const cw_litmus_job *job;
    uint64_t run;
    cw_cycle started;
    const cw_litmus_report *reports[CW_LITMUS_MAX_THREADS];
    size_t finished;
} referee;

static void next_run(void *state, cw_msg msg) {
    (void)msg;
    referee *self = state;
    self->finished = 0;
    self->started = cw_now(&self->base);
    cw_send(&self->go, cw_msg_of(NULL, self->run < self->job->runs ? ++self->run : 0));
}

static void on_finished(void *state, cw_msg msg) {
    referee *self = state;
    const cw_litmus_report *report = msg.data;
    const cw_litmus_job *job = self->job;
    self->reports[report->thread] = report;
    if (++self->finished < job->test->thread_count) {
        return;
    }
    job->finished(job->context, self->reports, self->run, self->started);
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
    CW_IN(finished, cw_litmus_report_msg, on_finished, .flags = CW_LATCHED | CW_MANY,
          .help = "from each thread, at the end of its run"),
    CW_OUT(referee, go, cw_count_msg, .help = "the next run's number, or 0 after the last"),
};

CW_TYPE(litmus_referee, referee, .kind = "referee", CW_PORTS(ports), .init = init, .start = start,
        .help = "starts each run of a timed litmus test, and counts its final state");
