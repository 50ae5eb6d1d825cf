/* The plug-in that runs inside qemu-user. It describes each block once, and then streams block
 * numbers and addresses; wire.h has the messages. QEMU's callbacks carry no context, hence the one
 * global. */
#include "../wire.h"
#include "qemu_api.h"

#include <corewire/base.h>

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* A 32-bit program's errors look like large results. */
enum { GETRANDOM_LIMIT = 1 << 30 };

int qemu_plugin_version;

static struct {
    wire *wire;
    wire_chunk *chunk;
    int bell;
    void *blocks; /* a tree of those already sent */
    uint32_t block_count;
    /* Host addresses of mappings that were sent, and that no system call can have changed since. */
    struct range {
        uintptr_t start, end;
    } known[16];
    size_t known_count;
    uintptr_t host_shift; /* from the program's addresses to QEMU's */
    uint64_t argument;    /* the first, of the system call under way */
    uint64_t random;
} self;

/* QEMU reads the version before it calls anything, and accepts only a range. */
__attribute__((constructor)) static void choose_version(void) {
    qemu_plugin_version = qemu_plugin_register_vcpu_insn_exec_cond_cb ? 3
                          : qemu_plugin_scoreboard_new                ? 2
                                                                      : 1;
}

static void next_chunk(void) {
    uint64_t complete = ++self.wire->complete;
    send(self.bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    while (sem_wait(&self.wire->free) != 0) {
    }
    self.chunk = &self.wire->chunks[complete % WIRE_CHUNKS];
}

static inline void put(uint64_t head, const void *body, size_t words) {
    if (CW_UNLIKELY(self.chunk->used + 1 + words > WIRE_CHUNK_WORDS)) {
        next_chunk();
    }
    uint64_t used = self.chunk->used;
    __builtin_prefetch(&self.chunk->words[(used + WIRE_AHEAD) % WIRE_CHUNK_WORDS], 1);
    self.chunk->words[used] = head;
    memcpy(&self.chunk->words[used + 1], body, words * sizeof head);
    self.chunk->used = used + 1 + words;
}

static void on_enter(unsigned cpu, void *number) {
    (void)cpu;
    put(wire_word(WIRE_ENTER, (uint32_t)(uintptr_t)number, (uint32_t)self.wire->instructions), "",
        0);
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *index) {
    (void)cpu;
    uint32_t size = 1U << qemu_plugin_mem_size_shift(info);
    put(wire_word(WIRE_ACCESS, (uint32_t)(uintptr_t)index,
                  2 * size + qemu_plugin_mem_is_store(info)),
        &address, 1);
}

static void on_instruction(unsigned cpu, void *nothing) {
    (void)cpu, (void)nothing;
    self.wire->instructions++;
}

/* ---- Translation ---- */

static void send_mapping(struct range host, uint64_t shift, uint64_t offset, const char *path) {
    union {
        wire_mapping mapping;
        uint64_t words[4 + PATH_MAX / 8];
    } message = {.words = {host.start + shift, host.end + shift, offset}};
    size_t length = *path == '/' ? strcspn(path, "\n") % PATH_MAX : 0;
    memcpy(&message.words[3], path, length);
    size_t words = 4 + length / 8;
    put(wire_word(WIRE_MAPPING, 0, (uint32_t)words), &message, words);
    self.known[self.known_count++ % CW_COUNT(self.known)] = host;
}

/* QEMU maps the program's files as the kernel would, so its own map says which holds `pc`. */
static void find_mapping(uint64_t pc, uintptr_t host) {
    self.host_shift = host ? host - pc : self.host_shift;
    for (size_t i = 0; i < CW_MIN(self.known_count, CW_COUNT(self.known)); i++) {
        if (host >= self.known[i].start && host < self.known[i].end) {
            return;
        }
    }
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) {
        return;
    }
    for (char line[PATH_MAX + 256]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        struct range range = {.start = strtoul(line, &rest, 16)};
        range.end = strtoul(rest + 1, &rest, 16);
        uint64_t offset = 0;
        int path_at = 0;
        if (host >= range.start && host < range.end &&
            sscanf(rest, "%*s %" SCNx64 " %*s %*s %n", &offset, &path_at) == 1) {
            send_mapping(range, pc - host, offset, rest + path_at);
            break;
        }
    }
    fclose(maps);
}

typedef struct block {
    uint32_t number, length;
    uint64_t pc;
    wire_instr instrs[];
} block;

static int compare_blocks(const void *left, const void *right) {
    const block *a = left, *b = right;
    if (a->pc != b->pc || a->length != b->length) {
        return a->pc < b->pc || (a->pc == b->pc && a->length < b->length) ? -1 : 1;
    }
    return memcmp(a->instrs, b->instrs, a->length * sizeof *a->instrs);
}

static block *read_block(const qemu_block *from) {
    size_t length = qemu_plugin_tb_n_insns(from);
    block *read = calloc(1, sizeof *read + length * sizeof *read->instrs);
    if (!read) {
        abort();
    }
    *read = (block){self.block_count, (uint32_t)length, qemu_plugin_tb_vaddr(from)};
    for (size_t i = 0; i < length; i++) {
        const qemu_instr *instr = qemu_plugin_tb_get_insn(from, i);
        size_t size = qemu_plugin_insn_size(instr);
        size = size < ENCODING_LIMIT ? size : ENCODING_LIMIT;
        read->instrs[i].size = (uint8_t)size;
        if (qemu_plugin_version >= 3) {
            qemu_instr_copy(instr, read->instrs[i].bytes, size);
        } else {
            memcpy(read->instrs[i].bytes, qemu_instr_bytes(instr), size);
        }
    }
    return read;
}

/* QEMU translates a block again whenever its page is written. The same code keeps its number, so
 * that memory does not grow with the length of the run. */
static uint32_t number_of(const qemu_block *translated) {
    block *read = read_block(translated);
    block **found = tsearch(read, &self.blocks, compare_blocks);
    if (!found) {
        abort();
    }
    if (*found != read) {
        free(read);
        return (*found)->number;
    }
    find_mapping(read->pc,
                 (uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0)));
    uint32_t words = 1 + read->length * (uint32_t)(sizeof(wire_instr) / 8);
    put(wire_word(WIRE_BLOCK, 0, words), (char *)read + offsetof(block, pc), words);
    return self.block_count++;
}

static void on_translate(uint64_t id, qemu_block *translated) {
    (void)id;
    size_t length = qemu_plugin_tb_n_insns(translated);
    if (!length) {
        return;
    }
    qemu_plugin_register_vcpu_tb_exec_cb(translated, on_enter, QEMU_NO_REGISTERS,
                                         (void *)(uintptr_t)number_of(translated));
    /* A block can be left early, so each instruction counts itself. */
    for (size_t i = 0; i < length; i++) {
        qemu_instr *instr = qemu_plugin_tb_get_insn(translated, i);
        if (qemu_plugin_register_vcpu_insn_exec_inline) {
            qemu_plugin_register_vcpu_insn_exec_inline(instr, QEMU_INLINE_ADD,
                                                       &self.wire->instructions, 1);
        } else {
            qemu_plugin_register_vcpu_insn_exec_cb(instr, on_instruction, QEMU_NO_REGISTERS, NULL);
        }
        qemu_plugin_register_vcpu_mem_cb(instr, on_access, QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES,
                                         (void *)(uintptr_t)i);
    }
}

/* ---- What cannot be traced ---- */

static void stop(wire_stop why) {
    self.wire->stop = why;
    _exit(EXIT_FAILURE);
}

static void on_cpu(uint64_t id, unsigned cpu) {
    (void)id;
    if (cpu > 0) {
        stop(STOP_THREAD);
    }
}

static void on_fork(void) { stop(STOP_FORK); }

static void *host_address(uint64_t address) {
    return (void *)(uintptr_t)((address & self.wire->address_mask) + self.host_shift);
}

/* An exec that can work is stopped before it does. Should another work all the same, it never
 * returns, so the mark stays; it also closes the bell. */
static void on_call(uint64_t id, unsigned cpu, int64_t number, uint64_t argument) {
    (void)id, (void)cpu;
    self.argument = argument;
    if (number == self.wire->calls.execve && access(host_address(argument), X_OK) == 0) {
        stop(STOP_EXEC);
    }
    if (number == self.wire->calls.execve || number == self.wire->calls.execveat) {
        self.wire->stop = STOP_EXEC;
    }
}

static void on_return(uint64_t id, unsigned cpu, int64_t number, int64_t result) {
    (void)id, (void)cpu;
    /* QEMU's -seed does not reach getrandom, from which hash tables take their keys. */
    if (number == self.wire->calls.getrandom && self.wire->seed && result > 0 &&
        result < GETRANDOM_LIMIT) {
        uint8_t *bytes = host_address(self.argument);
        for (int64_t i = 0; i < result; i++) {
            bytes[i] = (uint8_t)cw_random(&self.random);
        }
    }
    self.wire->stop = STOP_NONE;
    self.known_count = 0;
}

/* The one argument is wire=DESCRIPTOR. */
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    enum { OUT_OF_THE_WAY = 250 };
    (void)info;
    if (argc != 1 || strncmp(argv[0], "wire=", 5) != 0) {
        return -1;
    }
    int memory = atoi(argv[0] + 5);
    self.wire = mmap(NULL, sizeof(wire), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (self.wire == MAP_FAILED) {
        return -1;
    }
    /* The program shares QEMU's descriptors, and should find the usual ones free. */
    self.bell = fcntl(self.wire->bell, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
    close(self.wire->bell);
    close(memory);
    self.chunk = self.wire->chunks;
    self.random = self.wire->seed;
    pthread_atfork(on_fork, NULL, NULL);
    qemu_plugin_register_vcpu_init_cb(id, on_cpu);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_vcpu_syscall_cb(id, on_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, on_return);
    return 0;
}
