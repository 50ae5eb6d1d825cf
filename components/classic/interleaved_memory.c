/* Low-order interleaved memory: word i lies in bank i mod `banks`, at row i / `banks`. */
#include <corewire/fifo.h>
#include <corewire/memory.h>

enum { SHARED, PER_BANK };

typedef struct pending {
    cw_access access;
    uint64_t words; /* not yet read or written */
    struct pending *spare;
} pending;

typedef struct word {
    pending *of;
    uint64_t row, age;
    cw_cycle arrived;
} word;

typedef struct bank {
    CW_FIFO(word) waiting;
    cw_cycle free_at;
} bank;

typedef struct interleaved_memory {
    cw_component base;
    unsigned banks, word_size, latency, row_address;
    cw_out response;
    bank *at;
    pending *spare;
    uint64_t age;
    cw_timer turn;
    uint64_t reads, writes, accesses, bank_accesses, wait_cycles;
} interleaved_memory;

static void on_request(void *state, cw_msg msg) {
    interleaved_memory *self = state;
    const cw_access *access = cw_access_of(msg);
    if (access->op == CW_ACCESS_SNOOPED) {
        return;
    }
    if (access->data) {
        cw_refuse(&self->base, NULL, "%s holds no values; run litmus tests on another memory",
                  self->base.name);
        return;
    }
    bool writes = access->op == CW_ACCESS_WRITE || access->op == CW_ACCESS_WRITE_BACK;
    ++*(writes ? &self->writes : &self->reads);
    pending *request = self->spare ? self->spare : CW_NEW(self->base.arena, pending, 1);
    self->spare = request->spare;
    uint64_t first = access->address / self->word_size;
    uint64_t span = access->address % self->word_size + CW_MAX(access->size, 1);
    *request = (pending){.access = *access, .words = (span - 1) / self->word_size + 1};
    for (uint64_t i = 0; i < request->words; i++) {
        *CW_FIFO_PUSH(self->base.arena, self->at[(first + i) % self->banks].waiting) =
            (word){request, (first + i) / self->banks, self->age++, cw_now(&self->base)};
    }
    cw_wake(&self->turn);
}

static void on_word_done(void *state, cw_msg msg) {
    interleaved_memory *self = state;
    pending *request = msg.data;
    if (--request->words) {
        return;
    }
    cw_access access = request->access;
    request->spare = self->spare;
    self->spare = request;
    access.server = &self->base;
    access.exclusive = true;
    if (access.op != CW_ACCESS_WRITE_BACK) {
        cw_respond(&self->base, &self->response, &access);
    }
}

static const word *oldest_word(const interleaved_memory *self) {
    const word *oldest = NULL;
    for (const bank *at = self->at; at != self->at + self->banks; at++) {
        const word *front = at->waiting.count ? CW_FIFO_FRONT(at->waiting) : NULL;
        oldest = front && (!oldest || front->age < oldest->age) ? front : oldest;
    }
    return oldest;
}

static void serve(interleaved_memory *self, bank *at) {
    const word *front = CW_FIFO_FRONT(at->waiting);
    cw_cycle now = cw_now(&self->base);
    self->bank_accesses++;
    self->wait_cycles += now - front->arrived;
    at->free_at = now + self->latency;
    cw_at(self->base.kernel, at->free_at, CW_RELEASE, on_word_done, self, cw_msg_of(front->of, 0));
    CW_FIFO_POP(at->waiting);
}

/* With a shared row address the banks work in step, on the row of the oldest request. */
static void take_turn(void *state) {
    interleaved_memory *self = state;
    cw_cycle now = cw_now(&self->base);
    const word *oldest = oldest_word(self);
    uint64_t row = oldest ? oldest->row : 0;
    uint64_t before = self->bank_accesses;
    for (bank *at = self->at; oldest && at != self->at + self->banks; at++) {
        if (at->free_at <= now && at->waiting.count &&
            (self->row_address == PER_BANK || CW_FIFO_FRONT(at->waiting)->row == row)) {
            serve(self, at);
        }
        if (at->free_at <= now && self->row_address == SHARED) {
            at->free_at = now + self->latency;
        }
        if (at->waiting.count) {
            cw_wake_at(&self->turn, at->free_at);
        }
    }
    self->accesses += self->bank_accesses != before;
}

static bool init(void *state) {
    interleaved_memory *self = state;
    self->at = CW_NEW(self->base.arena, bank, self->banks);
    cw_timer_init(&self->turn, &self->base, CW_SAMPLE, take_turn);
    return true;
}

static const cw_param params[] = {
    CW_UINT(interleaved_memory, banks, .init = 4, .min = 1, .max = 1024, .help = "banks"),
    CW_UINT(interleaved_memory, word_size, .init = 4, .min = 1, .max = 4096,
            .help = "bytes that a bank moves in one access"),
    CW_UINT(interleaved_memory, latency, .init = 4, .min = 1,
            .help = "cycles that an access takes, and keeps its bank busy"),
    CW_CHOICE(interleaved_memory, row_address, .choices = "shared|per_bank",
              .help = "whether all banks must read the same row at once"),
};

static const cw_port ports[] = {
    CW_IN(request, cw_request_msg, on_request, .flags = CW_LATCHED | CW_MANY,
          .help = "reads and writes of any size"),
    CW_OUT(interleaved_memory, response, cw_response_msg,
           .help = "when a request's last word is done"),
};

static const cw_counter counters[] = {
    CW_COUNTER(interleaved_memory, reads, "read requests"),
    CW_COUNTER(interleaved_memory, writes, "write requests"),
    CW_COUNTER(interleaved_memory, accesses, "memory cycles: times that one or more banks started"),
    CW_COUNTER(interleaved_memory, bank_accesses, "words moved"),
    CW_COUNTER(interleaved_memory, wait_cycles, "cycles that words waited for their bank or row"),
};

CW_TYPE(interleaved_memory, interleaved_memory, .kind = "memory", CW_PARAMS(params),
        CW_PORTS(ports), CW_COUNTERS(counters), .init = init,
        .help = "memory whose consecutive words lie in consecutive banks");
