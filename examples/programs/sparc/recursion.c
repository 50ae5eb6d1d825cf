/* Two recursions for the register windows of risc1 and risc2: Fibonacci numbers, whose depth
 * wanders, and Ackermann's function, whose depth swings far. It needs no C library. */

__attribute__((noinline)) static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__attribute__((noinline)) static int ackermann(int m, int n) {
    if (m == 0) {
        return n + 1;
    }
    return ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

int main(void) {
    static volatile int fifteen = 15, two = 2, nine = 9;
    return fibonacci(fifteen) != 610 || ackermann(two, nine) != 21;
}
