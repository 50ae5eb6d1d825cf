#include "stored.h"

/* Every core that plays a recording holds a frame. The largest that the format allows would make
 * files only a tenth smaller. */
enum { FRAME_SIZE = 1 << 20 };

/* Events and addresses are kept apart within a frame, as each compresses better alone. */
typedef struct writer {
    const cw_formats *formats;
    const symbol_table *symbols;
    FILE *out;
    cw_arena *arena;
    cw_map written_symbols;
    uint64_t frames, paths, instructions, bytes;
    uint64_t next, address; /* of the last visit, and of the last access */
    uint64_t defined_end;   /* of the last new path */
    uint8_t *event, *code;  /* the ends of `events` and `codes` */
    uint8_t events[FRAME_SIZE], codes[FRAME_SIZE], packed[FRAME_SIZE + EVENT_LIMIT];
} writer;

enum { FRAME_HEAD = 20 }; /* room for the two numbers that a frame begins with */

typedef struct known_path {
    uint64_t number;
    access_history history[];
} known_path;

static inline uint8_t *put_number(uint8_t *at, uint64_t number) {
    for (; number > 127; number >>= 7) {
        *at++ = (uint8_t)(number | 128);
    }
    *at = (uint8_t)number;
    return at + 1;
}

static void put(writer *self, uint64_t number) { self->event = put_number(self->event, number); }

static void put_bytes(writer *self, const void *bytes, size_t size) {
    put(self, size);
    self->event = mempcpy(self->event, bytes, size);
}

static void write_marked(writer *self, const char *magic, size_t size, size_t number) {
    fwrite(magic, 1, size, self->out);
    for (unsigned shift = 0; shift < 32; shift += 8) {
        putc((uint8_t)(number >> shift), self->out);
    }
    self->bytes += size + 4;
}

static void write_frame(writer *self) {
    uint8_t head[FRAME_HEAD], *events = self->events + FRAME_HEAD;
    size_t head_size =
        (size_t)(put_number(put_number(head, self->frames++), (size_t)(self->event - events)) -
                 head);
    uint8_t *start = memcpy(events - head_size, head, head_size);
    uint8_t *end = mempcpy(self->event, self->codes, (size_t)(self->code - self->codes));
    size_t size =
        self->formats->compress(self->packed, sizeof self->packed, start, (size_t)(end - start));
    if (!size) { /* there is room for any frame, so it is memory that has run out */
        cw_out_of_memory();
    }
    write_marked(self, FRAME_MAGIC, FRAME_MAGIC_SIZE, size);
    self->bytes += fwrite(self->packed, 1, size, self->out);
    self->event = events;
    self->code = self->codes;
}

static inline void put_event(writer *self, uint64_t event) {
    if (CW_UNLIKELY((self->event - self->events) + (self->code - self->codes) >
                    FRAME_SIZE - EVENT_LIMIT)) {
        write_frame(self);
    }
    put(self, event);
}

static void put_symbol(writer *self, const symbol *named) {
    void **written = cw_map_put(self->arena, &self->written_symbols, &named, sizeof named);
    if (!*written) {
        *written = self;
        put_event(self, EVENT_SYMBOL);
        put(self, named->start);
        put(self, named->end - named->start);
        put(self, named->start - named->base);
        put_bytes(self, named->aliases, strnlen(named->aliases, NAME_LIMIT));
    }
}

static known_path *put_path(writer *self, const code_path *added) {
    uint64_t pc = added->pc;
    for (size_t i = 0; i < added->length; pc += added->instrs[i++].size) {
        const symbol *named = symbol_at(self->symbols, pc);
        if (named) {
            put_symbol(self, named);
        }
    }
    put_event(self, EVENT_PATH);
    put(self, zigzag(added->pc - self->defined_end));
    self->defined_end = added->end;
    put(self, added->length);
    for (size_t i = 0; i < added->length; i++) {
        put_bytes(self, added->instrs[i].bytes, added->instrs[i].size);
    }
    put(self, added->access_count);
    for (size_t i = 0; i < added->access_count; i++) {
        put(self, added->accesses[i].instr * (unsigned)ACCESS_PLACES + added->accesses[i].place);
        put(self, added->accesses[i].size);
    }
    known_path *known =
        cw_alloc(self->arena, 1, sizeof *known + added->access_count * sizeof(access_history));
    known->number = self->paths++;
    history_begin(known->history, added->access_count, self->address);
    return known;
}

static void put_next(writer *self) {
    put_event(self, EVENT_NEXT);
    put(self, self->next);
}

static void put_visit(writer *self, const visit *seen) {
    code_path *of = seen->path;
    if (self->instructions && self->next != of->pc) {
        put_next(self);
    }
    known_path *known = of->plan;
    if (known) {
        put_event(self, FIRST_VISIT + known->number);
    } else {
        known = of->plan = put_path(self, of); /* which stands for its first visit too */
    }
    for (size_t i = 0; i < of->access_count; i++) {
        access_history *history = &known->history[i];
        uint64_t address = seen->addresses[i], gap = address - self->address;
        self->code =
            put_number(self->code, gap == history->gap ? 0 : 1 + zigzag(address - history->last));
        *history = (access_history){address, gap};
        self->address = address;
    }
    self->next = seen->next;
    self->instructions += of->length;
}

static bool put_visits(writer *self, selection *part, visit seen, cw_recording *progress,
                       cw_error *error) {
    do {
        put_visit(self, &seen);
        progress->instructions = CW_MIN(self->instructions - part->skip, part->limit);
    } while (progress->instructions < part->limit && !progress->cancelled &&
             !ferror_unlocked(self->out) && part->source->next(part->source, &seen, error));
    return !error->status;
}

bool stored_write(stored_header what, const symbol_table *symbols, const cw_input *input,
                  const cw_formats *with, FILE *out, cw_recording *progress, cw_error *error) {
    visit first;
    if (!selection_seek(&what.part, &first, input->name, error)) {
        return false;
    }
    writer *self = CW_NEW(input->arena, writer, 1);
    self->formats = with;
    self->symbols = symbols;
    self->out = out;
    self->arena = input->arena;
    self->event = self->events + FRAME_HEAD;
    self->code = self->codes;
    write_marked(self, STORED_MAGIC, MAGIC_SIZE, STORED_VERSION);
    put_event(self, EVENT_START);
    put_bytes(self, what.guest->isa, strlen(what.guest->isa));
    put(self, what.part.skip);
    put(self, what.part.limit);
    put(self, what.warmup);
    if (!put_visits(self, &what.part, first, progress, error)) {
        return false;
    }
    put_next(self);
    put_event(self, EVENT_END);
    write_frame(self);
    progress->bytes = self->bytes;
    return true;
}
