/* Does whatever its argument says, with the C library. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile unsigned long total;
static jmp_buf back;

__attribute__((noinline)) static void *spin(void *nothing) {
    for (int i = 0; i < 100000; i++) {
        total += (unsigned long)i;
    }
    return nothing;
}

__attribute__((noinline)) static void escape(void) { longjmp(back, 1); }

__attribute__((noinline)) static void recover(void) {
    if (!setjmp(back)) {
        escape();
    }
}

/* One load that misses, and one branch that cannot be predicted. */
__attribute__((noinline)) static void wander(void) {
    static volatile unsigned table[1 << 22];
    for (unsigned i = 0, x = 1; i < 4000; i++) {
        x ^= x << 13, x ^= x >> 17, x ^= x << 5;
        x += table[x >> 10];
        if (x & 1) {
            total++;
        }
    }
}

int main(int count, char **arguments) {
    const char *what = count > 1 ? arguments[1] : "";
    pthread_t thread;
    recover();
    if (strcmp(what, "thread") == 0) {
        pthread_create(&thread, NULL, spin, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(what, "fork") == 0) {
        fork();
    } else if (strcmp(what, "exec") == 0) {
        execl(arguments[2], arguments[2], "6000", NULL);
    } else if (strcmp(what, "crash") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(what, "close") == 0) {
        for (int descriptor = 0; descriptor < 1024; descriptor++) {
            close(descriptor);
        }
    } else if (strcmp(what, "echo") == 0) {
        printf("%c %s\n", getchar(), getenv("GREETING") ? getenv("GREETING") : "unset");
        return 0;
    } else if (strcmp(what, "random") == 0) {
        unsigned long long number = 0;
        return getentropy(&number, sizeof number) != 0 || printf("%llx\n", number) < 0;
    } else if (strcmp(what, "sleep") == 0) {
        sleep(600);
    } else if (strcmp(what, "wander") == 0) {
        wander();
        return 0;
    }
    do {
        spin(NULL);
    } while (strcmp(what, "forever") == 0);
    return strcmp(what, "fail") == 0 ? 3 : 0;
}
