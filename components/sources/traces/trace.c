/* The input for traces of any format: finds the trace_reader whose file it is, and feeds it. */
#include "shapes.h"
#include <corewire/formats.h>

#include <inttypes.h>

enum { BUFFER_SIZE = 64 * 1024, SAMPLE_SIZE = 4096 };

/* One reading of the file. */
typedef struct pass {
    struct trace *trace;
    struct pass *older;
    cw_unpacker *file; /* NULL once the last byte is in the buffer */
    void *reader;      /* the state of this pass's trace_reader */
    shape_table *shapes;
    uint64_t instructions, offset; /* of the buffer, in the decompressed file */
    size_t at, end;
    unsigned char buffer[BUFFER_SIZE + CW_TRACE_RECORD_LIMIT];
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

/* Moves what is unread to the front of the buffer, and fills the rest. */
static bool refill(pass *self, cw_error *error) {
    const cw_formats *with = self->trace->formats;
    size_t kept = self->end - self->at;
    memmove(self->buffer, self->buffer + self->at, kept);
    self->offset += self->at;
    self->at = 0;
    self->end = kept + with->unpack(self->file, self->buffer + kept, BUFFER_SIZE - kept, error);
    if (self->end < BUFFER_SIZE) {
        memset(self->buffer + self->end, 0, CW_TRACE_RECORD_LIMIT);
        with->unpacker_free(self->file);
        self->file = NULL;
    }
    return !error->status;
}

static pass *begin_pass(trace *self, cw_error *error) {
    pass *begun = CW_NEW(self->input->arena, pass, 1);
    begun->trace = self;
    begun->older = self->passes;
    self->passes = begun;
    begun->file = self->formats->unpacker_new(self->input, error);
    return begun->file && refill(begun, error) ? begun : NULL;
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
        best_reader(self->input, first->buffer, CW_MIN(first->end, SAMPLE_SIZE), &fit);
    if (fit >= BY_CONTENT) {
        self->format = best->name;
        return true;
    }
    if (memcmp(first->buffer, "\177ELF", 4) == 0) {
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
    if (first && !first->end) {
        return cw_fail(error, where, "the trace is empty; copy or make it again");
    }
    if (!first || (!self->format && !choose_format(self, first, error)) ||
        !make_reader(self, first, error)) {
        return false;
    }
    input->isa = trace_isa(self->hooks, input->arena);
    return true;
}

static size_t refuse_record(const pass *self, size_t length, cw_error *error) {
    cw_where where = {self->trace->input->name, 0};
    const char *title = self->trace->hooks->title;
    if (length) {
        cw_fail(error, where,
                "the %s trace is truncated within instruction %" PRIu64 "; copy or make it again",
                title, self->instructions + 1);
    } else {
        cw_fail(error, where,
                "instruction %" PRIu64 ", at byte %" PRIu64 ", is no %s record; the "
                "file is damaged or of another format",
                self->instructions + 1, self->offset + self->at, title);
    }
    return 0;
}

static size_t read_records(void *state, cw_record *records, size_t room, cw_error *error) {
    pass *self = state;
    const cw_trace_hooks *hooks = self->trace->hooks;
    cw_record *record = records;
    while (record != records + room) {
        if (self->end - self->at < CW_TRACE_RECORD_LIMIT && self->file && !refill(self, error)) {
            return 0;
        }
        size_t size = self->end - self->at;
        if (!size) {
            break;
        }
        cw_trace_op op = {0};
        *record = (cw_record){0};
        size_t length = hooks->decode(self->reader, self->buffer + self->at, size, &op, record);
        if (CW_UNLIKELY(!length || length > size)) {
            return refuse_record(self, length, error);
        }
        self->at += length;
        if (op.kind) {
            unsigned implied =
                (record->load_size[0] ? CW_LOAD : 0) | (record->store_size[0] ? CW_STORE : 0U);
            if (implied &
                ~(unsigned)
                     op.flags) { /* a needless write would stall the comparison that follows */
                op.flags |= (uint16_t)implied;
            }
            record->desc = shape_of(self->shapes, &op, record->pc, error);
            if (!record++->desc) {
                return 0;
            }
            self->instructions++;
        }
    }
    if (!self->instructions) {
        cw_fail(error, (cw_where){self->trace->input->name, 0},
                "the trace is empty of instructions; copy or make it again");
    }
    return (size_t)(record - records);
}

static bool start(void *state, cw_core *core, size_t region, cw_stream *stream, cw_error *error) {
    (void)region;
    trace *self = state;
    pass *next = self->unused;
    self->unused = NULL;
    if (!next && (!(next = begin_pass(self, error)) || !make_reader(self, next, error))) {
        return false;
    }
    next->shapes = CW_NEW(core->arena, shape_table, 1);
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
