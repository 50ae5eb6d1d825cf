#include "native.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

native_instr *native_add(native_loop *loop, cw_arena *arena, const cw_input *input,
                         const cw_desc *desc) {
    const cw_machine_instr *origin = cw_machine_instr_of(input, desc);
    if (!origin || !origin->instr) {
        return NULL;
    }
    native_instr *added = CW_PUSH(arena, loop->body);
    added->size = cw_machine_encode(origin, added->bytes);
    return added->size ? added : NULL;
}

#ifdef __x86_64__
#include <cpuid.h>

enum {
    PAGE = 4096,
    MEGABYTE = 1 << 20,
    /* Memory is cut into plots: code, the harness's own words, variables, and one a register. */
    PLOT = 16 * MEGABYTE,
    FIRST_POINTER_PLOT = 3,
    PLOTS = FIRST_POINTER_PLOT + NATIVE_REGISTERS + 1,
    FILLED = 64 << 10, /* around each pointer; the rest reads as zeros */
    STAGGER = 0x5c0,   /* between pointers, so that they fall in different cache sets */
    VARIABLES = 512,
    UNROLLED = 600, /* instructions: the loop's own two are lost in them, and op caches hold them */
    SWEPT = 16 << 10,  /* bytes that all stepping pointers may cover in a pass */
    REPEATS = 6,       /* in a batch */
    QUIET_BATCHES = 9, /* are enough */
    MOST_BATCHES = 2048,
    SHORT_RUN = 12000, /* ticks; few runs this short are interrupted */
    CPU_SECONDS = 10
};

#define PATIENCE UINT64_C(2000000000) /* ticks to wait for quiet: most of a second */

/* 1.0 as a double, and two normal numbers as floats. */
#define FILLING UINT64_C(0x3ff0000000000000)

/* What the generated code keeps in memory, as it may use every register. */
typedef struct words {
    uint64_t stack, passes;
    uint64_t registers[NATIVE_REGISTERS];
    _Alignas(64) struct { /* as fxrstor reads it */
        uint16_t control;
        uint8_t x87[22];
        uint32_t mxcsr, mask;
        uint8_t stack[128];
        uint64_t vectors[32];
        uint8_t rest[96];
    } floating;
} words;

typedef struct program {
    uint8_t *entry, *end;
    words *words;
    size_t copies; /* of the body, in a pass */
    uint64_t passes;
    bool avx;
} program;

/* __builtin_cpu_supports would ask at the start of every command, which is slow in a VM. */
static bool has_avx(void) {
    enum { SAVES_XMM_AND_YMM = 6 };
    unsigned low = 0, high = 0, ignored = 0, features = 0;
    __cpuid(1, low, ignored, features, high);
    if (!(features & bit_AVX) || !(features & bit_OSXSAVE)) {
        return false;
    }
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & SAVES_XMM_AND_YMM) == SAVES_XMM_AND_YMM;
}

static void put(program *code, const void *bytes, size_t size) {
    code->end = mempcpy(code->end, bytes, size);
}

static void aim(uint8_t *displacement, const uint8_t *next, const void *target) {
    int32_t distance = (int32_t)((const uint8_t *)target - next);
    memcpy(displacement, &distance, sizeof distance);
}

/* A 64-bit `opcode` between a register, or an opcode extension, and target(%rip). */
static void put_relative(program *code, uint8_t opcode, unsigned reg, const void *target) {
    uint8_t bytes[7] = {(uint8_t)(0x48 | reg >> 3 << 2), opcode, (uint8_t)((reg & 7) << 3 | 5)};
    put(code, bytes, sizeof bytes);
    aim(code->end - 4, code->end, target);
}

/* lea distance(%reg), %reg, which keeps both the flags and the register's chain. */
static void put_step(program *code, unsigned reg, int32_t distance) {
    uint8_t bytes[] = {reg < 8 ? 0x48 : 0x4d, 0x8d, (uint8_t)(0x84 | (reg & 7) << 3),
                       (uint8_t)(0x20 | (reg & 7))};
    put(code, bytes, sizeof bytes);
    put(code, &distance, sizeof distance);
}

static size_t count_copies(const native_loop *loop) {
    uint64_t swept = 1;
    for (size_t i = 0; i < NATIVE_REGISTERS; i++) {
        swept += (uint64_t)CW_MIN(llabs(loop->registers[i].step), RING_LINE);
    }
    size_t copies = CW_MIN(UNROLLED / loop->body.count, SWEPT / swept);
    for (size_t i = 0; i < NATIVE_REGISTERS; i++) {
        copies = CW_MIN(copies, PLOT / 32 / ((size_t)llabs(loop->registers[i].step) + 1));
    }
    return CW_MAX(copies, 1);
}

static void assemble(program *code, const native_loop *loop, const uint8_t *variables) {
    enum { STORE = 0x89, LOAD = 0x8b, GROUP_5 = 0xff, DECREMENT = 1 };
    code->copies = count_copies(loop);
    put_relative(code, STORE, NATIVE_RSP, &code->words->stack);
    for (unsigned reg = 0; reg < NATIVE_REGISTERS; reg++) {
        put_relative(code, LOAD, reg, &code->words->registers[reg]);
    }
    while ((uintptr_t)code->end % RING_LINE) {
        put(code, "\x90", 1);
    }
    const uint8_t *top = code->end;
    for (size_t i = 0; i < code->copies * loop->body.count; i++) {
        const native_instr *instr = &loop->body.at[i % loop->body.count];
        put(code, instr->bytes, instr->size);
        if (instr->displacement) {
            aim(code->end - instr->size + instr->displacement, code->end,
                variables + (size_t)(instr->target % VARIABLES) * RING_LINE);
        }
    }
    for (unsigned reg = 0; reg < NATIVE_REGISTERS; reg++) {
        if (loop->registers[reg].step) {
            put_step(code, reg, (int32_t)(-loop->registers[reg].step * (int64_t)code->copies));
        }
    }
    put_relative(code, GROUP_5, DECREMENT, &code->words->passes);
    put(code, "\x0f\x85....", 6); /* jne */
    aim(code->end - 4, code->end, top);
    /* The next run goes on from here: in a ring, or in a sequence of random numbers. */
    put_relative(code, STORE, loop->ring ? NATIVE_RDI : NATIVE_RAX,
                 &code->words->registers[loop->ring ? NATIVE_RDI : NATIVE_RAX]);
    put_relative(code, LOAD, NATIVE_RSP, &code->words->stack);
    put(code, "\xc3", 1); /* ret */
}

static uint64_t ticks(void) {
    __builtin_ia32_lfence();
    uint64_t now = __builtin_ia32_rdtsc();
    __builtin_ia32_lfence();
    return now;
}

__attribute__((noinline)) static uint64_t time_passes(const program *code, uint64_t passes) {
    code->words->passes = passes;
    const void *floating = &code->words->floating;
    const void *entry = code->entry;
    if (code->avx) {
        __asm__ volatile("vzeroupper");
    }
    volatile uint64_t start = ticks();
    __asm__ volatile("sub $128, %%rsp; push %%rbp; fxrstor (%0); call *%1;"
                     "pop %%rbp; add $128, %%rsp; cld; emms"
                     : "+a"(floating), "+c"(entry)
                     :
                     : "rbx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
                       "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
                       "memory", "cc");
    return ticks() - start;
}

static void fill(uint8_t *from, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
        ((uint64_t *)from)[i] = FILLING;
    }
}

static uint8_t *map(size_t size, int flags) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    if (memory == MAP_FAILED) {
        _exit(errno);
    }
    return memory;
}

static uint64_t make_ring(size_t size) {
    uint8_t *ring = map(size, 0);
    size_t lines = size / RING_LINE;
    for (size_t line = 0; line < lines; line++) {
        *(uint8_t **)(ring + line * RING_LINE) = ring + ring_next(line, lines) * RING_LINE;
    }
    return (uintptr_t)ring;
}

/* Its memory lies low, so that a pointer survives a 32-bit move. */
static program load(const native_loop *loop) {
    uint8_t *memory = map((size_t)PLOTS * PLOT, MAP_32BIT);
    program code = {.entry = memory, .end = memory, .words = (words *)(memory + PLOT + PAGE / 2)};
    code.avx = has_avx();
    code.words->floating.control = 0x37f;
    code.words->floating.mxcsr = 0x9fc0; /* denormal numbers, which are slow, count as zero */
    fill((uint8_t *)code.words->floating.vectors, sizeof code.words->floating.vectors);
    for (size_t reg = 0; reg < NATIVE_REGISTERS; reg++) {
        uint8_t *middle = memory + (FIRST_POINTER_PLOT + reg) * PLOT + PLOT / 2 + reg * STAGGER;
        code.words->registers[reg] = loop->registers[reg].value;
        if (loop->registers[reg].pointer) {
            fill(middle - FILLED / 2, FILLED);
            code.words->registers[reg] = (uintptr_t)middle;
        }
    }
    if (loop->ring) {
        code.words->registers[NATIVE_RDI] = make_ring(loop->ring);
    }
    uint8_t *variables = memory + (size_t)2 * PLOT;
    fill(variables, (size_t)VARIABLES * RING_LINE);
    assemble(&code, loop, variables);
    if (mprotect(memory, PLOT, PROT_READ | PROT_EXEC) != 0) {
        _exit(errno);
    }
    /* Once round the ring, or as far as any cache reaches, and then long enough to time. */
    time_passes(&code, CW_MIN(loop->ring, (size_t)PLOT) / RING_LINE * 2 / code.copies + 2);
    code.passes = 1;
    for (unsigned long_runs = 0; long_runs < 2;) { /* a single one may have been interrupted */
        bool brief = time_passes(&code, code.passes) < SHORT_RUN;
        long_runs = brief ? 0 : long_runs + 1;
        code.passes <<= brief;
    }
    return code;
}

/* The least ticks that a run took, and one of twice the length. Their difference is free of what it
 * costs to start and stop. */
typedef struct least {
    uint64_t once, twice;
} least;

static void repeat(const program *code, least *best) {
    uint64_t once = time_passes(code, code->passes);
    uint64_t twice = time_passes(code, 2 * code->passes);
    *best = (least){CW_MIN(best->once, once), CW_MIN(best->twice, twice)};
}

static double ticks_each(const program *code, least best) {
    return ((double)best.twice - (double)best.once) / (double)(code->passes * code->copies);
}

typedef struct batch {
    double cycles;
    double nop;  /* the cycles of one */
    bool steady; /* nops kept their pace throughout */
} batch;

/* The clock is a chain of adds, a cycle each. It takes turns with the loop, so that both see the
 * same frequency. So do nops, whose pace gives away another thread on the same physical core. */
static batch time_batch(const program *clock, const program *nops, const program *timed) {
    least of_clock = {UINT64_MAX, UINT64_MAX};
    least of_loop = of_clock;
    uint64_t fastest = UINT64_MAX;
    uint64_t slowest = 0;
    for (size_t i = 0; i < REPEATS; i++) {
        repeat(clock, &of_clock);
        repeat(timed, &of_loop);
        time_passes(nops, 2);
        uint64_t taken = time_passes(nops, nops->passes);
        fastest = CW_MIN(fastest, taken);
        slowest = CW_MAX(slowest, taken);
    }
    double cycle = ticks_each(clock, of_clock);
    return (batch){ticks_each(timed, of_loop) / cycle,
                   (double)fastest / (double)(nops->passes * nops->copies) / cycle,
                   (double)slowest <= (double)fastest * (1 + NATIVE_STEADY)};
}

static int by_size(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double fastest_nop(const batch *batches, size_t count) {
    double fastest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        fastest = batches[i].steady ? CW_MIN(fastest, batches[i].nop) : fastest;
    }
    return fastest;
}

/* The figures of the steady batches in which nops ran at their fastest, or else of all. */
static size_t choose(const batch *batches, size_t count, bool quiet, double *figures) {
    double fastest = fastest_nop(batches, count);
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (!quiet || (batches[i].steady && batches[i].nop <= fastest * (1 + 2 * NATIVE_STEADY))) {
            figures[chosen++] = batches[i].cycles;
        }
    }
    return chosen;
}

static native_time time_loop(const native_loop *loop) {
    /* It adds a register, as some cores fold constants at rename. */
    native_instr add = {.bytes = {0x48, 0x01, 0xc8}, .size = 3}; /* add %rcx, %rax */
    native_instr nop = {.bytes = {0x0f, 0x1f, 0x00}, .size = 3};
    program clock = load(&(native_loop){.body = {&add, 1}, .registers[NATIVE_RCX].value = 1});
    program nops = load(&(native_loop){.body = {&nop, 1}});
    program timed = load(loop);
    batch batches[MOST_BATCHES];
    double figures[MOST_BATCHES];
    size_t count = 0;
    size_t quiet = 0;
    for (uint64_t start = ticks();
         quiet < QUIET_BATCHES && count < MOST_BATCHES && ticks() - start < PATIENCE;) {
        batches[count] = time_batch(&clock, &nops, &timed);
        if (batches[count++].steady) {
            quiet = choose(batches, count, true, figures);
        } else if (count > QUIET_BATCHES && !quiet) {
            usleep(2000); /* a neighbour stays for longer than this */
        }
    }
    size_t chosen = choose(batches, count, quiet, figures);
    qsort(figures, chosen, sizeof *figures, by_size);
    double middle = figures[chosen / 2];
    double spread = figures[chosen * 3 / 4] - figures[chosen / 4];
    return (native_time){quiet ? middle : figures[chosen / 4], fastest_nop(batches, count),
                         quiet < QUIET_BATCHES || spread > 2 * NATIVE_STEADY * middle};
}

static void child(const native_loop *loop, native_time *time) {
    prctl(PR_SET_DUMPABLE, 0); /* a fault leaves no core file */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGVTALRM};
    for (size_t i = 0; i < CW_COUNT(fatal); i++) {
        signal(fatal[i], SIG_DFL);
    }
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
    *time = time_loop(loop);
    _exit(0);
}

static bool explain_end(int status, cw_error *error) {
    const cw_where nowhere = {0};
    if (WIFEXITED(status)) {
        return cw_fail(error, nowhere, "it got no memory to run in: %s",
                       strerror(WEXITSTATUS(status)));
    }
    int number = WTERMSIG(status);
    return cw_fail(error, nowhere, "%s",
                   number == SIGILL      ? "this host lacks one of its instructions"
                   : number == SIGFPE    ? "a division overflows, or is by zero"
                   : number == SIGVTALRM ? "it takes too long"
                   : number == SIGSEGV || number == SIGBUS
                       ? "it faults, as on a misaligned vector or a far address"
                       : strsignal(number));
}

bool native_host(void) { return true; }

bool native_run(const native_loop *loop, native_time *time, cw_error *error) {
    if (loop->body.count > PLOT / 2 / CW_MAX_ENCODING) {
        return cw_fail(error, (cw_where){0}, "it has more than %d instructions",
                       PLOT / 2 / CW_MAX_ENCODING);
    }
    native_time *shared =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = shared == MAP_FAILED ? -1 : fork();
    if (pid == 0) {
        child(loop, shared);
    }
    int status = 0;
    bool good = pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid;
    good = good ? !status || explain_end(status, error)
                : cw_fail(error, (cw_where){0}, "no process for it: %s", strerror(errno));
    if (shared != MAP_FAILED) {
        *time = *shared;
        munmap(shared, PAGE);
    }
    return good;
}

#else

bool native_host(void) { return false; }

bool native_run(const native_loop *loop, native_time *time, cw_error *error) {
    (void)loop;
    (void)time;
    return cw_fail(error, (cw_where){0}, "this host is not x86-64");
}

#endif
