/* Feeds a core with its input's instructions, as far as the next stage has room, and feeds them
 * again after a flush. */
#include <corewire/core.h>

enum { READ_AT_ONCE = 64 };

typedef struct source {
    cw_component base;
    cw_out out;

    uint64_t room;
    uint64_t next;  /* the next instruction to send */
    uint64_t known; /* those before it are in the loop, or have been read */
    uint64_t retired;
    uint64_t start;           /* where in the loop instruction 0 lies */
    size_t position;          /* and where `next` does */
    const cw_record *records; /* the loop, or a circular buffer of what has been read */
    size_t length;
    cw_record *buffer;
    bool ended;
} source;

static void start(void *state) {
    source *self = state;
    cw_core *core = self->base.core;
    const cw_stream *stream = &core->stream;
    const cw_request *request = &core->input->request;
    if (stream->read) {
        self->length = core->ring_size + READ_AT_ONCE;
        self->records = self->buffer = CW_NEW(self->base.arena, cw_record, self->length);
        return;
    }
    uint64_t total = 0;
    if (__builtin_mul_overflow(stream->iterations, stream->length, &total)) {
        total = UINT64_MAX;
    }
    self->known = total - CW_MIN(total, request->skip);
    self->known = request->max ? CW_MIN(self->known, request->warmup + request->max) : self->known;
    self->records = stream->loop;
    self->length = CW_MAX(stream->length, 1);
    self->start = self->position = request->skip % self->length;
    self->ended = true;
}

static bool has_more(source *self) {
    if (self->next == self->known && !self->ended) {
        size_t room = CW_MIN(READ_AT_ONCE, self->length - self->position);
        size_t count = cw_core_read(self->base.core, self->buffer + self->position, room);
        self->known += count;
        self->ended = !count;
    }
    return self->next < self->known;
}

/* This many descriptions outgrow the host's caches. */
enum { MANY_DESCRIPTIONS = 1024, HOST_LINE = 64 };

/* What the stages will read of a description lies around its start. */
static inline void prefetch(const cw_desc *desc) {
    for (int at = -3 * HOST_LINE / 2; at < HOST_LINE; at += HOST_LINE) {
        __builtin_prefetch((const char *)desc + at);
    }
}

/* In a loop, it is known well ahead which will be needed. */
__attribute__((noinline)) static void prefetch_for(const source *self, cw_msg run) {
    enum { AHEAD = 32 };
    bool straight = run.value <= self->position && self->position + 2 * AHEAD < self->length;
    size_t ahead = straight && !self->buffer ? AHEAD : 0;
    CW_EACH_INSTR (instr, run) {
        prefetch(instr->record[ahead].desc);
        __builtin_prefetch(instr->record + 2 * ahead);
    }
}

static void feed(source *self) {
    cw_core *core = self->base.core;
    while (self->room && self->next - self->retired < core->window && has_more(self)) {
        uint64_t first = self->next;
        uint64_t end =
            CW_MIN(first + self->room, CW_MIN(self->known, self->retired + core->window));
        const cw_record *record = self->records + self->position;
        const cw_record *last = self->records + self->length - 1;
        for (uint64_t seq = first; seq < end; seq++) {
            cw_instr_begin(core, seq, record->desc, record);
            record = record == last ? self->records : record + 1;
        }
        self->position = (size_t)(record - self->records);
        self->next = end;
        self->room -= end - first;
        if (CW_UNLIKELY(core->descs.count > MANY_DESCRIPTIONS)) {
            prefetch_for(self, cw_run_of(core, first, end - first));
        }
        cw_send(&self->out, cw_run_of(core, first, end - first));
    }
    if (self->retired == self->next && !has_more(self)) {
        cw_core_done(core);
    }
}

static void on_room(void *state, cw_msg msg) {
    source *self = state;
    self->room += msg.value;
    feed(self);
}

static void on_retired(void *state, cw_msg msg) {
    source *self = state;
    self->retired += msg.value;
    cw_core_retire(self->base.core, msg.value);
    if (self->room || self->retired == self->next) {
        feed(self);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    source *self = state;
    const cw_flush *flush = msg.data;
    cw_core_squash(self->base.core, flush->first, self->next);
    self->next = flush->first;
    self->position = (self->start + self->next) % self->length;
    self->room = 0;
}

static bool init(void *self) {
    cw_core_drive(self, true);
    return true;
}

static void explain(void *state, FILE *out) {
    const source *self = state;
    if (self->retired < self->next) {
        fputs("waits on `retired` for the oldest instruction in flight, ", out);
        cw_instr_print(cw_instr_at(self->base.core, self->retired), out);
    } else if (self->retired > self->next) {
        fputs("has heard on `retired` of more instructions than it sent; check that wire", out);
    } else if (!self->room) {
        fputs("waits for room in the next stage", out);
    }
}

static const cw_port ports[] = {
    CW_IN(room, cw_room_msg, on_room, .help = "from the next stage"),
    CW_IN(retired, cw_instr_msg, on_retired, .help = "in program order"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED | CW_OPTIONAL,
          .help = "rewinds"),
    CW_OUT(source, out, cw_instr_msg, .help = "in program order"),
};

CW_TYPE(source, source, .kind = "source", .help = "feeds a core with the instructions of its input",
        CW_PORTS(ports), .init = init, .start = start, .explain = explain);
