/* Plays listings into a core that never runs, and looks at their records. */
#include "test.h"

#include <corewire/builtins.h>
#include <corewire/model.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct played {
    cw_error error;
    size_t count;
    cw_record records[256];
    cw_desc descs[256]; /* copies, without their arrays */
} played;

static void drain(played *into, cw_model *model) {
    size_t cores = 0;
    const cw_stream *stream = &cw_model_cores(model, &cores)->stream;
    for (size_t got = 1; got && into->count + 3 <= CW_COUNT(into->records); into->count += got) {
        got = stream->read(stream->self, into->records + into->count, 3, &into->error);
    }
    for (size_t i = 0; i < into->count; i++) {
        into->descs[i] = *into->records[i].desc;
    }
}

static bool play(played *into, const char *text, uint64_t iterations) {
    char path[] = "/tmp/corewire-XXXXXX.ops";
    FILE *file = fdopen(mkstemps(path, 4), "w");
    fputs(text, file);
    fclose(file);
    *into = (played){0};
    cw_registry *registry = cw_registry_new(cw_builtin_types, NULL);
    cw_overrides overrides = {.text = "[listing]\naddress_offset = 1M\n"};
    cw_design *design = cw_design_load(registry, "predictor-only", &overrides, &into->error);
    cw_request request = {.path = path, .iterations = iterations};
    cw_input *input = design ? cw_input_open(design, NULL, &request, &into->error) : NULL;
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, &into->error) : NULL;
    if (model) {
        drain(into, model);
    }
    cw_model_free(model);
    cw_input_close(input);
    cw_design_free(design);
    cw_registry_free(registry);
    unlink(path);
    return into->count;
}

enum { OFFSET = 1 << 20 };

static void check_loads(const char *attributes, const uint64_t expected[8]) {
    char text[200];
    snprintf(text, sizeof text, "repeat 2\n repeat 2\n  load r1 <- [r2] %s\n end\nend\n",
             attributes);
    played p;
    CU_ASSERT(play(&p, text, 2) && p.count == 8);
    for (size_t i = 0; i < 8; i++) {
        CU_ASSERT_EQUAL(p.records[i].load[0], OFFSET + expected[i]);
    }
}

TEST(strides_follow_the_repeats) {
    check_loads("addr=8 stride=4", (uint64_t[]){8, 12, 16, 20, 24, 28, 32, 36});
    check_loads("addr=0 stride=100,1", (uint64_t[]){0, 100, 1, 101, 2, 102, 3, 103});
    check_loads("ADDR = 1K, Stride = 1, 10, 0",
                (uint64_t[]){1024, 1025, 1034, 1035, 1024, 1025, 1034, 1035});
    check_loads("addr=0 stride=-4 wrap=12", (uint64_t[]){0, 8, 4, 0, 8, 4, 0, 8});
}

TEST(random_addresses_are_aligned_and_seeded) {
    played p;
    CU_ASSERT_FATAL(play(&p,
                         "load r1 <- [] addr=0 random=64 size=4 seed=7\n"
                         "store [] <- r1 addr=0 random=64 size=4 seed=7\n",
                         100));
    uint64_t seen = 0;
    for (size_t i = 0; i < 200; i += 2) {
        CU_ASSERT(p.records[i].load[0] == p.records[i + 1].store[0] &&
                  !p.records[i + 1].load_size[0]);
        CU_ASSERT_FATAL(p.records[i].load[0] - OFFSET < 64);
        seen |= CW_BIT(p.records[i].load[0] - OFFSET);
    }
    CU_ASSERT_EQUAL(seen, UINT64_C(0x1111111111111111));
}

TEST(branches_have_outcomes_and_targets) {
    played p;
    CU_ASSERT_FATAL(
        play(&p,
             "call indirect\nrepeat 3\nbranch pattern=NT annul\nnop\nbranch flags loop\n"
             "end\nreturn pc=0x8000\n",
             0));
    static const uint64_t pcs[] = {0x1000, 0x1004, 0x100c, 0x1004, 0x1008,
                                   0x100c, 0x1004, 0x100c, 0x8000};
    CU_ASSERT_FATAL(p.count == CW_COUNT(pcs));
    for (size_t i = 0; i < p.count; i++) {
        CU_ASSERT(p.records[i].pc == pcs[i] && p.records[i].taken == (0x12d >> i & 1));
    }
    CU_ASSERT(p.records[2].target == 0x1004 && p.records[8].target == 0x1004);
    CU_ASSERT(p.descs[0].branch == CW_INDIRECT_CALL && p.descs[8].branch == CW_RETURN);
}

TEST(flags_and_operands) {
    played p;
    CU_ASSERT_FATAL(
        play(&p,
             "\xef\xbb\xbf  FP Sum ; note\r\n\r\nfp_add [r1+r2] <- sum, [r1], -1 addr=0\r\n"
             "atomic r1 <- [r2] acquire release\r\nfence\r\nint_alu save latency=9",
             0));
    CU_ASSERT(p.descs[0].flags == (CW_LOAD | CW_STORE) && p.descs[0].read_count == 4);
    CU_ASSERT(p.records[0].load_size[0] == 8 && p.records[0].store_size[0] == 8);
    CU_ASSERT(p.descs[1].flags == (CW_LOAD | CW_STORE | CW_ATOMIC | CW_ACQUIRE | CW_RELEASE_ORDER));
    CU_ASSERT(!p.records[1].load_size[0] && p.descs[1].write_count == 1 && p.descs[2].fence);
    CU_ASSERT(p.descs[3].flags == CW_WINDOW_SAVE && p.descs[3].latency == 9);
}

TEST(repeats_are_never_expanded) {
    played p;
    CU_ASSERT(play(&p, "repeat 4000000000\nrepeat 2G\nnop 0x1f, 1.5, 4K\nend\nend\n", 0) &&
              p.count > 250);
}

TEST(mistakes_in_a_listing_name_their_line) {
    static const char *const cases[][2] = {
        {"nop\nint_mull r1 <- r2", ":2: unknown kind 'int_mull'; did you mean 'int_mul'?"},
        {"branch r1 takn", ":1: unknown register or attribute 'takn'; did you mean 'taken'?"},
        {"int_alu r1, r2, r3", ":1: which register is the result?"},
        {"int_alu r1 = r2", ":1: '=' after the register r1"},
        {"load r1 <- [r2 + 8]", ":1: only registers go between"},
        {"load r1 <- [r2", ":1: "},
        {"load r1 <- [r2] stride=8", ":1: stride needs an address"},
        {"load r1 <- [r2] addr=0 stride=8,8", ":1: 2 strides"},
        {"int_alu r1 <- r2 taken", ":1: taken belongs on a branch"},
        {"branch r1", ":1: a branch needs one outcome"},
        {"branch taken delay", ":1: the delay slot is missing"},
        {"\nrepeat 2\nnop", ":2: this repeat has no 'end'"},
        {"repeat 2\nend", ":1: the repeat is empty"},
        {"nop\nend", ":2: 'end' without a 'repeat'"},
        {"int size", ":1: 'size' already has a meaning"},
        {"int_alu r1 <- 4r2", ":1: '4r2' is neither a number nor a register"},
        {"load [r1] <- r2", ":1: a load cannot write memory"},
        {"store r1 <- [r2]", ":1: a store's address goes on the left"},
        {"int_alu r1 <- r2 acquire", ":1: acquire needs a load"},
        {"nop save restore", ":1: restore and save undo each other"},
        {"nop seed=3", ":1: seed needs random"},
        {"load r1 <- [] addr=0 random=4", ":1: random is below the size"},
        {"repeat 0\nnop\nend", ":1: cannot repeat '0' times"},
        {"# nothing", ": the listing has no instructions"},
    };
    for (size_t i = 0; i < CW_COUNT(cases); i++) {
        played p;
        CU_ASSERT(!play(&p, cases[i][0], 0));
        CU_ASSERT_PTR_NOT_NULL(strstr(p.error.text, cases[i][1]));
    }
}
