/* Banked DRAM with open rows. Each bank serves its requests in the order of arrival, and the banks
 * of a channel share its data bus. All times are in cycles of the core. */
#include <corewire/cache.h>
#include <corewire/values.h>

typedef struct bank {
    uint64_t row; /* the open one plus one, or 0 */
    cw_cycle free;
} bank;

enum { SHARED, APART };

typedef struct dram {
    cw_component base;
    unsigned channels, banks, latency, cas, rcd, rp, burst, addresses;
    uint64_t row_size;
    cw_out response;

    bank *all_banks;
    cw_cycle *bus_free; /* by channel */
    cw_pending *spare;
    cw_map contents; /* in a run with values: the lines that have been written */
    uint64_t reads, writes, row_hits, row_misses, row_conflicts, read_cycles;
} dram;

/* The cycles that it takes to have `row` open. */
static unsigned open_row(dram *self, bank *target, uint64_t row) {
    uint64_t open = target->row;
    target->row = row + 1;
    if (open == row + 1) {
        self->row_hits++;
        return 0;
    }
    self->row_misses += !open;
    self->row_conflicts += open != 0;
    return self->rcd + (open ? self->rp : 0);
}

/* When the data has crossed the bus. Successive rows go to the channels and then to the banks, in
 * an order that the higher bits shuffle, so that a large stride does not stay in one bank. */
static cw_cycle schedule(dram *self, uint64_t address) {
    uint64_t count = (uint64_t)self->channels * self->banks;
    uint64_t row = address / self->row_size / count;
    uint64_t shuffle = row;
    size_t index = (address / self->row_size + (cw_random(&shuffle) >> 32)) % count;
    bank *target = &self->all_banks[index];
    cw_cycle *bus_free = &self->bus_free[index % self->channels];

    cw_cycle column = CW_MAX(cw_now(&self->base) + self->latency, target->free);
    column += open_row(self, target, row);
    target->free = column + self->burst;
    *bus_free = CW_MAX(column + self->cas, *bus_free) + self->burst;
    return *bus_free;
}

static void move_data(dram *self, cw_access *access) {
    uint64_t key = access->address;
    cw_datum *line = cw_map_get(&self->contents, &key, sizeof key);
    if (access->data) {
        if (access->op == CW_ACCESS_WRITE) {
            cw_datum_perform(&line, access->data);
        } else {
            line = access->data;
        }
        *cw_map_put(self->base.arena, &self->contents, &key, sizeof key) = line;
    }
    access->data = line;
}

static void on_due(void *state, cw_msg msg) {
    dram *self = state;
    cw_pending *request = msg.data;
    request->access.server = &self->base;
    request->access.exclusive = true;
    cw_respond(&self->base, &self->response, &request->access);
    cw_pending_free(&self->spare, request);
}

static void on_request(void *state, cw_msg msg) {
    dram *self = state;
    cw_access access = *cw_access_of(msg);
    if (access.prefetch && !access.snoops) {
        return; /* there is no cache to fetch into */
    }
    if (access.data || self->contents.count) {
        move_data(self, &access);
    }
    cw_cycle due = schedule(self, access.address);
    if (access.op == CW_ACCESS_WRITE || access.op == CW_ACCESS_WRITE_BACK) {
        self->writes++;
    } else {
        self->reads++;
        self->read_cycles += due - cw_now(&self->base);
    }
    if (cw_access_answered(&access)) {
        cw_pending *request = cw_pending_new(&self->spare, self->base.arena, &access);
        cw_at(self->base.kernel, due, CW_RELEASE, on_due, self, cw_msg_of(request, 0));
    }
}

static bool init(void *state) {
    dram *self = state;
    self->all_banks = CW_NEW(self->base.arena, bank, (size_t)self->channels * self->banks);
    self->bus_free = CW_NEW(self->base.arena, cw_cycle, self->channels);
    return true;
}

static void start(void *state) {
    dram *self = state;
    if (self->addresses == SHARED && cw_level_shared(&self->response)) {
        cw_refuse(&self->base, NULL,
                  "%s serves several cores but cannot keep them coherent; put a cache that they "
                  "share above it, or give it addresses = apart",
                  self->base.name);
    }
}

static const cw_param params[] = {
    CW_UINT(dram, channels, .init = 1, .min = 1, .max = 64, .help = "each has its own data bus"),
    CW_UINT(dram, banks, .init = 32, .min = 1, .max = 1024, .help = "in each channel"),
    CW_SIZE(dram, row_size, .init = 8 << 10, .min = 64, .max = 1 << 30, .help = "bytes in a row"),
    CW_UINT(dram, latency, .init = 20, .help = "cycles in the controller and on the way"),
    CW_UINT(dram, cas, .init = 60, .help = "cycles from a column command to its data"),
    CW_UINT(dram, rcd, .init = 60, .help = "cycles to open a row"),
    CW_UINT(dram, rp, .init = 60, .help = "cycles to close a row"),
    CW_UINT(dram, burst, .init = 10, .min = 1, .help = "cycles for which a line holds the bus"),
    CW_CHOICE(dram, addresses, .choices = "shared|apart",
              .help = "apart lets cores with no cache in common use it, without coherence"),
};

static const cw_port ports[] = {
    CW_IN(request, cw_request_msg, on_request, .flags = CW_LATCHED | CW_MANY,
          .help = "reads and write-backs"),
    CW_OUT(dram, response, cw_response_msg, .help = "to each requester"),
};

static const cw_counter counters[] = {
    CW_COUNTER(dram, reads, "lines read"),
    CW_COUNTER(dram, writes, "lines written"),
    CW_COUNTER(dram, row_hits, "accesses to the open row"),
    CW_COUNTER(dram, row_misses, "accesses to a bank with no open row"),
    CW_COUNTER(dram, row_conflicts, "accesses that had to close another row"),
    CW_COUNTER(dram, read_cycles, "the latencies of all reads, summed"),
};

CW_TYPE(dram, dram, .kind = "memory", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .init = init, .start = start, .help = "banked main memory with open rows");
