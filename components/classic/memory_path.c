/* Takes the loads and stores of a classic pipeline to memory. The pipeline freezes while an access
 * takes more than a cycle, and with only one path, fetch gives way to each. */
#include <corewire/events.h>
#include <corewire/memory.h>

typedef struct memory_path {
    cw_component base;
    unsigned paths;
    cw_out request, taken, stall;
    uint64_t outstanding;
    uint64_t fresh; /* those of them sent in cycle `sent` */
    cw_cycle sent;
    uint64_t loads, stores;
} memory_path;

static void send(memory_path *self, cw_access access) {
    cw_cycle now = cw_now(&self->base);
    if (access.size && cw_wired(&self->request)) {
        self->fresh = self->sent == now ? self->fresh + 1 : 1;
        self->sent = now;
        self->outstanding++;
        access.from = &self->base;
        cw_send_access(&self->request, &access);
    }
}

static void on_instructions(void *state, cw_msg msg) {
    memory_path *self = state;
    CW_EACH_INSTR (instr, msg) {
        const cw_record *record = instr->record;
        uint32_t accesses = instr->desc->flags & (CW_LOAD | CW_STORE);
        if (!accesses) {
            continue;
        }
        self->loads += !!(accesses & CW_LOAD);
        self->stores += !!(accesses & CW_STORE);
        if (self->paths == 1) {
            cw_send(&self->taken, cw_msg_of(NULL, cw_count_bits(accesses)));
        }
        if (record) {
            send(self, (cw_access){.op = CW_ACCESS_READ,
                                   .pc = record->pc,
                                   .address = record->load[0],
                                   .size = record->load_size[0]});
            send(self, (cw_access){.op = CW_ACCESS_WRITE,
                                   .pc = record->pc,
                                   .address = record->store[0],
                                   .size = record->store_size[0]});
        }
    }
}

static void on_response(void *state, cw_msg msg) {
    (void)msg;
    ((memory_path *)state)->outstanding--;
}

static void on_candidate(void *state, cw_msg msg) {
    (void)msg;
    memory_path *self = state;
    if (self->outstanding > (self->sent == cw_now(&self->base) ? self->fresh : 0)) {
        cw_send(&self->stall, cw_msg_of(NULL, 1));
    }
}

static const cw_param params[] = {
    CW_UINT(memory_path, paths, .init = 2, .min = 1, .max = 2,
            .help = "1 if instructions and data share a path, 2 if each has its own"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_instr_msg, on_instructions, .help = "the stage that accesses memory"),
    CW_OUT(memory_path, taken, cw_count_msg, .help = "cycles for which fetch must give way"),
    CW_OUT(memory_path, request, cw_request_msg, .flags = CW_OPTIONAL,
           .help = "to a memory; without one, every access takes a cycle"),
    CW_IN(response, cw_response_msg, on_response, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "from that memory"),
    CW_IN(candidate, cw_instr_msg, on_candidate, .help = "the next instruction to issue"),
    CW_OUT(memory_path, stall, cw_count_msg, .help = "holds it back while memory is late"),
};

static const cw_counter counters[] = {
    CW_COUNTER(memory_path, loads, "the program's loads"),
    CW_COUNTER(memory_path, stores, "the program's stores"),
};

CW_TYPE(memory_path, memory_path, .kind = "hazard", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .help = "one or two paths from a classic pipeline to memory");
