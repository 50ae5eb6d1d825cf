/* Sends a branch that fetch waits for back to fetch, once it passes some point of the pipeline.
 * What a misprediction costs thus follows from the output that `in` is wired to. */
#include <corewire/core.h>

typedef struct resolver {
    cw_component base;
    cw_out redirect;
    const cw_instr *watched;
    uint64_t tag; /* which a flush voids */
    uint64_t redirects;
} resolver;

static void on_watch(void *self, cw_msg msg) {
    resolver *r = self;
    r->watched = cw_msg_instr(msg, 0);
    r->tag = r->watched->tag;
}

static void on_in(void *self, cw_msg msg) {
    resolver *r = self;
    const cw_instr *watched = r->watched;
    if (!watched) {
        return;
    }
    CW_EACH_INSTR (instr, msg) {
        if (CW_UNLIKELY(instr == watched) && instr->tag == r->tag) {
            r->watched = NULL;
            r->redirects++;
            cw_send(&r->redirect, cw_just(r->base.core, instr));
            return;
        }
    }
}

static const cw_port ports[] = {
    CW_IN(watch, cw_instr_msg, on_watch, .flags = CW_LATCHED,
          .help = "the branch that fetch waits for"),
    CW_IN(in, cw_instr_msg, on_in, .help = "instructions that pass the point where it resolves"),
    CW_OUT(resolver, redirect, cw_instr_msg, .help = "that branch, once it has passed"),
};
static const cw_counter counters[] = {CW_COUNTER(resolver, redirects, "branches sent back")};

CW_TYPE(resolver, resolver, .kind = "stage", CW_PORTS(ports), CW_COUNTERS(counters),
        .help = "redirects fetch when a wrongly predicted branch resolves");
