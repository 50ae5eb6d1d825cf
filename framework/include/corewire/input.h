/* Inputs: assembly, listings, programs and traces. Each is a policy of kind "input", whose
 * parameters come from the section of its name. */
#ifndef COREWIRE_INPUT_H
#define COREWIRE_INPUT_H

#include <corewire/instr.h>

CW_BEGIN_DECLS

typedef struct cw_register {
    const char *name;
    const cw_reg *subs, *supers; /* every register within it, and around it */
    uint16_t sub_count, super_count;
} cw_register;

typedef struct cw_register_class {
    const char *name;
    const cw_reg *members;
    size_t count;
} cw_register_class;

/* The registers of an instruction set. Each has the classes "int", "fp" and "flags", made of
 * whole registers, for cores that serve any instruction set. */
typedef struct cw_isa {
    const char *name; /* "x86-64", "aarch64", "riscv64", "listing", ... */
    const cw_register *registers;
    size_t register_count; /* register 0 included */
    const cw_register_class *classes;
    size_t class_count;
    bool generic; /* it stands for any instruction set, so classes that it lacks are no mistake */
} cw_isa;

/* What the user asked to run. Zero is each field's default. */
typedef struct cw_request {
    const char *path;     /* "-" is standard input */
    char *const *program; /* or a command line, ending with NULL */
    uint64_t iterations, skip, warmup, max;
    const char *function, *qemu, *qemu_cpu;
    const char *name; /* for messages, if not the path: the original of a temporary copy */
} cw_request;

/* The instructions of one run. */
typedef struct cw_stream {
    /* Either `iterations` passes over `loop`, */
    const cw_record *loop;
    /* or a reader that returns how many records it wrote: 0 at the end, and on an error, for
     * which it sets error->status. */
    size_t (*read)(void *self, cw_record *records, size_t room, cw_error *error);
    void *self;
    /* A reader may have a static block too, which views list: its descriptions in order. */
    const cw_desc *const *block;
    size_t length; /* of `loop` and `block` */
    uint64_t iterations;
    uint64_t total;     /* instructions to come, if known; for progress only */
    uint64_t skipped;   /* how many of the request's `skip` the input has passed over itself */
    bool closed;        /* every description was finished before `start` returned */
    const char *region; /* its name; "" for an unnamed one, NULL if the input marks none */
    const unsigned
        *lines; /* or NULL: the line of each of `block`, as equal ones may share a desc */
} cw_stream;

enum { CW_HEAD_SIZE = 512 };

typedef struct cw_input {
    cw_request request;
    const cw_design *design;
    const cw_core_config *core; /* of the core that it was opened for */
    cw_arena *arena;
    const char *name; /* for messages */
    FILE *file;       /* NULL for a program; `head` has been read from it */
    unsigned char head[CW_HEAD_SIZE];
    size_t head_size;
    cw_policy reader;

    /* Filled in by `open`. */
    const cw_isa *isa;
    size_t regions;          /* 1 unless it says otherwise */
    const char *origin_kind; /* names the struct behind cw_desc.origin, if there is one */
    bool once;               /* it cannot be started a second time */
} cw_input;

typedef struct cw_input_hooks {
    /* How sure it is, from the request and the head, that the input is its own: 0 not at all,
     * 1 as a last resort, 50 by the file's name, 100 by its content. The surest gets it. */
    int (*claims)(const cw_input *input);
    bool (*open)(void *self, cw_input *input, cw_error *error);
    /* Describes one region to `core`, which may be of another design than `input` was opened for,
     * though with the same base timing. What belongs to the run goes in core->arena. */
    bool (*start)(void *self, cw_core *core, size_t region, cw_stream *stream, cw_error *error);
    /* Optional: the symbol that holds `pc` and the offset within it, or NULL. */
    const char *(*symbol)(void *self, uint64_t pc, uint64_t *offset);
    /* Optional: the run is over. False reports, say, a program's crash. */
    bool (*finish)(void *self, cw_error *error);
} cw_input_hooks;

#define CW_INPUT_TYPE(name, state, hooks_, ...)                                                    \
    CW_TYPE(name, state, .kind = "input", .hooks = CW_HOOKS(cw_input_hooks, hooks_),               \
            .policy = true, __VA_ARGS__)

/* Opens the request with the reader that claims it. `core` NULL is the design's first. */
cw_input *cw_input_open(const cw_design *design, const cw_core_config *core,
                        const cw_request *request, cw_error *error);
void cw_input_close(cw_input *input); /* accepts NULL */
/* For a reader of text: the whole file, head included. */
bool cw_input_text(cw_input *input, cw_text *text, cw_error *error);
const char *cw_input_symbol(const cw_input *input, uint64_t pc, uint64_t *offset);

CW_END_DECLS
#endif
