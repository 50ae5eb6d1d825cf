#include "guests.h"

#include <elf.h>

static unsigned x86_traits(const uint8_t *bytes, size_t size) {
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    bool repeated = false;
    size_t at = 0;
    for (;
         at + 1 < size && (memchr(prefixes, bytes[at], sizeof prefixes - 1) || bytes[at] >> 4 == 4);
         at++) {
        repeated |= bytes[at] == 0xf2 || bytes[at] == 0xf3;
    }
    unsigned opcode = bytes[at];
    if (opcode == 0xe8 || (opcode == 0xff && at + 1 < size && (bytes[at + 1] >> 3 & 7) == 2)) {
        return TRAIT_CALL;
    }
    if (opcode == 0xc2 || opcode == 0xc3) {
        return TRAIT_RETURN;
    }
    bool string = (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
    return repeated && string ? TRAIT_REPEATS : 0;
}

static uint32_t word_of(const uint8_t *bytes, size_t size, bool big_endian) {
    uint32_t word = 0;
    for (size_t i = 0; i < size; i++) {
        word = word << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    return word;
}

static unsigned aarch64_traits(const uint8_t *bytes, size_t size) {
    uint32_t word = word_of(bytes, size, false);
    /* bl; then blr and ret, with or without pointer authentication */
    if (word >> 26 == 0x25 || (word & 0xfeff0000) == 0xd63f0000) {
        return TRAIT_CALL;
    }
    if ((word & ~31U) == 0xd50b7420) { /* dc zva */
        return TRAIT_CLEARS;
    }
    return (word & 0xffff0000) == 0xd65f0000 ? TRAIT_RETURN : 0;
}

static unsigned riscv_traits(const uint8_t *bytes, size_t size) {
    enum { JAL = 0x6f, JALR = 0x67, C_JR = 0x8002, C_JALR = 0x9002 };
    uint32_t word = word_of(bytes, size, false), rd = word >> 7 & 31, rs1 = word >> 15 & 31;
    unsigned opcode = size == 2 ? word & 0xf07f : word & 0x7f;
    /* x1 and x5 are the link registers. In the compressed forms, `rd` is the source. */
    bool links = rd == 1 || rd == 5;
    if (size == 2) {
        return opcode == C_JALR && rd ? TRAIT_CALL : opcode == C_JR && links ? TRAIT_RETURN : 0;
    }
    if ((opcode == JAL || opcode == JALR) && links) {
        return TRAIT_CALL;
    }
    return opcode == JALR && (rs1 == 1 || rs1 == 5) ? TRAIT_RETURN : 0;
}

static unsigned sparc_traits(const uint8_t *bytes, size_t size) {
    enum { BRANCH, CALL, ARITHMETIC, SETHI = 4, O7 = 15, I7 = 31 };
    enum { FLUSHW = 0x2b, JMPL = 0x38, RETURN = 0x39, SAVE = 0x3c, RESTORE = 0x3d };
    uint32_t word = word_of(bytes, size, true), rd = word >> 25 & 31, rs1 = word >> 14 & 31;
    if (word >> 30 == BRANCH) {
        return (word >> 22 & 7) != SETHI && (word >> 22 & 7) != 0 ? TRAIT_DELAYED : 0;
    }
    if (word >> 30 != ARITHMETIC) {
        return word >> 30 == CALL ? TRAIT_DELAYED | TRAIT_CALL : 0;
    }
    switch (word >> 19 & 63) {
    case JMPL:
        return TRAIT_DELAYED | (rd == O7 ? TRAIT_CALL : rs1 == O7 || rs1 == I7 ? TRAIT_RETURN : 0U);
    case RETURN:
        return TRAIT_DELAYED | TRAIT_RETURN | TRAIT_RESTARTS;
    case SAVE:
    case RESTORE:
    case FLUSHW:
        return TRAIT_RESTARTS;
    default:
        return 0;
    }
}

/* QEMU 7.2 does not report the accesses of SVE and SME, or of `dc zva`, which C libraries avoid on
 * the CPU "max" because its blocks are large. */
static const guest guests[] = {
    {"x86-64", EM_X86_64, 64, .qemu = "qemu-x86_64", .cpu = "max",
     .sysroot = "/usr/x86_64-linux-gnu", .calls = {59, 322, 318}, .traits = x86_traits},
    {"aarch64", EM_AARCH64, 64, .qemu = "qemu-aarch64",
     .cpu = "max,sve=off,sme=off,pauth-impdef=on", .sysroot = "/usr/aarch64-linux-gnu",
     .calls = {221, 281, 278}, .traits = aarch64_traits},
    {"riscv64", EM_RISCV, 64, .qemu = "qemu-riscv64", .sysroot = "/usr/riscv64-linux-gnu",
     .calls = {221, 281, 278}, .traits = riscv_traits},
    {"sparc", EM_SPARC, 32, .big_endian = true, .delay_slots = true, .qemu = "qemu-sparc",
     .sysroot = "/usr/sparc-linux-gnu", .calls = {59, 350, 347}, .traits = sparc_traits},
    {"sparc64", EM_SPARC32PLUS, 32, .big_endian = true, .delay_slots = true,
     .qemu = "qemu-sparc32plus", .sysroot = "/usr/sparc64-linux-gnu", .calls = {59, 350, 347},
     .traits = sparc_traits},
    {"sparc64", EM_SPARCV9, 64, .big_endian = true, .delay_slots = true, .qemu = "qemu-sparc64",
     .sysroot = "/usr/sparc64-linux-gnu", .calls = {59, 350, 347}, .traits = sparc_traits},
};

const guest *guest_of_file(const cw_elf_file *file) {
    for (const guest *each = guests; each != guests + CW_COUNT(guests); each++) {
        if (each->machine == file->machine && each->bits == file->bits &&
            each->big_endian == file->big_endian) {
            return each;
        }
    }
    return NULL;
}

const guest *guest_named(const char *isa) {
    for (const guest *each = guests; each != guests + CW_COUNT(guests); each++) {
        if (strcmp(each->isa, isa) == 0) {
            return each;
        }
    }
    return NULL;
}
