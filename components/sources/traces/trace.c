/* The input for traces of any format: finds the trace_reader whose file it is, and feeds it. */
#include "shapes.h"
#include <corewire/formats.h>

#include <inttypes.h>

enum { SAMPLE_SIZE = 4096 };

_Static_assert((int)CW_TRACE_RECORD_LIMIT <= (int)CW_UNPACK_MARGIN,
               "a record must fit in the margin");

/* One reading of the file. */
typedef struct pass {
    struct trace *trace;
    struct pass *older;
    cw_unpacker *file; /* NULL once the last byte has been read */
    void *reader;      /* the state of this pass's trace_reader */
    cw_trace_shapes *shapes;
    cw_unpacked bytes;
    uint64_t instructions, offset; /* read so far; the offset is in the decompressed file */
} pass;

typedef struct trace {
    cw_component base;
    const char *format;
    cw_input *input;
    const cw_formats *formats;
    const cw_trace_hooks *hooks;
    pass *passes, *unused; /* the one that `open` began, which is all that a pipe allows */
} trace;

static const cw_trace_hooks *reader_hooks(const cw_type *type) {
    return type->kind && strcmp(type->kind, "trace_reader") == 0 ? type->hooks : NULL;
}

static bool is_packing(const char *suffix) {
    static const char *const packings[] = {".gz", ".xz", ".bz2", ".zst"};
    bool found = false;
    for (size_t i = 0; suffix && i < CW_COUNT(packings); i++) {
        found |= strcasecmp(suffix, packings[i]) == 0;
    }
    return found;
}

static bool has_suffix(const char *name, const char *suffix) {
    for (const char *at = suffix ? strcasestr(name, suffix) : NULL; at;
         at = strcasestr(at + 1, suffix)) {
        if (!at[strlen(suffix)] || is_packing(at + strlen(suffix))) {
            return true;
        }
    }
    return false;
}

enum { BY_NAME = 1, BY_CONTENT = 2 };

/* The reader that fits best, if any; of equals, a plug-in. `bytes` is followed by room for a
 * record. */
static const cw_type *best_reader(const cw_input *input, const unsigned char *bytes, size_t size,
                                  int *fit) {
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(input->design->registry, &count);
    const cw_type *best = NULL;
    size_t plugged = input->design->plugged.count;
    *fit = 0;
    for (size_t i = 0; i < plugged + count; i++) {
        const cw_type *type = i < plugged ? input->design->plugged.at[i] : types[i - plugged];
        const cw_trace_hooks *hooks = reader_hooks(type);
        if (hooks) {
            bool named = has_suffix(input->name, hooks->suffix);
            bool known = hooks->recognises ? hooks->recognises(bytes, size) : named;
            int score = named * BY_NAME + known * BY_CONTENT;
            best = score > *fit ? type : best;
            *fit = CW_MAX(*fit, score);
        }
    }
    return best;
}

static bool format_is_given(const cw_design *design) {
    for (size_t i = 0; i < design->parts.count; i++) {
        const cw_part *part = &design->parts.at[i];
        if (strcmp(part->type->name, "trace") == 0 && ((const trace *)part->state)->format) {
            return true;
        }
    }
    return false;
}

static int claims(const cw_input *input) {
    if (!input->file) {
        return 0;
    }
    unsigned char head[CW_HEAD_SIZE + CW_TRACE_RECORD_LIMIT] = {0};
    memcpy(head, input->head, input->head_size);
    int fit = 0;
    best_reader(input, head, input->head_size, &fit);
    if (fit >= BY_CONTENT || cw_compression_of(input) != CW_PLAIN ||
        format_is_given(input->design)) {
        return 90; /* content with a magic number of its own is surer still */
    }
    /* No other input can say anything useful about a binary file, unless it is UTF-16 text. */
    bool binary = memchr(head, 0, input->head_size) && head[0] + head[1] != 0xff + 0xfe;
    return fit ? 50 : binary || is_packing(strrchr(input->name, '.')) ? 2 : 0;
}

static size_t unread(const pass *self) { return (size_t)(self->bytes.end - self->bytes.at); }

static pass *begin_pass(trace *self, cw_error *error) {
    pass *begun = CW_NEW(self->input->arena, pass, 1);
    begun->trace = self;
    begun->older = self->passes;
    self->passes = begun;
    begun->file = self->formats->unpacker_new(self->input, error);
    return begun->file && self->formats->unpack(begun->file, &begun->bytes, error) ? begun : NULL;
}

static bool make_reader(trace *self, pass *into, cw_error *error) {
    const cw_input *input = self->input;
    cw_policy reader;
    if (!cw_design_make_policy(input->design, (size_t)(input->core - input->design->cores.at),
                               "trace_reader", self->format, cw_key_where(&self->base, "format"),
                               input->arena, &reader, error)) {
        return false;
    }
    into->reader = reader.state;
    self->hooks = reader.hooks;
    return true;
}

static bool choose_format(trace *self, const pass *first, cw_error *error) {
    cw_where where = {self->input->name, 0};
    int fit = 0;
    const cw_type *best =
        best_reader(self->input, first->bytes.at, CW_MIN(unread(first), SAMPLE_SIZE), &fit);
    if (fit >= BY_CONTENT) {
        self->format = best->name;
        return true;
    }
    if (memcmp(first->bytes.at, "\177ELF", 4) == 0) {
        return cw_fail(error, where,
                       "this is an ELF file, not a trace; to run a program, put -- before it");
    }
    if (best) {
        return cw_fail(error, where,
                       "despite its name this is not a %s trace, or it is truncated within its "
                       "first record; --set trace.format=%s reads it as one all the same",
                       reader_hooks(best)->title, best->name);
    }
    return cw_fail(error, where,
                   "this is not a trace of any known format; "
                   "`corewire list` shows the readers, under trace_reader");
}

static bool open_trace(void *state, cw_input *input, cw_error *error) {
    trace *self = state;
    cw_where where = {input->name, 0};
    if (input->request.function) {
        return cw_fail(
            error, (cw_where){"--function", 0},
            "a trace of this kind has no symbols; choose the part with --skip and --max");
    }
    self->input = input;
    self->formats = cw_formats_load(input->design->registry, error);
    if (!self->formats) {
        return false;
    }
    input->once = self->formats->cursor(input).origin < 0;
    pass *first = self->unused = begin_pass(self, error);
    if (first && !unread(first)) {
        return cw_fail(error, where, "the trace is empty; copy or make it again");
    }
    if (!first || (!self->format && !choose_format(self, first, error)) ||
        !make_reader(self, first, error)) {
        return false;
    }
    input->isa = trace_isa(self->hooks, input->arena);
    return true;
}

/* Takes the next `length` bytes as a record; 0 says that they are none. */
static bool advance(pass *self, size_t length, cw_error *error) {
    if (CW_LIKELY(length && length <= unread(self))) {
        self->bytes.at += length;
        self->offset += length;
        return true;
    }
    cw_where where = {self->trace->input->name, 0};
    const char *title = self->trace->hooks->title;
    if (length) {
        return cw_fail(error, where,
                       "the %s trace is truncated within instruction %" PRIu64
                       "; copy or make it again",
                       title, self->instructions + 1);
    }
    return cw_fail(error, where,
                   "instruction %" PRIu64 ", at byte %" PRIu64 ", is no %s record; the "
                   "file is damaged or of another format",
                   self->instructions + 1, self->offset, title);
}

/* These two read records that begin before `stop`, and count the instructions among them. */
static bool read_each(pass *self, const unsigned char *stop, cw_record *record, size_t room,
                      cw_error *error) {
    const cw_trace_hooks *hooks = self->trace->hooks;
    for (const cw_record *end = record + room; record != end && self->bytes.at < stop;) {
        cw_trace_op op = {0};
        *record = (cw_record){0};
        if (!advance(self, hooks->decode(self->reader, self->bytes.at, unread(self), &op, record),
                     error)) {
            return false;
        }
        if (!op.kind) {
            continue;
        }
        unsigned implied =
            (record->load_size[0] ? CW_LOAD : 0) | (record->store_size[0] ? CW_STORE : 0U);
        /* A needless write would stall the comparison that follows. */
        if ((op.flags & implied) != implied) {
            op.flags |= (uint16_t)implied;
        }
        record->desc = shape_of(self->shapes, &op, record->pc, error);
        if (!record++->desc) {
            return false;
        }
        self->instructions++;
    }
    return true;
}

static bool read_many(pass *self, const unsigned char *stop, cw_record *records, size_t room,
                      cw_error *error) {
    const cw_trace_hooks *hooks = self->trace->hooks;
    size_t size = hooks->record_size;
    if (unread(self) < size) {
        return advance(self, size, error);
    }
    size_t wanted = CW_MIN(room, CW_MAX((size_t)(stop - self->bytes.at) / size, 1));
    size_t count =
        hooks->decode_many(self->reader, self->bytes.at, wanted, records, self->shapes, error);
    self->instructions += count;
    return !error->status && advance(self, count * size, error) &&
           (count == wanted || advance(self, 0, error));
}

static size_t read_records(void *state, cw_record *records, size_t room, cw_error *error) {
    pass *self = state;
    const trace *of = self->trace;
    cw_unpacked *bytes = &self->bytes;
    const uint64_t first = self->instructions;
    bool good = true;
    for (size_t count = 0; good && self->file && count < room; count = self->instructions - first) {
        size_t held_back = bytes->last ? 0 : CW_TRACE_RECORD_LIMIT;
        if (unread(self) > held_back) {
            good = (of->hooks->decode_many ? read_many : read_each)(
                self, bytes->end - held_back, records + count, room - count, error);
        } else if (!bytes->last) {
            good = of->formats->unpack(self->file, bytes, error);
        } else {
            of->formats->unpacker_free(self->file);
            self->file = NULL;
        }
    }
    if (good && !self->instructions) {
        cw_fail(error, (cw_where){of->input->name, 0},
                "the trace is empty of instructions; copy or make it again");
    }
    return good ? self->instructions - first : 0;
}

static bool start(void *state, cw_core *core, size_t region, cw_stream *stream, cw_error *error) {
    (void)region;
    trace *self = state;
    pass *next = self->unused;
    self->unused = NULL;
    if (!next && (!(next = begin_pass(self, error)) || !make_reader(self, next, error))) {
        return false;
    }
    next->shapes = CW_NEW(core->arena, cw_trace_shapes, 1);
    next->shapes->core = core;
    stream->read = read_records;
    stream->self = next;
    return true;
}

static void destroy(void *state) {
    trace *self = state;
    for (pass *each = self->passes; each; each = each->older) {
        self->formats->unpacker_free(each->file);
        cw_component *reader = each->reader;
        if (reader && reader->type->destroy) {
            reader->type->destroy(reader);
        }
    }
}

static const cw_param params[] = {
    CW_TEXT(trace, format,
            .help = "the trace_reader to use, if not the one that recognises the file"),
};
static const cw_input_hooks hooks = {.claims = claims, .open = open_trace, .start = start};

CW_INPUT_TYPE(trace, trace, &hooks, CW_PARAMS(params), .destroy = destroy,
              .help = "a trace, plain or compressed with gzip, xz, bzip2 or zstd");
