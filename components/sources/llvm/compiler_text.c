/* Reads an assembly file, and mends in place what compilers write but LLVM's parser refuses. */
#include "assembly.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct filter {
    FILE *file;
    char last;
} filter;

/* clang -g puts raw bytes of debug data in comments, zeros among them. */
static ssize_t read_filtered(void *state, char *block, size_t room) {
    filter *self = state;
    size_t size = fread(block, 1, room, self->file);
    for (char *zero = block; (zero = memchr(zero, 0, size - (size_t)(zero - block))); zero++) {
        if ((zero > block ? zero[-1] : self->last) == ' ') {
            *zero = '0';
        }
    }
    if (size) {
        self->last = block[size - 1];
    }
    return ferror(self->file) ? -1 : (ssize_t)size;
}

/* Overwrites each `old` before `end` with `new_text`, which is as long. */
static void replace(char *text, const char *end, const char *old, const char *new_text) {
    size_t length = strlen(old);
    while ((text = memmem(text, (size_t)(end - text), old, length))) {
        text = mempcpy(text, new_text, length);
    }
}

/* Whether the source in "rax, eax", "r8, r9d" or "rax, DWORD PTR [rdi]" has 32 bits. */
static bool has_32_bit_source(const char *operands) {
    const char *source = operands + strcspn(operands, ",\n");
    source += strspn(source, ", ");
    size_t length = strcspn(source, " \t\r\n");
    return *source == 'e' || *source == 'D' || (*source == 'r' && source[length - 1] == 'd');
}

static void mend_gcc_intel(char *text, const char *end) {
    replace(text, end, "OFFSET FLAT:", "OFFSET      ");
    static const char extend[] = "\tmovsx\t";
    for (char *at = text; (at = strstr(at, extend)); at++) {
        if (has_32_bit_source(at + strlen(extend))) {
            replace(at, at + strlen(extend), extend, "movsxd\t");
        }
    }
    /* The target of an indirect call or jump has one pair of brackets too many. */
    for (char *at = text; (at = strstr(at, "WORD PTR")); at++) {
        char *last = at + strcspn(at, "#\r\n") - 1;
        while (*last == ' ' || *last == '\t') {
            last--;
        }
        if (at - text >= 2 && at[-2] == '[' && *last == ']') {
            at[-2] = *last = ' ';
        }
    }
}

/* Older compilers name drafts of the base extensions; the instructions are the same. */
static void mend_riscv_versions(char *text) {
    char *line = strstr(text, "i2p0");
    char *end = line ? line + strcspn(line, "\n") : NULL;
    if (line) {
        replace(line, end, "i2p0", "i2p1");
        replace(line, end, "_a2p0", "_a2p1");
        replace(line, end, "_f2p0", "_f2p2");
        replace(line, end, "_d2p0", "_d2p2");
    }
}

/* LLVM would build the whole repeated text before any of it could be counted. */
static bool check_repeats(const cw_text *text, cw_error *error) {
    static const char directive[] = ".rept";
    for (const char *at = text->next; (at = strstr(at, directive)); at++) {
        const char *count = at + strlen(directive) + strspn(at + strlen(directive), " \t");
        if (isdigit((unsigned char)*count) && strtoull(count, NULL, 0) > CW_LLVM_MAX_INSTRUCTIONS) {
            cw_where where = {text->where.file, 1};
            for (const char *before = text->next; before < at; before++) {
                where.line += *before == '\n';
            }
            return cw_fail(error, where, "more than %d repeats; use --iterations for a long run",
                           CW_LLVM_MAX_INSTRUCTIONS);
        }
    }
    return true;
}

bool compiler_text_read(cw_input *input, cw_text *text, cw_error *error) {
    filter state = {.file = input->file, .last = ' '};
    FILE *filtered = fopencookie(&state, "r", (cookie_io_functions_t){.read = read_filtered});
    if (!filtered) {
        return cw_fail(error, (cw_where){input->name, 0}, "cannot read it: out of memory");
    }
    bool read = cw_text_drain(text, input->arena, filtered, input->name, input->head,
                              input->head_size, error);
    fclose(filtered);
    if (read && text->next == text->end) {
        return cw_fail(
            error, (cw_where){input->name, 0},
            "it is empty: no assembly instructions found; check what should have written it");
    }
    return read && check_repeats(text, error);
}

void compiler_text_mend(const llvm_target *target, cw_text *text, bool intel) {
    if (is_x86(target) && (intel || strstr(text->next, ".intel_syntax"))) {
        mend_gcc_intel(text->next, text->end);
    } else if (strcmp(target->machine.target, "RISCV") == 0) {
        mend_riscv_versions(text->next);
    }
}
