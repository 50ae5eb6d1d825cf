/* The patterns find these in their registers:
 *
 *                  x86-64   AArch64   RISC-V
 *     the seed     rax      x11       t2
 *     multiplier   rbx      x12       t3
 *     1            rcx      x13       t4
 *     0            rdx
 *     a ring       rdi      x9        t0
 *     memory       rsi      x10       t1
 *
 * Floating-point registers hold 1.0. */
#include "probes.h"

#include <string.h>

const char *const probe_isa_names[PROBE_ISAS] = {"x86-64", "aarch64", "riscv64"};

#define CHAIN(kind, ...)                                                                           \
    { kind "_latency", "operation", {__VA_ARGS__}, SHOWS_LATENCY, .high = 128 }
#define RATE(kind, ...)                                                                            \
    { kind "_throughput", "operation", {__VA_ARGS__}, SHOWS_UNITS }
#define CHASE "mov (%rdi), %rdi", "ldr x9, [x9]", "ld t0, 0(t0)"
#define LEVEL(name, bytes, key_)                                                                   \
    { name "_latency", "load", {CHASE}, .key = (key_), .low = 1, .high = 1024, .ring = (bytes) }
#define WINDOW(size)                                                                               \
    {                                                                                              \
        "window_" #size, "chain and its nops",                                                     \
            {"movapd %xmm1, %xmm0;sqrtsd %xmm0, %xmm0", "fmov d0, d1;fsqrt d0, d0",                \
             "fmv.d fa0, fa1;fsqrt.d fa0, fa0"},                                                   \
            .key = "rob.size=", .low = 8, .high = 1024, .gap = (size)                              \
    }

/* In the order of fitting: each rests only on those before it, as far as can be. */
const probe probes[] = {
    {"dispatch_width", "nop", {"nop", "nop", "nop"}, .key = "dispatch.width=", 1, 32},

    CHAIN("int_alu", "add %rcx, %rax", "add x0, x0, x13", "add a0, a0, t4"),
    CHAIN("int_mul", "imul %rbx, %rax", "mul x0, x0, x12", "mul a0, a0, t3"),
    CHAIN("int_div", "div %ecx", "udiv w11, w11, w13", "divuw t2, t2, t4"),
    CHAIN("fp_add", "addsd %xmm8, %xmm0", "fadd d0, d0, d16", "fadd.d fa0, fa0, ft0"),
    CHAIN("fp_mul", "mulsd %xmm8, %xmm0", "fmul d0, d0, d16", "fmul.d fa0, fa0, ft0"),
    CHAIN("fp_fma", "vfmadd132sd %xmm8, %xmm9, %xmm0", "fmadd d0, d0, d16, d17",
          "fmadd.d fa0, fa0, ft0, ft1"),
    CHAIN("fp_div", "divsd %xmm8, %xmm0", "fdiv d0, d0, d16", "fdiv.d fa0, fa0, ft0"),
    CHAIN("fp_sqrt", "sqrtsd %xmm0, %xmm0", "fsqrt d0, d0", "fsqrt.d fa0, fa0"),
    CHAIN("fp_convert", "cvtdq2ps %xmm0, %xmm0", "scvtf v0.4s, v0.4s", "fcvt.s.d fa0, fa0"),
    CHAIN("vec_alu", "paddd %xmm8, %xmm0", "add v0.4s, v0.4s, v16.4s"),
    CHAIN("vec_mul", "pmullw %xmm8, %xmm0", "mul v0.8h, v0.8h, v16.8h"),
    CHAIN("vec_shuffle", "pshufd $27, %xmm0, %xmm0", "zip1 v0.4s, v0.4s, v16.4s"),
    CHAIN("crypto", "aesenc %xmm8, %xmm0", "aese v0.16b, v16.16b"),

    RATE("int_alu", "add %rcx, %r~", "add x@, x12, x13", "add a@, t3, t4"),
    RATE("int_mul", "imul $77, %rbx, %r~", "mul x@, x11, x12", "mul a@, t2, t3"),
    RATE("int_div", "mov $0x12345678, %eax;mov $0, %edx;div %ecx", "udiv w@, w11, w13",
         "divuw a@, t2, t4"),
    RATE("fp_add", "vaddsd %xmm8, %xmm9, %xmm@", "fadd d@, d16, d17", "fadd.d fa@, ft0, ft1"),
    RATE("fp_mul", "vmulsd %xmm8, %xmm9, %xmm@", "fmul d@, d16, d17", "fmul.d fa@, ft0, ft1"),
    RATE("fp_fma", "vfmadd231sd %xmm8, %xmm9, %xmm@", "fmadd d@, d16, d16, d17",
         "fmadd.d fa@, ft0, ft0, ft1"),
    RATE("fp_div", "vdivsd %xmm8, %xmm9, %xmm@", "fdiv d@, d16, d17", "fdiv.d fa@, ft0, ft1"),
    RATE("fp_sqrt", "vsqrtsd %xmm8, %xmm9, %xmm@", "fsqrt d@, d16", "fsqrt.d fa@, ft0"),
    RATE("fp_convert", "cvtdq2ps %xmm8, %xmm@", "scvtf v@.4s, v16.4s", "fcvt.s.d fa@, ft0"),
    RATE("vec_alu", "vpaddd %xmm8, %xmm9, %xmm@", "add v@.4s, v16.4s, v17.4s"),
    RATE("vec_mul", "vpmullw %xmm8, %xmm9, %xmm@", "mul v@.8h, v16.8h, v17.8h"),
    RATE("vec_shuffle", "pshufd $27, %xmm8, %xmm@", "zip1 v@.4s, v16.4s, v17.4s"),
    RATE("crypto", "vaesenc %xmm8, %xmm9, %xmm@", "aese v@.16b, v16.16b"),

    {"load_ports", "load", {"mov ^(%rsi), %r~", "ldr x@, [x10, ^]", "ld a@, ^(t1)"}, SHOWS_UNITS},
    {"store_ports",
     "store",
     {"mov %rcx, ^(%rsi)", "str x13, [x10, ^]", "sd t4, ^(t1)"},
     SHOWS_UNITS},
    {"load_use_latency", "load", {CHASE}, SHOWS_LATENCY, .high = 64},
    {"store_forwarding",
     "store and load of a part",
     {"mov %rax, (%rsi);mov 4(%rsi), %eax", "str x0, [x10];ldr w0, [x10, 4]",
      "sd a0, 0(t1);lw a0, 4(t1)"},
     .key = "load_forwarding.latency=",
     .high = 64},
    {"memory_renaming",
     "round trip and multiply",
     {"mov %rax, (%rsi);mov (%rsi), %rax;imul %rbx, %rax",
      "str x0, [x10];ldr x0, [x10];mul x0, x0, x12", "sd a0, 0(t1);ld a0, 0(t1);mul a0, a0, t3"},
     .key = "load_forwarding.renamed_latency=",
     .high = 64},
    {"vector_forwarding",
     "store and load",
     {"movups %xmm0, (%rsi);movups (%rsi), %xmm0", "str q0, [x10];ldr q0, [x10]",
      "fsd fa0, 0(t1);fld fa0, 0(t1)"},
     .key = "load_forwarding.vector_latency=",
     .high = 64},
    {"failed_forwarding",
     "narrow store and wide load",
     {"mov %eax, (%rsi);mov (%rsi), %rax", "str w0, [x10];ldr x0, [x10]",
      "sw a0, 0(t1);ld a0, 0(t1)"},
     .key = "load_forwarding.failed_latency=",
     .high = 64},

    {"predictable_branch",
     "taken branch",
     {"test %rcx, %rcx;jns 1f;movabs $0x123456789, %rdx;1:", "cbnz x13, 1f;nop;nop;nop;1:",
      "bnez t4, 1f;nop;nop;nop;1:"},
     .listing = "int_alu flags <- r1\nbranch flags taken\n"},
    {"random_branch",
     "branch",
     {"mov %rax, %rdx;imul %rbx, %rax;add %rcx, %rax;test %rdx, %rdx;js 1f;nop;1:",
      "mov x0, x11;mul x11, x11, x12;add x11, x11, x13;tst x0, x0;b.mi 1f;nop;1:",
      "mv a0, t2;mul t2, t2, t3;add t2, t2, t4;srli a0, a0, 63;bnez a0, 1f;nop;1:"},
     .key = "wires.resolver.redirect=fetch.redirect +",
     .high = 64,
     .listing = "move r2 <- r0\nint_mul r0 <- r0, r3\nint_alu r0 <- r0, r1\n"
                "int_alu flags <- r2\nbranch flags probability=0.5\n"},

    LEVEL("l1", 16 << 10, "l1d.latency="),
    LEVEL("l2", 128 << 10, "l2.latency="),
    LEVEL("l3", 2 << 20, "llc.latency="),
    LEVEL("memory", 256 << 20, "dram.latency="),

    WINDOW(48),
    WINDOW(96),
    WINDOW(192),
    WINDOW(384),
    WINDOW(768),
};

const size_t probe_count = CW_COUNT(probes);

unsigned probe_copies(const probe *which, probe_isa isa) {
    return strpbrk(which->patterns[isa], "@~^") ? 8 : 1;
}

static void write_copy(const char *pattern, unsigned copy, FILE *out) {
    fputc('\t', out);
    for (const char *at = pattern; *at; at++) {
        if (strchr("@~^", *at)) {
            fprintf(out, "%u", *at == '@' ? copy : *at == '~' ? 8 + copy : 8 * copy);
        } else if (*at == ';') {
            fputs("\n\t", out);
        } else {
            fputc(*at, out);
        }
    }
    fputc('\n', out);
}

/* Each chain starts afresh, so it overlaps the one before as far as the window reaches. */
static void write_window(const probe *which, probe_isa isa, FILE *out) {
    enum { LINKS = 8 };
    const char *pattern = which->patterns[isa];
    write_copy(pattern, 0, out);
    for (unsigned i = 2; i < which->gap; i++) {
        write_copy(i <= LINKS ? strchr(pattern, ';') + 1 : "nop", 0, out);
    }
}

void probe_write_body(const probe *which, probe_isa isa, FILE *out) {
    if (which->gap) {
        write_window(which, isa, out);
        return;
    }
    for (unsigned copy = 0; copy < probe_copies(which, isa); copy++) {
        write_copy(which->patterns[isa], copy, out);
    }
}
