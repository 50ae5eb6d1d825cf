#include "test.h"

#include <corewire/builtins.h>
#include <corewire/predictor.h>

#include <string.h>

enum { RING = 64, DELAY = 8, BRANCHES = 20000 };

static cw_predictor *make(const cw_type *type, cw_core *core, cw_arena *arena) {
    cw_predictor *p = cw_alloc(arena, 1, type->size);
    cw_error error;
    CU_ASSERT(cw_params_read(type->params, type->param_count, p, NULL, false, arena, &error));
    p->component = (cw_component){.core = core, .arena = arena, .type = type};
    CU_ASSERT(!type->init || type->init(p));
    type->start(p);
    return p;
}

static void *note_of(const cw_predictor *p, const cw_branch_event *branch) {
    return p->notes + branch->slot * p->hooks.note_size;
}

static uint64_t fetch(cw_predictor *p, const cw_branch_event *branch) {
    uint64_t answer = 0;
    if (p->hooks.kinds & CW_KIND(branch->kind)) {
        answer = p->hooks.target ? p->hooks.target(p, branch, note_of(p, branch))
                                 : p->hooks.predict(p, branch, note_of(p, branch));
    }
    p->hooks.speculate(p, branch, note_of(p, branch));
    return answer;
}

/* A few dozen branches of every kind; the conditional ones close loops of different lengths. */
static cw_branch_event draw(uint64_t *seed, unsigned *visits, uint64_t number) {
    uint64_t site = cw_random(seed) % 32;
    uint8_t kind = site < 24 ? CW_CONDITIONAL : (uint8_t)(CW_JUMP + site % 5);
    bool taken = kind != CW_CONDITIONAL || ++visits[site] % (site + 2) != 0;
    return (cw_branch_event){
        0x1000 + 4 * site, 0x800 + 4 * (cw_random(seed) % 3), number % RING, kind, 4, taken, true};
}

/* The digest of a predictor's answers, with or without wrong turns that are all squashed. */
static uint64_t answers(const cw_type *type, bool detours) {
    cw_arena *arena = cw_arena_new();
    cw_core core = {.ring_size = RING};
    cw_predictor *p = make(type, &core, arena);
    cw_branch_event ring[RING];
    unsigned visits[2][32] = {{0}};
    uint64_t seeds[] = {1, 2};
    uint64_t digest = 0;
    for (uint64_t n = 0; n < BRANCHES; n++) {
        uint64_t extra = detours ? cw_random(&seeds[1]) % 40 : 0;
        for (uint64_t i = n; i < n + extra; i++) {
            ring[i % RING] = draw(&seeds[1], visits[1], i);
            fetch(p, &ring[i % RING]);
        }
        for (uint64_t i = n + extra; i-- > n;) {
            p->hooks.squash(p, &ring[i % RING], note_of(p, &ring[i % RING]));
        }
        ring[n % RING] = draw(&seeds[0], visits[0], n);
        digest = digest * 1000003 + fetch(p, &ring[n % RING]);
        const cw_branch_event *old = &ring[(n - DELAY) % RING];
        if (n >= DELAY && p->hooks.train && p->hooks.kinds & CW_KIND(old->kind)) {
            p->hooks.train(p, old, note_of(p, old));
        }
    }
    cw_arena_free(arena);
    return digest;
}

TEST(a_squash_leaves_no_trace) {
    unsigned tested = 0;
    for (const cw_type *const *type = cw_builtin_types; *type; type++) {
        const cw_predictor_hooks *hooks = (*type)->hooks;
        if ((*type)->kind && strcmp((*type)->kind, "predictor") == 0 && hooks->squash) {
            CU_ASSERT_EQUAL(answers(*type, true), answers(*type, false));
            CU_ASSERT_NOT_EQUAL(answers(*type, false), 0);
            tested++;
        }
    }
    CU_ASSERT(tested >= 6);
}
