/* Random traffic from four requesters through tiny caches. Every read must return the newest write
 * to its address, whatever the shape of the hierarchy and the lengths of its wires. */
#include "test.h"

#include <corewire/builtins.h>
#include <corewire/model.h>
#include <corewire/values.h>

#include <stdlib.h>
#include <unistd.h>

enum { ADDRESSES = 48, ACCESSES = 4000, IN_FLIGHT = 4, REQUESTERS = 4 };

typedef struct truth {
    const cw_datum *newest[ADDRESSES];
    unsigned answered, stale;
} truth;

typedef struct requester {
    cw_component base;
    cw_out request;
    uint64_t seed;
    unsigned sent, answered;
} requester;

static bool record_write(cw_datum *write, const cw_datum *old) {
    truth *world = write->context;
    world->stale += old != world->newest[write->operand];
    world->newest[write->operand] = write;
    return true;
}

static void send_one(requester *self) {
    uint64_t random = cw_random(&self->seed);
    /* Half of the traffic goes to four words of two lines. */
    uint64_t word = (random >> 8) % (random & 4 ? ADDRESSES : 4);
    cw_access access = {.address = word * 32,
                        .token = word,
                        .from = &self->base,
                        .size = 8,
                        .op = random & 3 ? CW_ACCESS_READ : CW_ACCESS_WRITE,
                        .watches = true};
    if (access.op == CW_ACCESS_WRITE) {
        access.data = CW_NEW(self->base.arena, cw_datum, 1);
        *access.data = (cw_datum){.address = access.address,
                                  .modify = record_write,
                                  .context = cw_model_context(self->base.model),
                                  .operand = word};
    }
    self->sent++;
    cw_send_access(&self->request, &access);
}

static void on_response(void *state, cw_msg msg) {
    requester *self = state;
    truth *world = cw_model_context(self->base.model);
    const cw_access *access = cw_access_of(msg);
    if (access->op == CW_ACCESS_INVALIDATE) {
        return;
    }
    world->stale += cw_datum_find(access->data, access->address) != world->newest[access->token];
    world->answered++;
    cw_core_retire(self->base.core, 1);
    if (self->sent < ACCESSES) {
        send_one(self);
    }
    if (++self->answered == ACCESSES) {
        cw_core_done(self->base.core);
    }
}

static bool init(void *state) {
    requester *self = state;
    self->seed = self->base.index;
    cw_core_drive(&self->base, false);
    return true;
}

static void start(void *state) {
    for (unsigned i = 0; i < IN_FLIGHT; i++) {
        send_one(state);
    }
}

static const cw_port ports[] = {
    CW_OUT(requester, request, cw_request_msg, .help = "random accesses"),
    CW_IN(response, cw_response_msg, on_response, .help = "checked against the newest write"),
};
CW_TYPE(requester, requester, .kind = "source", CW_PORTS(ports), .init = init, .start = start);

static void write_core(FILE *out, unsigned delay) {
    fprintf(out,
            "[requester]\n"
            "[l1]\ntype = cache\nsize = 256\nways = 2\nlatency = 1\nmshrs = 2\njitter = %u\n"
            "[l2]\ntype = cache\nsize = 256\nways = 1\nlatency = 2\nmshrs = 3\n"
            "prefetcher = next_line\n"
            "[wires]\nrequester.request = l1.request\nl1.response = requester.response\n"
            "l1.miss = l2.request +%u\nl2.response = l1.fill +%u\n",
            3 * delay, delay, 2 * delay);
}

/* With `clusters`, each two cores share a level above the last. */
static void write_top(FILE *out, const char *core, bool clusters, unsigned delay) {
    fputs("[llc]\ntype = cache\nsize = 512\nways = 2\nlatency = 3\nmshrs = 2\n"
          "[dram]\ncas = 3\nrcd = 3\nrp = 3\nburst = 1\nlatency = 0\n"
          "[wires]\nllc.miss = dram.request\ndram.response = llc.fill\n",
          out);
    for (unsigned i = 0; i < REQUESTERS; i++) {
        const char *below = !clusters ? "llc" : i < 2 ? "left" : "right";
        fprintf(out, "[cpu%u]\nmodel = %s\n[wires]\ncpu%u.l2.miss = %s.request +%u\n", i, core, i,
                below, i * delay);
    }
    if (!clusters) {
        fprintf(out, "llc.response = cpu0.l2.fill, cpu1.l2.fill +%u, cpu2.l2.fill, cpu3.l2.fill\n",
                5 * delay);
        return;
    }
    fprintf(out,
            "left.response = cpu0.l2.fill +%u, cpu1.l2.fill\n"
            "right.response = cpu2.l2.fill, cpu3.l2.fill\n"
            "left.miss = llc.request +%u\nright.miss = llc.request\n"
            "llc.response = left.fill, right.fill +%u\n"
            "[left]\ntype = cache\nsize = 384\nways = 2\nreplacement = random\n"
            "[right]\ntype = cache\nsize = 256\nways = 4\nprefetcher = next_line\n",
            delay, 3 * delay, 2 * delay);
}

static truth run(bool clusters, unsigned delay) {
    char core[] = "/tmp/corewire-core-XXXXXX";
    char top[] = "/tmp/corewire-top-XXXXXX";
    FILE *out = fdopen(mkstemp(core), "w");
    write_core(out, delay);
    fclose(out);
    out = fdopen(mkstemp(top), "w");
    write_top(out, core, clusters, delay);
    fclose(out);

    truth world = {0};
    cw_error error = {0};
    cw_registry *registry = cw_registry_new(cw_builtin_types, NULL);
    cw_registry_add(registry, &cw_type_requester);
    cw_design *design = cw_design_load(registry, top, NULL, &error);
    cw_model *model = design ? cw_model_new(design, NULL, 0, &world, &error) : NULL;
    if (!model || !cw_model_run(model)) {
        fprintf(stderr, "%s\n", error.text);
    }
    cw_model_free(model);
    cw_design_free(design);
    cw_registry_free(registry);
    unlink(core);
    unlink(top);
    return world;
}

TEST(every_read_sees_the_newest_write) {
    for (unsigned shape = 0; shape < 8; shape++) {
        truth world = run(shape % 2, shape / 2);
        CU_ASSERT_EQUAL(world.answered, REQUESTERS * ACCESSES);
        CU_ASSERT_EQUAL(world.stale, 0);
    }
}
