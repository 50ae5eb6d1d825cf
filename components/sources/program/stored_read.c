#include "stored.h"

#include <inttypes.h>

typedef struct stored_path {
    code_path path;
    access_history history[];
} stored_path;

/* A frame is checked as a whole before any of it is used. Past its end lies room for one event, so
 * that reading needs to check its place only afterwards. */
typedef struct reader {
    visit_source base;
    const uint8_t *event, *events_end, *code, *codes_end;
    stored_path *upcoming; /* the next visit's; NULL at the end */
    uint64_t address;      /* of the last access */
    CW_LIST(stored_path *) paths;
    const cw_formats *formats;
    cw_file_cursor file;
    symbol_table *symbols;
    cw_arena *arena;
    uint64_t frames;
    uint64_t addresses[ACCESS_LIMIT];
    uint8_t frame[FRAME_LIMIT + EVENT_LIMIT], packed[FRAME_LIMIT + EVENT_LIMIT];
} reader;

static bool fail(const reader *self, const char *problem, cw_error *error) {
    return !error->status && cw_fail(error, (cw_where){self->file.input->name, 0},
                                     "the recording is %s before byte %zu; copy or record it again",
                                     problem, self->file.at);
}

static inline uint64_t get_number(const uint8_t **from) {
    const uint8_t *at = *from;
    uint64_t number = *at & 127U;
    for (unsigned shift = 7; *at++ > 127 && shift < 64; shift += 7) {
        number |= (uint64_t)(*at & 127U) << shift;
    }
    *from = at;
    return number;
}

static uint64_t get(reader *self) { return get_number(&self->event); }

/* NULL if it is longer than `limit`. */
static const uint8_t *get_bytes(reader *self, size_t limit, size_t *size) {
    *size = get(self);
    const uint8_t *bytes = self->event;
    self->event += CW_MIN(*size, limit);
    return *size <= limit ? bytes : NULL;
}

static bool read_marked(reader *self, const char *magic, size_t size, size_t *number,
                        cw_error *error) {
    uint8_t bytes[MAGIC_SIZE + 4];
    if (self->formats->read(&self->file, bytes, size + 4, error) != size + 4) {
        return fail(self, "truncated", error);
    }
    *number = 0;
    for (size_t i = size + 4; i-- > size;) {
        *number = *number << 8 | bytes[i];
    }
    return memcmp(bytes, magic, size) == 0 || fail(self, "damaged", error);
}

static bool read_frame(reader *self, cw_error *error) {
    size_t size = 0;
    if (!read_marked(self, FRAME_MAGIC, FRAME_MAGIC_SIZE, &size, error)) {
        return false;
    }
    if (size > sizeof self->packed) {
        return fail(self, "damaged", error);
    }
    if (self->formats->read(&self->file, self->packed, size, error) != size) {
        return fail(self, "truncated", error);
    }
    self->codes_end =
        self->frame + self->formats->expand(self->frame, FRAME_LIMIT, self->packed, size);
    self->event = self->frame;
    uint64_t number = get(self), events = get(self);
    if (number != self->frames++ || self->event >= self->codes_end || !events ||
        events > (size_t)(self->codes_end - self->event)) {
        return fail(self, "damaged", error);
    }
    self->code = self->events_end = self->event + events;
    return true;
}

static bool get_symbol(reader *self) {
    symbol added = {.start = get(self)};
    added.end = added.start + get(self);
    added.base = added.start - get(self);
    size_t size = 0;
    const uint8_t *names = get_bytes(self, NAME_LIMIT, &size);
    if (!names || added.end <= added.start) {
        return false;
    }
    added.aliases = cw_strndup(self->arena, (const char *)names, size);
    symbol_add(self->symbols, added);
    return true;
}

static bool get_instrs(reader *self, code_path *into) {
    uint64_t length = get(self);
    if (!length || length > BLOCK_LIMIT) {
        return false;
    }
    wire_instr *instrs = CW_NEW(self->arena, wire_instr, length);
    for (size_t i = 0, size = 0; i < length; i++) {
        const uint8_t *bytes = get_bytes(self, ENCODING_LIMIT, &size);
        if (!bytes) {
            return false;
        }
        instrs[i].size = (uint8_t)size;
        memcpy(instrs[i].bytes, bytes, size);
        into->end += size;
    }
    into->length = (uint32_t)length;
    into->instrs = instrs;
    return true;
}

static bool get_path(reader *self) {
    code_path added = {0};
    uint64_t base = self->paths.count ? self->paths.at[self->paths.count - 1]->path.end : 0;
    added.pc = added.end = base + unzigzag(get(self));
    uint64_t count = 0;
    if (!get_instrs(self, &added) || (count = get(self)) > ACCESS_LIMIT) {
        return false;
    }
    stored_path *stored = cw_alloc(self->arena, 1, sizeof *stored + count * sizeof(access_history));
    path_access *accesses = CW_NEW(self->arena, path_access, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t where = get(self);
        if (where / ACCESS_PLACES >= added.length) {
            return false;
        }
        accesses[i] = (path_access){(uint16_t)(where / ACCESS_PLACES), where % ACCESS_PLACES,
                                    (uint8_t)get(self)};
    }
    added.access_count = (uint32_t)count;
    added.accesses = accesses;
    stored->path = added;
    history_begin(stored->history, count, self->address);
    *CW_PUSH(self->arena, self->paths) = stored;
    return true;
}

static bool check_end(reader *self, cw_error *error) {
    return (!self->formats->read(&self->file, self->packed, 1, error) && !error->status) ||
           fail(self, "followed by other data, which begins", error);
}

/* Reads on to the next visit, and says where control went after the last one. */
static bool advance(reader *self, uint64_t *next, cw_error *error) {
    self->upcoming = NULL;
    for (bool jumped = false;;) {
        if (self->event > self->events_end || self->code > self->codes_end) {
            return fail(self, "damaged", error);
        }
        if (self->event == self->events_end && !read_frame(self, error)) {
            return false;
        }
        uint64_t event = get(self);
        if (event == EVENT_PATH && get_path(self)) {
            event = FIRST_VISIT + self->paths.count - 1;
        }
        if (event - FIRST_VISIT < self->paths.count) {
            self->upcoming = self->paths.at[event - FIRST_VISIT];
            *next = jumped ? *next : self->upcoming->path.pc;
            return true;
        }
        if (event == EVENT_END) {
            return check_end(self, error);
        }
        if (event == EVENT_NEXT) {
            *next = get(self);
            jumped = true;
        } else if (event != EVENT_SYMBOL || !get_symbol(self)) {
            return fail(self, "damaged", error);
        }
    }
}

static bool next_visit(visit_source *base, visit *out, cw_error *error) {
    reader *self = (reader *)base;
    stored_path *of = self->upcoming;
    if (!of) {
        return false;
    }
    const uint8_t *code = self->code;
    uint64_t address = self->address;
    for (size_t i = 0, count = of->path.access_count; i < count; i++) {
        access_history history = of->history[i];
        uint64_t number = get_number(&code), before = address;
        uint64_t stepped = history.last + unzigzag(number - 1), alike = before + history.gap;
        self->addresses[i] = address = number ? stepped : alike;
        of->history[i] = (access_history){address, address - before};
    }
    self->code = code;
    self->address = address;
    *out = (visit){&of->path, self->addresses};
    /* Nearly always, the next event is the next visit. */
    const uint8_t *event = self->event;
    uint64_t number = get_number(&event) - FIRST_VISIT;
    if (CW_UNLIKELY(event > self->events_end || code > self->codes_end ||
                    number >= self->paths.count)) {
        return advance(self, &out->next, error);
    }
    self->event = event;
    self->upcoming = self->paths.at[number];
    out->next = self->upcoming->path.pc;
    path_prefetch(&self->upcoming->path);
    return true;
}

static bool get_start(reader *self, stored_header *what) {
    size_t size = 0;
    const uint8_t *isa = get(self) == EVENT_START ? get_bytes(self, NAME_LIMIT, &size) : NULL;
    what->guest = isa ? guest_named(cw_strndup(self->arena, (const char *)isa, size)) : NULL;
    what->part.source = &self->base;
    what->part.skip = get(self);
    what->part.limit = get(self);
    what->warmup = get(self);
    return what->guest;
}

bool stored_read(stored_header *what, symbol_table *symbols, const cw_input *input,
                 const cw_formats *with, cw_arena *arena, cw_error *error) {
    reader *self = CW_NEW(arena, reader, 1);
    self->base.next = next_visit;
    self->formats = with;
    self->file = with->cursor(input);
    self->symbols = symbols;
    self->arena = arena;
    error->status = 0;
    size_t version = 0;
    if (!read_marked(self, STORED_MAGIC, MAGIC_SIZE, &version, error)) {
        return false;
    }
    if (version != STORED_VERSION) {
        return cw_fail(
            error, (cw_where){input->name, 0},
            "the recording is of format version %zu, and this corewire reads version %d; "
            "record it again, or use the corewire that wrote it",
            version, STORED_VERSION);
    }
    uint64_t unused = 0;
    return read_frame(self, error) && (get_start(self, what) || fail(self, "damaged", error)) &&
           advance(self, &unused, error);
}
