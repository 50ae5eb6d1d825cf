/* Machine code to descriptions, through an input that decodes one table of cases. */
#include "test.h"

#include <corewire/builtins.h>
#include <corewire/machine.h>
#include <corewire/model.h>

#include <string.h>
#include <unistd.h>

/* `wanted` is "KIND FLAGS BRANCH FENCE: WRITES <- READS"; * is loaded data and @ an address. */
typedef struct sample {
    const char *hex, *wanted;
} sample;

typedef struct trial {
    const char *isa;
    const sample *samples;
    bool timing; /* show "LATENCY UNITS" instead */
} trial;

typedef struct decoding {
    cw_component base;
    const trial *trial;
    cw_decoder *decoder;
} decoding;

static void show_facts(const cw_isa *isa, const cw_desc *desc, FILE *out) {
    static const char *const branches[] = {"",      " conditional",   " jump",  " indirect_jump",
                                           " call", " indirect_call", " return"};
    static const struct {
        uint32_t flag;
        const char *name;
    } flags[] = {{CW_LOAD, "L"},           {CW_STORE, "S"},
                 {CW_ATOMIC, "atomic"},    {CW_ACQUIRE, "aq"},
                 {CW_RELEASE_ORDER, "rl"}, {CW_NO_RETURN, "noret"},
                 {CW_DELAY_SLOT, "slot"},  {CW_ANNULS, "annuls"},
                 {CW_WINDOW_SAVE, "save"}, {CW_WINDOW_RESTORE, "restore"}};
    fputs(desc->kind, out);
    for (size_t i = 0; i < CW_COUNT(flags); i++) {
        if (desc->flags & flags[i].flag) {
            fprintf(out, "+%s", flags[i].name);
        }
    }
    fprintf(out, "%s%s%s:", branches[desc->branch], desc->fence ? " " : "",
            desc->fence ? desc->fence : "");
    for (const cw_write *write = desc->writes; write < desc->writes + desc->write_count; write++) {
        fprintf(out, " %s%s", write->from_memory ? "*" : "", isa->registers[write->reg].name);
    }
    fputs(" <-", out);
    for (const cw_read *read = desc->reads; read < desc->reads + desc->read_count; read++) {
        if (!read->independent && strcmp(isa->registers[read->reg].name, "%ssp") != 0) {
            fprintf(out, " %s%s", read->address ? "@" : "", isa->registers[read->reg].name);
        }
    }
}

static void check(const decoding *self, cw_core *core, const sample *given, cw_error *error) {
    uint8_t bytes[16];
    size_t size = strlen(given->hex) / 2;
    for (size_t i = 0; i < size; i++) {
        uint64_t byte = 0;
        cw_parse_uint(cw_format(core->arena, "0x%.2s", given->hex + 2 * i), &byte);
        bytes[i] = (uint8_t)byte;
    }
    cw_desc *desc = cw_decode(self->decoder, core, bytes, size, error);
    CU_ASSERT_FATAL(desc && desc->size == size && cw_desc_finish(core, desc, error));
    char shown[256] = "";
    FILE *out = fmemopen(shown, sizeof shown, "w");
    if (self->trial->timing) {
        fprintf(out, "%u %s", desc->latency, desc->flags & CW_TIMED ? "by LLVM" : "by kind");
    } else {
        show_facts(cw_decoder_isa(self->decoder), desc, out);
    }
    fclose(out);
    if (strcmp(shown, given->wanted) != 0) {
        fprintf(stderr, "%s is \"%s\", not \"%s\"\n", desc->text, shown, given->wanted);
    }
    CU_ASSERT_STRING_EQUAL(shown, given->wanted);
}

static int claims(const cw_input *input) {
    (void)input;
    return 1000;
}

static bool open_trial(void *state, cw_input *input, cw_error *error) {
    decoding *self = state;
    self->trial = (const trial *)(const void *)input->request.function;
    self->decoder = cw_decoder_open(input->design->registry, input->core, self->trial->isa, error);
    input->isa = self->decoder ? cw_decoder_isa(self->decoder) : NULL;
    return self->decoder;
}

static bool start(void *state, cw_core *core, size_t region, cw_stream *stream, cw_error *error) {
    (void)region;
    const decoding *self = state;
    for (const sample *given = self->trial->samples; given->hex; given++) {
        check(self, core, given, error);
    }
    stream->loop = CW_NEW(core->arena, cw_record, 1);
    return true;
}

static void destroy(void *state) { cw_decoder_close(((decoding *)state)->decoder); }

static const cw_input_hooks hooks = {.claims = claims, .open = open_trial, .start = start};
CW_INPUT_TYPE(decoding, decoding, &hooks, .destroy = destroy, .help = "decodes test cases");

/* `problem` is part of the expected error, or NULL. */
static void decode_on(const char *core, trial given, const char *problem) {
    cw_registry *registry = cw_registry_new(cw_builtin_types, NULL);
    cw_arena *arena = cw_arena_new();
    if (access(cw_registry_path(registry, arena, "modules/llvm-X86.so"), F_OK) != 0) {
        fputs("skipped: built without LLVM\n", stderr);
    } else {
        cw_error error = {0};
        cw_registry_add(registry, &cw_type_decoding);
        cw_design *design = cw_design_load(registry, core, NULL, &error);
        cw_request request = {.path = "/dev/null", .function = (const char *)&given};
        cw_input *input = design ? cw_input_open(design, NULL, &request, &error) : NULL;
        cw_model *model = input ? cw_model_new(design, input, 0, NULL, &error) : NULL;
        CU_ASSERT(problem ? strstr(error.text, problem) != NULL : model != NULL);
        cw_model_free(model);
        cw_input_close(input);
        cw_design_free(design);
    }
    cw_arena_free(arena);
    cw_registry_free(registry);
}

TEST(x86_gets_what_the_tables_omit) {
    static const sample samples[] = {
        {"480303", "int_alu+L: *%rax *%flags <- %rax @%rbx"},
        {"488d0418", "int_alu: %rax <- %rax %rbx"},
        {"31c0", "int_alu: %eax %flags <-"},
        {"5b", "load+L: *%rbx <- @%rsp"},
        {"5c", "load+L: *%rsp <- @%rsp"},
        {"c3", "branch+L return: <- @%rsp"},
        {"e800000000", "branch+S call: <- @%rsp"},
        {"ffd0", "branch+S indirect_call: <- %rax @%rsp"},
        {"3effe0", "branch indirect_jump: <- %rax"},
        {"f0ff00", "atomic+L+S+atomic: *%flags <- @%rax"},
        {"f3aa", "store+S: %edi %rcx <- @%rdi %al @%edi %dirflag %rcx"},
        {"0f1f0400", "nop: <-"},
        {"0faef0", "fence mfence: <-"},
        {"0fff", "system: <-"},
        {NULL}};
    decode_on("predictor-only", (trial){"x86-64", samples}, NULL);
}

TEST(aarch64_has_addresses_and_ordering) {
    static const sample samples[] = {{"fd7bc3a8", "load+L: sp *x29 *x30 <- @sp"},
                                     {"206822f8", "store+S: <- x0 @x1 @x2"},
                                     {"e00301aa", "move: x0 <- x1"},
                                     {"40fc5f88", "atomic+L+atomic+aq: *w0 <- @x2"},
                                     {"20fc9f88", "store+S+rl: <- w0 @x1"},
                                     {"3f00e0b8", "atomic+L+S+atomic+rl+noret: <- w0 @x1"},
                                     {"bf3903d5", "fence dmb.ld: <-"},
                                     {"5f2403d5", "nop: <-"},
                                     {"c0035fd6", "branch return: <- x30"},
                                     {NULL}};
    decode_on("predictor-only", (trial){"aarch64", samples}, NULL);
}

TEST(riscv_tells_calls_from_jumps) {
    static const sample samples[] = {{"8280", "branch return: <- ra"},
                                     {"8287", "branch indirect_jump: <- a5"},
                                     {"8297", "branch indirect_call: ra <- a5"},
                                     {"ef004000", "branch call: ra <-"},
                                     {"6f004000", "branch jump: <-"},
                                     {"0f001003", "fence fence.rw.w: <-"},
                                     {"af270704", "atomic+L+S+atomic+aq: *a5 <- @a4"},
                                     {NULL}};
    decode_on("predictor-only", (trial){"riscv64", samples}, NULL);
}

TEST(sparc_has_delay_slots_and_windows) {
    static const sample samples[] = {{"9de3bfa0", "int_alu+save: %sp <- %sp"},
                                     {"81e80000", "int_alu+restore: <-"},
                                     {"81c7e008", "branch+slot return: <- %i7"},
                                     {"32800004", "branch+slot+annuls conditional: <- %icc"},
                                     {"81c04000", "branch+slot indirect_jump: <- %g1"},
                                     {NULL}};
    decode_on("predictor-only", (trial){"sparc", samples}, NULL);
}

TEST(imported_cores_time_programs) {
    /* imul; a call, which is followed here; and AVX-512, which Jaguar lacks. */
    static const sample samples[] = {{"480fafc3", "6 by LLVM"},
                                     {"e800000000", "1 by LLVM"},
                                     {"62f17c4858c0", "3 by kind"},
                                     {NULL}};
    decode_on("llvm:btver2", (trial){"x86-64", samples, true}, NULL);
    decode_on("llvm:btver2", (trial){"aarch64", samples, true}, "the code is for aarch64");
}
