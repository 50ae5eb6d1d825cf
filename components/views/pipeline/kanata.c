/* The Kanata log format: commands in the order of time, separated by tabs. */
#include "pipeline.h"

#include <corewire/page.h>

/* Konata draws dependencies between the stages whose names have an X. */
static const char *const stages[] = {[FETCHED] = "\t0\tF\n",
                                     [DISPATCHED] = "\t0\tDs\n",
                                     [READY] = "\t0\tRd\n",
                                     [ISSUED] = "\t0\tX\n",
                                     [COMPLETED] = "\t0\tCm\n"};

typedef struct change {
    uint64_t id;
    bool flushed;
} change;

struct cw_kanata {
    cw_arena *arena;
    cw_page page;
    cw_cycle now, origin; /* in the log, and of the present model */
    uint64_t begun, retired;
    /* A cycle's steps are heard in any order, and are written in theirs once it is over. */
    CW_LIST(change) changes[STEPS];
};

cw_kanata *cw_kanata_new(cw_arena *arena, FILE *out) {
    cw_kanata *log = CW_NEW(arena, cw_kanata, 1);
    *log = (cw_kanata){arena, {out}};
    return log;
}

void cw_kanata_follow(cw_kanata *log, cw_model *model) {
    size_t count = 0;
    cw_component *const *components = cw_model_components(model, &count);
    log->origin = log->now;
    for (unsigned i = 0, threads = 0; i < count; i++) {
        if (components[i]->type->json == rows_json) {
            ((pipeline *)components[i])->log = log;
            ((pipeline *)components[i])->thread = threads++;
        }
    }
}

static void write_changes(cw_kanata *log) {
    for (step reached = FETCHED; reached < STEPS; reached++) {
        for (size_t i = 0; i < log->changes[reached].count; i++) {
            const change *it = &log->changes[reached].at[i];
            cw_put_count(&log->page, reached == ENDED ? "R\t" : "S\t", it->id);
            if (reached == ENDED) {
                cw_put_count(&log->page, "\t", log->retired);
                log->retired += !it->flushed;
            }
            cw_put(&log->page, reached != ENDED ? stages[reached]
                               : it->flushed    ? "\t1\n"
                                                : "\t0\n");
        }
        log->changes[reached].count = 0;
    }
}

/* Brings the log to the view's present cycle. */
static cw_page *page_now(const pipeline *view) {
    cw_kanata *log = view->log;
    cw_cycle now = log->origin + cw_now(&view->waits.base);
    if (!log->begun || now > log->now) {
        write_changes(log);
        cw_put_count(&log->page, log->begun ? "C\t" : "Kanata\t0004\nC=\t",
                     log->begun ? now - log->now : now);
        cw_put(&log->page, "\n");
        log->now = now;
    }
    return &log->page;
}

static void put_text(cw_page *page, const json_t *list, size_t place) {
    for (const char *at = json_string_value(json_array_get(list, place)); *at; at++) {
        putc_unlocked((unsigned char)*at < ' ' ? ' ' : *at, page->out);
    }
}

void kanata_begin(const pipeline *view, life *it) {
    cw_page *page = page_now(view);
    const json_t *code = json_array_get(view->kept.code, it->code);
    it->logged_as = view->log->begun++;
    cw_put_count(page, "I\t", it->logged_as);
    cw_put_count(page, "\t", it->seq);
    cw_put_count(page, "\t", view->thread);
    cw_put_count(page, "\nL\t", it->logged_as);
    cw_put(page, "\t0\t");
    put_text(page, code, 1);
    cw_put(page, ": ");
    put_text(page, code, 0);
    cw_put(page, "\n");
}

void kanata_step(const pipeline *view, const life *it, step reached) {
    page_now(view);
    *CW_PUSH(view->log->arena, view->log->changes[reached]) = (change){it->logged_as, it->flushed};
}

void kanata_depend(const pipeline *view, const life *it, const life *producer) {
    cw_page *page = page_now(view);
    cw_put_count(page, "W\t", it->logged_as);
    cw_put_count(page, "\t", producer->logged_as);
    cw_put(page, "\t0\n");
}

void kanata_waits(const pipeline *view, const life *it) {
    cw_page *page = page_now(view);
    for (const wait *at = it->waits; at < it->waits + it->wait_count; at++) {
        cw_put_count(page, "L\t", it->logged_as);
        cw_put_count(page, "\t1\twaited ", at->cycles);
        cw_put(page, ": ");
        put_text(page, view->kept.reasons, at->reason);
        cw_put(page, ". \n");
    }
}

uint64_t cw_kanata_finish(cw_kanata *log) {
    write_changes(log);
    return log->begun;
}
