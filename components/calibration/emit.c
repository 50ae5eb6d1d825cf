/* The microbenchmarks as functions for the GNU assembler, to time on RTL or another machine. */
#include "native.h"
#include "probes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { COPIES = 64, LEAST_MEMORY = 4096 };

/* Each is text for the assembler, in terms of the symbols that write_function sets. */
typedef struct dialect {
    const char *features, *link_ring, *enter, *leave;
} dialect;

/* The first line of memory is scratch but for its first word; the ring follows, and that word says
 * where in it the next run starts. */
static const dialect dialects[PROBE_ISAS] = {
    [PROBE_X86] =
        {"",
         "lea 128(%rdi), %rsi;mov %rsi, (%rdi);xor %eax, %eax;"
         "2: imul $RING_MULTIPLIER, %rax, %rdx;add $RING_INCREMENT, %rdx;and $LINES - 1, %rdx;"
         "shl $6, %rdx;add %rsi, %rdx;mov %rax, %rcx;shl $6, %rcx;mov %rdx, (%rsi,%rcx);"
         "inc %rax;cmp $LINES, %rax;jne 2b;ret",
         "push %rbx;push %rbp;push %r12;push %r13;push %r14;push %r15;push %rdi;"
         "mov %rsi, %rbp;lea 64(%rdi), %rsi;mov (%rdi), %rdi;mov $SEED, %eax;"
         "movabs $MULTIPLIER, %rbx;mov $1, %ecx;xor %edx, %edx;cvtsi2sd %ecx, %xmm0;"
         "unpcklpd %xmm0, %xmm0;.irp n,1,2,3,4,5,6,7,8,9;movapd %xmm0, %xmm\\n;.endr",
         "dec %rbp;jne 2b;pop %rax;mov %rdi, (%rax);"
         "pop %r15;pop %r14;pop %r13;pop %r12;pop %rbp;pop %rbx;ret"},
    [PROBE_AARCH64] =
        {".arch_extension aes",
         "add x1, x0, 128;str x1, [x0];mov x2, 0;ldr x4, =RING_MULTIPLIER;ldr x5, =LINES - 1;"
         "2: mul x3, x2, x4;add x3, x3, RING_INCREMENT;and x3, x3, x5;add x3, x1, x3, lsl 6;"
         "lsl x6, x2, 6;str x3, [x1, x6];add x2, x2, 1;cmp x2, x5;b.ls 2b;ret",
         "mov x14, x0;mov x15, x1;ldr x9, [x0];add x10, x0, 64;ldr x11, =SEED;"
         "ldr x12, =MULTIPLIER;mov x13, 1;.irp n,0,1,2,3,4,5,6,7,16,17;fmov v\\n\\().2d, 1.0;.endr",
         "subs x15, x15, 1;b.ne 2b;str x9, [x14];ret"},
    [PROBE_RISCV] =
        {"",
         "addi a1, a0, 128;sd a1, 0(a0);li a2, 0;li a4, RING_MULTIPLIER;li a5, LINES - 1;"
         "2: mul a3, a2, a4;addi a3, a3, RING_INCREMENT;and a3, a3, a5;slli a3, a3, 6;"
         "add a3, a3, a1;slli a6, a2, 6;add a6, a6, a1;sd a3, 0(a6);addi a2, a2, 1;"
         "bleu a2, a5, 2b;ret",
         "mv t5, a0;mv t6, a1;ld t0, 0(a0);addi t1, a0, 64;li t2, SEED;li t3, MULTIPLIER;li t4, 1;"
         ".irp r,fa0,fa1,fa2,fa3,fa4,fa5,fa6,fa7,ft0,ft1;fcvt.d.l \\r, t4;.endr",
         "addi t6, t6, -1;beqz t6, 3f;j 2b;3: sd t0, 0(t5);ret"},
};

static void write_lines(const char *text, cw_arena *arena, FILE *out) {
    cw_words lines = cw_split(arena, text, ";");
    for (size_t i = 0; i < lines.count; i++) {
        fprintf(out, "\t%s\n", lines.at[i]);
    }
}

static void write_function(const probe *which, probe_isa isa, cw_arena *arena, FILE *out) {
    const char *name = which->name;
    size_t ring = CW_MAX(which->ring, (size_t)LEAST_MEMORY);
    unsigned copies = which->gap ? 1 : COPIES;
    fprintf(out,
            "/* void %s_prepare(void *memory);\n * void %s(void *memory, long passes);\n *\n"
            " * Prepare %zu bytes, aligned to 64, once. Then run until the caches are warm, and\n"
            " * time a run. The figure is cycles / (passes * %u): those of each %s. */\n",
            name, name, ring + (size_t)2 * RING_LINE, copies, which->per);
    fprintf(out,
            "\t.set LINES, %zu\n\t.set RING_MULTIPLIER, %d\n\t.set RING_INCREMENT, %d\n"
            "\t.set SEED, %" PRIu64 "\n\t.set MULTIPLIER, %" PRIu64 "\n",
            ring / RING_LINE, RING_MULTIPLIER, RING_INCREMENT, PROBE_SEED, PROBE_MULTIPLIER);
    write_lines(dialects[isa].features, arena, out);
    fprintf(out, "\t.text\n\t.globl %s_prepare, %s\n%s_prepare:\n", name, name, name);
    write_lines(dialects[isa].link_ring, arena, out);
    fprintf(out, "\n%s:\n", name);
    write_lines(dialects[isa].enter, arena, out);
    fprintf(out, "\t.p2align 6\n2:\n\t.rept %u\n", copies / probe_copies(which, isa));
    probe_write_body(which, isa, out);
    fputs("\t.endr\n", out);
    write_lines(dialects[isa].leave, arena, out);
    fputs("\t.section .note.GNU-stack, \"\", %progbits\n", out);
}

bool probes_emit(const char *folder, probe_isa isa, cw_arena *arena, cw_error *error) {
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST) {
        return cw_fail(error, (cw_where){folder, 0}, "cannot make the folder: %s", strerror(errno));
    }
    const char *sheet = cw_format(arena, "%s/reference.csv", folder);
    struct stat found;
    if (stat(sheet, &found) == 0) {
        return cw_fail(error, (cw_where){sheet, 0},
                       "it exists, and may hold figures; remove it or choose another folder");
    }
    cw_output output;
    for (const probe *which = probes; which < probes + probe_count; which++) {
        if (!which->patterns[isa]) {
            continue;
        }
        if (!cw_output_open(&output, cw_format(arena, "%s/%s.s", folder, which->name), error)) {
            return false;
        }
        write_function(which, isa, arena, output.file);
        if (!cw_output_commit(&output, error)) {
            return false;
        }
    }
    if (!cw_output_open(&output, sheet, error)) {
        return false;
    }
    fputs("item,cycles,per\n", output.file);
    for (const probe *which = probes; which < probes + probe_count; which++) {
        if (which->patterns[isa]) {
            fprintf(output.file, "%s,,%s\n", which->name, which->per);
        }
    }
    return cw_output_commit(&output, error);
}
