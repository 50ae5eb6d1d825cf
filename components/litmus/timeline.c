/* One timed run as an order of accesses, and as a timeline of the pipelines. */
#include "timed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_CHART = 120 };

typedef struct entry {
    const cw_litmus_event *event;
    unsigned thread;
} entry;

typedef CW_LIST(entry) entries;
typedef CW_LIST(cw_cycle) cycles;

static bool is_access(const cw_litmus_event *event) {
    return !event->squashed && event->at[CW_LITMUS_PERFORMED] &&
           (event->write || event->instr->kind != CW_LITMUS_CONDITIONAL);
}

static int by_performing(const void *first, const void *second) {
    const entry *a = first;
    const entry *b = second;
    if (a->event->at[CW_LITMUS_PERFORMED] != b->event->at[CW_LITMUS_PERFORMED]) {
        return a->event->at[CW_LITMUS_PERFORMED] < b->event->at[CW_LITMUS_PERFORMED] ? -1 : 1;
    }
    return a->thread != b->thread ? (int)a->thread - (int)b->thread : (int)(a->event - b->event);
}

static litmus_step step_of(const entries *accesses, size_t at) {
    const cw_litmus_event *event = accesses->at[at].event;
    bool reads =
        event->instr->kind != CW_LITMUS_STORE && event->instr->kind != CW_LITMUS_CONDITIONAL;
    litmus_step step = {.instr = event->instr,
                        .thread = accesses->at[at].thread,
                        .tags = (reads ? CW_TAG_R : 0) | (event->write ? CW_TAG_W : 0),
                        .address = event->address,
                        .read = event->loaded,
                        .written = event->write ? event->write->value : 0,
                        .forwarded = event->forwarded};
    const cw_litmus_event *oldest = event;
    for (size_t i = 0; i < accesses->count; i++) {
        const entry *other = &accesses->at[i];
        if (event->read && other->event->write == event->read) {
            step.source = other->event->instr;
            step.source_thread = other->thread;
        }
        if (i > at && other->thread == step.thread && other->event < oldest) {
            oldest = other->event;
            step.passed = oldest->instr;
        }
    }
    return step;
}

static int by_cycle(const void *a, const void *b) {
    return (*(const cw_cycle *)a > *(const cw_cycle *)b) -
           (*(const cw_cycle *)a < *(const cw_cycle *)b);
}

/* The cycles in which anything happens. */
static cycles busy_cycles(const entries *all, cw_arena *arena) {
    cycles busy = {0};
    for (size_t i = 0; i < all->count * CW_LITMUS_STAGES; i++) {
        *CW_PUSH(arena, busy) = all->at[i / CW_LITMUS_STAGES].event->at[i % CW_LITMUS_STAGES];
    }
    if (busy.count) {
        qsort(busy.at, busy.count, sizeof *busy.at, by_cycle);
    }
    size_t kept = 0;
    for (size_t i = 0; i < busy.count; i++) {
        if (busy.at[i] && (!kept || busy.at[i] != busy.at[kept - 1])) {
            busy.at[kept++] = busy.at[i];
        }
    }
    busy.count = kept;
    return busy;
}

static char mark_at(const cw_litmus_event *event, cw_cycle cycle) {
    static const cw_litmus_stage shown[] = {CW_LITMUS_PERFORMED, CW_LITMUS_LEFT,
                                            CW_LITMUS_COMPLETED, CW_LITMUS_ISSUED,
                                            CW_LITMUS_DISPATCHED};
    for (size_t i = 0; i < CW_COUNT(shown); i++) {
        if (event->at[shown[i]] == cycle) {
            return (event->squashed ? "DIPCx" : "DIPCR")[shown[i]];
        }
    }
    if (cycle < event->at[CW_LITMUS_DISPATCHED]) {
        return '.';
    }
    return (char)(cycle < event->at[CW_LITMUS_LEFT]        ? '-'
                  : cycle < event->at[CW_LITMUS_PERFORMED] ? '='
                                                           : '.');
}

static void print_timeline(const entries *all, cycles busy, cw_cycle start, FILE *out) {
    size_t width = busy.count <= WIDEST_CHART ? busy.count : 0;
    fputs(width ? "Its timeline (the chart skips idle cycles; = is the store buffer, x a squash):\n"
                : "Its timeline:\n",
          out);
    fputs("    Dispatch    Issue  Perform Complete   Retire\n", out);
    for (size_t i = 0; i < all->count; i++) {
        const cw_litmus_event *event = all->at[i].event;
        fprintf(out, "P%-2u", all->at[i].thread);
        for (size_t stage = 0; stage < CW_LITMUS_STAGES; stage++) {
            if (stage == CW_LITMUS_LEFT && event->squashed) {
                fputs(" squashed", out);
            } else if (event->at[stage]) {
                fprintf(out, " %8" PRIu64, event->at[stage] - start);
            } else {
                fprintf(out, " %8s", "-");
            }
        }
        fputs(width ? "  " : "", out);
        for (size_t column = 0; column < width; column++) {
            fputc(mark_at(event, busy.at[column]), out);
        }
        fprintf(out, "  %s\n", event->instr->text);
    }
}

void litmus_keep_run(litmus_outcome *outcome, const cw_litmus_report *const *reports,
                     cw_cycle start) {
    cw_arena *arena = outcome->arena;
    entries all = {0};
    entries accesses = {0};
    for (unsigned t = 0; t < outcome->test->thread_count; t++) {
        for (size_t i = 0; i < reports[t]->events.count; i++) {
            entry one = *CW_PUSH(arena, all) = (entry){&reports[t]->events.at[i], t};
            if (is_access(one.event) && cw_litmus_variable_at(outcome->test, one.event->address) <
                                            outcome->test->variable_count) {
                *CW_PUSH(arena, accesses) = one;
            }
        }
    }
    if (accesses.count) {
        qsort(accesses.at, accesses.count, sizeof *accesses.at, by_performing);
    }
    for (size_t i = 0; i < accesses.count; i++) {
        *CW_PUSH(arena, outcome->witness) = step_of(&accesses, i);
    }
    cw_buffer buffer;
    print_timeline(&all, busy_cycles(&all, arena), start, cw_buffer_open(&buffer));
    outcome->timeline = cw_buffer_close(&buffer, arena);
}
