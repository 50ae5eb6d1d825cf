/* The Kanata log format: commands in the order of time, separated by tabs. */
#include "cli/report/report.h"

#include <stdlib.h>

/* The columns of an instruction in the pipeline view's JSON. */
enum { SEQ, CODE, FETCHED, DISPATCHED, READY, ISSUED, COMPLETED, ENDED, FLUSHED, PRODUCERS, WAITS };

/* Konata draws dependencies between the stages whose names have an X. */
static const char *const stages[] = {
    [FETCHED] = "F", [DISPATCHED] = "Ds", [READY] = "Rd", [ISSUED] = "X", [COMPLETED] = "Cm"};

typedef struct thread {
    const json_t *view;
    size_t number;
    json_int_t *ids; /* by instruction: one more than its number in the log, once it has begun */
} thread;

typedef struct change {
    json_int_t cycle;
    const thread *thread;
    uint32_t instruction, column;
} change;

typedef struct writer {
    cw_arena *arena;
    FILE *out;
    CW_LIST(change) changes;
    json_int_t now, begun, retired;
} writer;

static json_int_t number_at(const json_t *array, size_t at) {
    return json_integer_value(json_array_get(array, at));
}

static const json_t *row_of(const thread *of, size_t instruction) {
    return json_array_get(json_object_get(of->view, "instructions"), instruction);
}

/* An instruction that was still in flight at the end is left out, since each must end. */
static void add_thread(writer *self, const json_t *view, size_t number, json_int_t origin) {
    size_t count = json_array_size(json_object_get(view, "instructions"));
    thread *new = CW_NEW(self->arena, thread, 1);
    *new = (thread){view, number, CW_NEW(self->arena, json_int_t, count + 1)};
    for (uint32_t i = 0; i < count; i++) {
        const json_t *row = row_of(new, i);
        json_int_t latest = 0;
        for (uint32_t column = FETCHED; column <= ENDED; column++) {
            if (json_is_integer(json_array_get(row, column)) &&
                json_is_integer(json_array_get(row, ENDED))) {
                latest = CW_MAX(latest, number_at(row, column));
                *CW_PUSH(self->arena, self->changes) = (change){origin + latest, new, i, column};
            }
        }
    }
}

static int by_time(const void *left, const void *right) {
    const change *a = left;
    const change *b = right;
    if (a->cycle != b->cycle) {
        return a->cycle < b->cycle ? -1 : 1;
    }
    if (a->thread != b->thread) {
        return a->thread->number < b->thread->number ? -1 : 1;
    }
    if (a->instruction != b->instruction) {
        return a->instruction < b->instruction ? -1 : 1;
    }
    return (a->column > b->column) - (a->column < b->column);
}

static void write_text(const json_t *string, FILE *out) {
    for (const char *at = json_string_value(string); at && *at; at++) {
        putc((unsigned char)*at < ' ' ? ' ' : *at, out);
    }
}

static void write_labels(const writer *self, const thread *of, const json_t *row, json_int_t id) {
    const json_t *code =
        json_array_get(json_object_get(of->view, "code"), (size_t)number_at(row, CODE));
    fprintf(self->out, "L\t%lld\t0\t", id);
    write_text(json_array_get(code, 1), self->out);
    fputs(": ", self->out);
    write_text(json_array_get(code, 0), self->out);
    putc('\n', self->out);
    const json_t *waits = json_array_get(row, WAITS);
    for (size_t i = 0; i < json_array_size(waits); i += 3) {
        fprintf(self->out, "L\t%lld\t1\twaited %lld: ", id, number_at(waits, i + 1));
        write_text(
            json_array_get(json_object_get(of->view, "reasons"), (size_t)number_at(waits, i)),
            self->out);
        fputs(". \n", self->out);
    }
}

static void write_change(writer *self, const change *it) {
    const json_t *row = row_of(it->thread, it->instruction);
    json_int_t *ids = it->thread->ids;
    if (!ids[it->instruction]) {
        fprintf(self->out, "I\t%lld\t%lld\t%zu\n", self->begun, number_at(row, SEQ),
                it->thread->number);
        write_labels(self, it->thread, row, self->begun);
        ids[it->instruction] = ++self->begun;
    }
    json_int_t id = ids[it->instruction] - 1;
    if (it->column == ENDED) {
        json_int_t flushed = number_at(row, FLUSHED);
        fprintf(self->out, "R\t%lld\t%lld\t%lld\n", id, self->retired, flushed);
        self->retired += !flushed;
        return;
    }
    fprintf(self->out, "S\t%lld\t0\t%s\n", id, stages[it->column]);
    const json_t *producers = json_array_get(row, PRODUCERS);
    for (size_t i = 0; it->column == ISSUED && i < json_array_size(producers); i++) {
        if (ids[number_at(producers, i)]) {
            fprintf(self->out, "W\t%lld\t%lld\t0\n", id, ids[number_at(producers, i)] - 1);
        }
    }
}

static void write_run(writer *self, const json_t *result) {
    const char *name = NULL;
    json_t *view = NULL;
    size_t threads = 0;
    self->changes.count = 0;
    json_object_foreach (json_object_get(result, "views"), name, view) {
        if (json_object_get(view, "reasons") && json_object_get(view, "code")) {
            add_thread(self, view, threads++, self->now);
        }
    }
    if (self->changes.count) {
        qsort(self->changes.at, self->changes.count, sizeof(change), by_time);
    }
    for (const change *it = self->changes.at; it < self->changes.at + self->changes.count; it++) {
        if (!self->begun) {
            fprintf(self->out, "C=\t%lld\n", it->cycle);
        } else if (it->cycle > self->now) {
            fprintf(self->out, "C\t%lld\n", it->cycle - self->now);
        }
        self->now = it->cycle;
        write_change(self, it);
    }
}

bool report_write_kanata(cli_context *cli, const json_t *page, const char *path) {
    cw_output output;
    if (!cw_output_open(&output, path, &cli->error)) {
        return false;
    }
    writer self = {cli->arena, output.file};
    fputs("Kanata\t0004\n", self.out);
    const json_t *runs = json_object_get(page, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        write_run(&self, json_object_get(json_array_get(runs, i), "result"));
    }
    if (!self.begun) {
        cw_output_discard(&output);
        return cw_fail(&cli->error, (cw_where){path, 0},
                       "no instruction of the run lies in the window; choose an earlier --window, "
                       "and a core with a pipeline");
    }
    return cw_output_commit(&output, &cli->error);
}
