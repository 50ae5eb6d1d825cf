/* Sorts and recurses without a C library, on any instruction set. */
unsigned data[64];

static inline __attribute__((always_inline)) void leave(long status) {
#if defined __x86_64__
    __asm__ volatile("syscall" ::"a"(60), "D"(status));
#elif defined __aarch64__
    __asm__ volatile("mov x0, %0; mov x8, 93; svc 0" ::"r"(status));
#elif defined __riscv
    __asm__ volatile("mv a0, %0; li a7, 93; ecall" ::"r"(status));
#else
    __asm__ volatile("mov %0, %%o0; mov 1, %%g1; ta 0x10" ::"r"(status));
#endif
}

/* Deep enough to spill SPARC's windows. */
__attribute__((noinline)) unsigned descend(unsigned depth) { /* NOLINT(misc-no-recursion) */
    return depth ? data[descend(depth - 1) & 63] + 1 : 0;
}

__attribute__((noinline)) void sort(void) {
    for (int i = 1; i < 64; i++) {
        unsigned value = data[i];
        int at = i;
        for (; at && data[at - 1] > value; at--) {
            data[at] = data[at - 1];
        }
        data[at] = value;
    }
}

void begin(void) {
    for (unsigned i = 0, x = 1; i < 64; i++) {
        x ^= x << 13, x ^= x >> 17, x ^= x << 5;
        data[i] = x;
    }
    sort();
    unsigned first = descend(20), second = descend(20);
    leave(first != second || data[0] > data[63]);
}
