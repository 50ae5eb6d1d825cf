/* Overlapping register windows. A call that finds them all in use first spills the oldest frame to
 * memory, and a return to a frame that is not there first fills it, a register at a time. */
#include <corewire/events.h>
#include <corewire/memory.h>
#include <corewire/windows.h>

enum { AUTO, SAVE, CALL };

typedef struct register_windows {
    cw_component base;
    unsigned windows, globals, locals, overlap, word_size, trap_cycles, moved_by;
    uint64_t stack;
    cw_out stall, request;

    bool by_save;
    uint64_t resident; /* frames in registers, the running one included */
    uint64_t stored;   /* frames in memory, counted from the start; it may wrap below 0 */
    uint64_t seen;     /* instructions before this one have moved the window */
    cw_access transfer;
    unsigned words_left;
    cw_timer begin;
    uint64_t opened, spills, fills, words_spilled, words_filled, registers, frames;
} register_windows;

/* 1 for an instruction that opens a window, -1 for one that closes it. */
static int step_of(const register_windows *self, const cw_instr *instr) {
    const cw_desc *desc = instr->desc;
    if (instr->seq < self->seen) {
        return 0; /* fetched again after a flush */
    }
    if (self->by_save) {
        return desc->flags & CW_WINDOW_SAVE ? 1 : desc->flags & CW_WINDOW_RESTORE ? -1 : 0;
    }
    return desc->branch == CW_RETURN ? -1
                                     : desc->branch == CW_CALL || desc->branch == CW_INDIRECT_CALL;
}

static void move_word(void *state) {
    register_windows *self = state;
    ++*(self->transfer.op == CW_ACCESS_WRITE ? &self->words_spilled : &self->words_filled);
    cw_send_access(&self->request, &self->transfer);
}

static void on_response(void *state, cw_msg msg) {
    (void)msg;
    register_windows *self = state;
    self->transfer.address += self->word_size;
    if (--self->words_left) {
        cw_wake(&self->begin);
    }
}

static void trap(register_windows *self, cw_access_op op, uint64_t frame) {
    self->words_left = self->locals + self->overlap;
    self->transfer =
        (cw_access){.op = (uint8_t)op,
                    .address = self->stack - (frame + 1) * self->words_left * self->word_size,
                    .size = self->word_size,
                    .from = &self->base};
    cw_wake_at(&self->begin, cw_soonest(self->base.kernel, CW_DISPATCH) + self->trap_cycles);
}

static void on_candidate(void *state, cw_msg msg) {
    register_windows *self = state;
    int step = self->words_left ? 0 : step_of(self, cw_msg_instr(msg, 0));
    if (step > 0 && self->resident == self->frames) {
        self->spills++;
        self->resident--;
        trap(self, CW_ACCESS_WRITE, self->stored++);
    } else if (step < 0 && self->resident == 1) {
        self->fills++;
        self->resident++;
        trap(self, CW_ACCESS_READ, --self->stored);
    }
    if (self->words_left) {
        cw_send(&self->stall, cw_msg_of(NULL, self->words_left));
    }
}

static void on_dispatched(void *state, cw_msg msg) {
    register_windows *self = state;
    CW_EACH_INSTR (instr, msg) {
        int step = step_of(self, instr);
        self->opened += step > 0;
        self->resident += (uint64_t)(int64_t)step;
        self->seen = CW_MAX(self->seen, instr->seq + 1);
    }
}

static bool init(void *state) {
    register_windows *self = state;
    self->registers = self->globals + (uint64_t)self->windows * (self->locals + self->overlap);
    /* The newest frame's shared registers are those of the window after it. */
    self->frames = self->windows - (self->overlap > 0);
    self->resident = 1;
    cw_timer_init(&self->begin, &self->base, CW_DISPATCH, move_word);
    return self->frames ||
           cw_refuse(&self->base, "windows", "one window cannot overlap itself; give 2 or more");
}

static void start(void *state) {
    register_windows *self = state;
    const cw_core *core = self->base.core;
    bool saves = cw_window_of(core) != NULL;
    for (size_t i = 0; i < core->descs.count; i++) {
        saves |= (core->descs.at[i]->flags & CW_MOVES_WINDOW) != 0;
    }
    self->by_save = self->moved_by == AUTO ? saves : self->moved_by == SAVE;
}

static const cw_param params[] = {
    CW_UINT(register_windows, windows, .init = 8, .min = 1, .max = 4096, .help = "windows"),
    CW_UINT(register_windows, globals, .init = 10, .max = 1024, .help = "registers outside them"),
    CW_UINT(register_windows, locals, .init = 10, .min = 1, .max = 1024,
            .help = "registers that a window has to itself"),
    CW_UINT(register_windows, overlap, .init = 6, .max = 1024,
            .help = "registers that a caller shares with its callee"),
    CW_UINT(register_windows, word_size, .init = 4, .min = 1, .max = 8,
            .help = "bytes in a register"),
    CW_UINT(register_windows, trap_cycles, .max = 10000,
            .help = "cycles that a spill or fill costs beyond its accesses"),
    CW_CHOICE(
        register_windows, moved_by, .choices = "auto|save|call",
        .help = "save and restore, or calls and returns; auto is the first if the input has them"),
    CW_SIZE(register_windows, stack, .init = 0xf0000000, .max = UINT64_MAX,
            .help = "the address below which frames are spilled"),
};

static const cw_port ports[] = {
    CW_IN(candidate, cw_instr_msg, on_candidate, .help = "the next instruction to issue"),
    CW_OUT(register_windows, stall, cw_count_msg, .help = "holds it back during a spill or fill"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "move the window"),
    CW_OUT(register_windows, request, cw_request_msg, .help = "to memory, one for each register"),
    CW_IN(response, cw_response_msg, on_response, .flags = CW_LATCHED, .help = "from memory"),
};

static const cw_counter counters[] = {
    CW_COUNTER(register_windows, opened, "windows opened"),
    CW_COUNTER(register_windows, spills, "frames written to memory"),
    CW_COUNTER(register_windows, fills, "frames read back"),
    CW_COUNTER(register_windows, words_spilled, "stores that the spills made"),
    CW_COUNTER(register_windows, words_filled, "loads that the fills made"),
    CW_STAT("registers", FIXED, register_windows, registers, "in the whole file"),
    CW_STAT("frames", FIXED, register_windows, frames, "that fit at once"),
};

CW_TYPE(register_windows, register_windows, .kind = "hazard", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .start = start,
        .help = "register windows, whose spills and fills go to memory");
