/* How a component, built in or plugged in, declares itself: one constant table. */
#ifndef COREWIRE_COMPONENT_H
#define COREWIRE_COMPONENT_H

#include <corewire/ini.h>
#include <corewire/kernel.h>

CW_BEGIN_DECLS

#define CW_ABI_VERSION 2

typedef struct cw_core cw_core;
typedef struct cw_core_config cw_core_config;
typedef struct cw_desc cw_desc;
typedef struct cw_design cw_design;
typedef struct cw_model cw_model;
typedef struct cw_type cw_type;
struct json_t; /* Jansson's; only those who write JSON need its header */

/* The first member, called `base`, of every component's state. The rest of the state starts as
 * zeros, but for the parameters. */
typedef struct cw_component {
    cw_kernel *kernel;
    cw_core *core;   /* the core of the file that declares it */
    cw_arena *arena; /* freed with the model */
    const cw_type *type;
    const char *name;          /* "rob", or "cpu1.rob" in a sub-model */
    const cw_section *section; /* NULL for a policy that runs on its defaults */
    cw_model *model;           /* NULL for a policy made outside a model */
    cw_error *error;
    unsigned index; /* among the model's components, which go by name */
    ptrdiff_t note; /* see cw_note */
    size_t annex;   /* see cw_annex */
    uint64_t muted; /* see cw_mute */
} cw_component;

/* ---- Ports ---- */

enum {
    CW_OPTIONAL = 1 << 0, /* may be left without a wire */
    CW_LATCHED = 1 << 1,  /* an input whose handler only records, or asks for its owner's phase */
    CW_MANY = 1 << 2,     /* an input that takes several wires */
    CW_AT_ONCE = 1 << 3,  /* its wires may have no latency */
    /* An observer's input: optional, latched and many. Unless [wires] names it, it is joined to
     * every output of its own name and type in its core. */
    CW_TAP = 1 << 4 | CW_OPTIONAL | CW_LATCHED | CW_MANY
};

typedef struct cw_port {
    const char *name;
    const cw_msg_type *type;
    cw_handler *handler; /* NULL for an output */
    size_t offset;       /* of an output's cw_out */
    unsigned flags;
    const char *help;
} cw_port;

#define CW_IN(name_, message, handler_, ...)                                                       \
    { .name = #name_, .type = &(message), .handler = (handler_), __VA_ARGS__ }
#define CW_OUT(state, field, message, ...)                                                         \
    { .name = #field, .type = &(message), .offset = offsetof(state, field), __VA_ARGS__ }

/* ---- Counters. The model zeroes them when a warm-up ends. ---- */

typedef struct cw_histogram {
    CW_LIST(uint64_t) bins; /* bins.at[v] is the weight of value v */
} cw_histogram;

static inline void cw_histogram_add(cw_histogram *histogram, cw_arena *arena, size_t value,
                                    uint64_t weight) {
    while (CW_UNLIKELY(value >= histogram->bins.count)) {
        (void)CW_PUSH(arena, histogram->bins);
    }
    histogram->bins.at[value] += weight;
}

typedef enum cw_counter_type {
    CW_COUNTER_COUNT,     /* uint64_t */
    CW_COUNTER_FIXED,     /* uint64_t that a warm-up leaves alone, such as a size */
    CW_COUNTER_REAL,      /* double, usually worked out in `settle` */
    CW_COUNTER_HISTOGRAM, /* cw_histogram */
} cw_counter_type;

typedef struct cw_counter {
    const char *name;
    cw_counter_type type;
    size_t offset;
    const char *help;
} cw_counter;

#define CW_STAT(key, type_, state, field, help)                                                    \
    { (key), CW_COUNTER_##type_, offsetof(state, field), (help) }
#define CW_COUNTER(state, field, help) CW_STAT(#field, COUNT, state, field, help)
#define CW_HISTOGRAM(state, field, help) CW_STAT(#field, HISTOGRAM, state, field, help)

/* ---- Types ---- */

/* Where a view's report goes. Built-in views use the values between these too. */
enum { CW_PLACE_START = -1000, CW_PLACE_AFTER_INFO = -500, CW_PLACE_END = 0 };

/* Every hook is optional. They run for all components in the order of their names, one hook after
 * another as listed, except that a trace or program brings new instructions at any time. */
struct cw_type {
    const char *name;
    size_t size;
    const char *kind; /* what it can stand in for: "scheduler", "predictor", "view", ... */
    const char *help;
    const cw_param *params;
    size_t param_count;
    const cw_port *ports;
    size_t port_count;
    const cw_counter *counters;
    size_t counter_count;
    const void *hooks; /* the table that its kind defines, if any */
    bool policy;       /* it has no ports, and exists only where a host asks for it */
    bool open_keys;    /* it reads keys beyond its parameters from base.section */
    int place;

    /* Checks parameters against each other, and declares pools. False after cw_refuse. */
    bool (*init)(void *self);
    /* The core's instruction set is known, and no instruction yet. */
    void (*begin)(void *self);
    /* Changes a static instruction's description, once its timing is filled in. */
    void (*amend)(void *self, cw_desc *desc);
    /* Sees the final description and makes claims. What it returns is cw_note's answer. */
    void *(*learn)(void *self, cw_desc *desc);
    /* The last moment for cw_hold and cw_mute. A closed input has been learnt in full. */
    void (*prepare)(void *self);
    /* The ring and the wires exist. What it sends arrives as cycle 0 begins. */
    void (*start)(void *self);
    /* A cycle is over, and its final state stands for `cycles` cycles, itself included. */
    void (*sample)(void *self, uint64_t cycles);
    /* Brings counters that are added in bulk up to the start of `cycle`, before they are read. */
    void (*settle)(void *self, cw_cycle cycle);
    /* A warm-up has ended: forget whatever was gathered outside the counters. */
    void (*clear)(void *self);
    /* The run is stuck: one line for each thing held, with what it waits for. */
    void (*explain)(void *self, FILE *out);
    void (*report)(void *self, FILE *out); /* a view's text */
    struct json_t *(*json)(void *self);    /* and its JSON, as a new reference */
    void (*destroy)(void *self); /* for what is not in the arena; runs even if init failed */
};

/* A pointer to a table of hooks, which the compiler checks to be of that type. */
#define CW_HOOKS(type, pointer) (1 ? (pointer) : (const type *)0)
#define CW_PARAMS(table) .params = (table), .param_count = CW_COUNT(table)
#define CW_PORTS(table) .ports = (table), .port_count = CW_COUNT(table)
#define CW_COUNTERS(table) .counters = (table), .counter_count = CW_COUNT(table)

/* Defines cw_type_NAME. Written at the start of a line under components/, it or any other macro
 * called CW_..._TYPE makes a built-in. It is hidden, so that a plug-in can reuse a built-in's name.
 */
#define CW_TYPE(name_, state, ...)                                                                 \
    CW_EXTERN __attribute__((visibility("hidden")))                                                \
    const cw_type cw_type_##name_ = {.name = #name_, .size = sizeof(state), __VA_ARGS__}

typedef struct cw_plugin {
    unsigned abi_version;
    const cw_type *const *types; /* ends with NULL */
} cw_plugin;

/* The one entry point of a shared object: CW_PLUGIN(&cw_type_mine, ...); */
#define CW_PLUGIN(...)                                                                             \
    static const cw_type *const cw_plugin_types[] = {__VA_ARGS__, NULL};                           \
    CW_EXTERN const cw_plugin corewire_plugin = {CW_ABI_VERSION, cw_plugin_types}

/* A table of hooks that its host calls, with a state that belongs to this host alone. It is a
 * component called HOST.KEY, with counters of its own, whose hooks run just before its host's. */
typedef struct cw_policy {
    const char *name; /* NULL, like the rest, for "none" */
    const void *hooks;
    void *state;
} cw_policy;

/* Makes a policy from `init`, as a CW_POLICY parameter does by itself. */
bool cw_policy_make(cw_component *host, const char *key, const char *kind, const char *name,
                    cw_policy *policy);

/* ---- Services ---- */

static inline cw_cycle cw_now(const cw_component *self) { return self->kernel->now; }

void cw_timer_init(cw_timer *timer, cw_component *self, cw_phase phase, void (*fire)(void *self));
/* Leaves an input unconnected, because nothing in this run can matter to it. */
void cw_mute(cw_component *self, const char *input);
/* For an observer that has seen enough: its taps may fall silent from the next cycle on. During a
 * warm-up it does nothing. */
void cw_hang_up(cw_component *self);
/* The number of the wire of `out` that leads to `peer`, or SIZE_MAX. */
size_t cw_wire_to(const cw_out *out, const cw_component *peer);
/* Where `key` was given, or else the section. */
cw_where cw_key_where(const cw_component *self, const char *key);
/* Ends the build or the run with an error blamed on `key` (NULL: the section). Returns false. */
bool cw_refuse(cw_component *self, const char *key, const char *format, ...) CW_FORMAT(3);
/* The same, once base.error has been filled in. */
bool cw_abandon(cw_component *self);

CW_END_DECLS
#endif
