/* What the components of one core share: facts that are fixed before the run (units, registers,
 * pools, descriptions), and the ring of instructions in flight. */
#ifndef COREWIRE_CORE_H
#define COREWIRE_CORE_H

#include <corewire/input.h>

CW_BEGIN_DECLS

enum { CW_MAX_UNITS = 64, CW_MAX_INSTANCES = 64, CW_MAX_POOLS = 64 };

/* A line of [units]. Plain units are numbered first, then groups, each in the order written. */
typedef struct cw_unit {
    const char *name;
    bool group;
    unsigned count;     /* instances of a plain unit, members of a group */
    unsigned listed;    /* its position in [units] */
    uint64_t members;   /* plain units as bits: a group's members, or the unit itself */
    uint64_t instances; /* those of the members, as bits, numbered in the order of the units */
    /* If any, from a reservation table: the n-th start on an instance forbids another i cycles
     * later where bit i of collisions[n % collision_count] is set. */
    const uint64_t *collisions;
    size_t collision_count;
} cw_unit;

/* Why an instruction cannot dispatch or, in order, issue. */
typedef enum cw_cause {
    CW_CAUSE_ROB,
    CW_CAUSE_REGISTERS,
    CW_CAUSE_LOCK, /* an unbuffered unit */
    CW_CAUSE_SCHEDULER,
    CW_CAUSE_LOAD_QUEUE,
    CW_CAUSE_STORE_QUEUE,
    CW_CAUSE_HAZARD, /* a custom one */
    CW_CAUSE_OPERAND,
    CW_CAUSE_UNIT,
    CW_CAUSE_MEMORY_ORDER,
    CW_CAUSE_WRITE_BACK,
    CW_CAUSES
} cw_cause;

/* Entries that dispatch spends credits on. The owner fills in the first group of fields. The model
 * reports the counters as OWNER.NAME_taken, _peak and _average, or without NAME_ if it is NULL. */
typedef struct cw_pool {
    const char *name;
    cw_cause cause;
    unsigned size; /* 0 is unlimited, and needs no credits */
    const cw_out *credits;
    uint64_t units; /* of a scheduler: the plain units that it feeds */
    bool in_order;  /* of a scheduler */

    cw_component *owner;
    unsigned index;
    uint64_t used, taken, peak;
    uint64_t entry_cycles; /* as of the last cw_model_settle */
    uint64_t balance;      /* the cycles of all releases, less those of all takes */
    const cw_kernel *kernel;
} cw_pool;

/* From `init`. The model sends the first credits, and a pool of CW_CAUSE_ROB needs no cw_hold.
 * False if there are too many pools. */
bool cw_pool_add(cw_component *self, cw_pool *pool);
/* From `learn`, once for each pool. `need` is capped at the pool's size. */
void cw_pool_claim(const cw_pool *pool, cw_desc *desc, unsigned need, unsigned take);

static inline bool cw_pool_claimed(const cw_pool *pool, const cw_desc *desc) {
    return desc->pools >> pool->index & 1;
}

/* The entries that `desc` takes. */
static inline unsigned cw_pool_share(const cw_pool *pool, const cw_desc *desc) {
    for (unsigned i = 0; i < desc->claim_count; i++) {
        if (desc->claims[i].pool == pool->index) {
            return (unsigned)desc->claims[i].take;
        }
    }
    return 0;
}

static inline void cw_pool_take(cw_pool *pool, uint64_t entries) {
    pool->balance -= entries * pool->kernel->now;
    pool->used += entries;
    pool->taken += entries;
    pool->peak = CW_MAX(pool->peak, pool->used);
}

/* Returns credits that were spent on entries never taken. */
static inline void cw_pool_refund(const cw_pool *pool, uint64_t entries) {
    if (pool->size && entries) {
        cw_send(pool->credits, cw_msg_of(pool, entries));
    }
}

static inline void cw_pool_release(cw_pool *pool, uint64_t entries) {
    pool->balance += entries * pool->kernel->now;
    pool->used -= entries;
    cw_pool_refund(pool, entries);
}

/* Gives back what the squashed instructions took. Those before `arrived` had reached the owner. */
void cw_pool_flush(cw_pool *pool, const cw_flush *flush, uint64_t arrived);

/* What a register file says of itself in `init`. */
typedef struct cw_register_file {
    cw_pool *pool;
    cw_words registers; /* classes, each as NAME or NAME*COST */
    cw_words moves;     /* the classes whose moves it can eliminate */
    unsigned moves_per_cycle;
    bool zero_moves_only;
} cw_register_file;

/* Where a register is renamed. A write that does not cover its home is partial. */
typedef struct cw_home {
    const cw_register_file *file; /* NULL if none names it */
    cw_reg reg;
    uint8_t cost;
    bool movable;
} cw_home;

void cw_register_file_add(cw_component *self, cw_register_file *file);

/* A file's [core] section, and its timing. */
struct cw_core_config {
    const char *name; /* "" or a sub-model's "cpu1" */
    const cw_section *section;
    const char *timing; /* the base table, such as "llvm:znver3", or NULL */
    const char *triple, *mattr;
    const char *input; /* a file that this core runs instead of the command's input */
    cw_words register_files;
    unsigned watchdog;
    const struct cw_timing *tables; /* [units], [kind ...] and [op ...] */
};

struct cw_core {
    /* The ring holds instruction `seq` at ring[seq & ring_mask], and keeps a retired one until
     * many younger ones have retired. It is laid out twice, so that any run is one array. */
    cw_instr **ring;
    uint64_t ring_mask;
    size_t ring_size;
    size_t window; /* the most that may be in flight */
    uint64_t last_tag, flushes;
    uint64_t retired;       /* warm-up included */
    cw_cycle last_progress; /* the last cycle in which anything retired */
    const cw_kernel *kernel;

    const cw_core_config *config;
    cw_model *model;
    cw_arena *arena;
    cw_unit *units;
    size_t unit_count, instance_count;
    CW_LIST(cw_pool *) pools;
    CW_LIST(cw_register_file *) register_files; /* in the order of core.register_files */
    CW_LIST(cw_desc *) descs;

    /* From the first `amend` on; NULL and zeros in a core that asked for no input. */
    cw_input *input;
    const cw_isa *isa;
    const cw_home *homes; /* by register */
    cw_stream stream;

    struct cw_core_rest *rest;
};

/* The unit or group of that name, or -1 with the error filled in. */
int cw_unit_find(const cw_unit *units, size_t count, const char *name, cw_where where,
                 cw_error *error);

/* The plain units, as bits, behind the names that `key` gave. False after refusing the model. */
bool cw_units_named(cw_component *self, const char *key, const cw_words *names, uint64_t *units);

/* From `begin`: the class of registers that `key` names, or NULL for one that a generic instruction
 * set does without. False with base.error filled in. */
bool cw_register_class_find(cw_component *owner, const char *key, const char *name,
                            const cw_register_class **found);

/* ---- For inputs ---- */

/* A zeroed description with room for that many operands and uses, which are also its counts. */
cw_desc *cw_desc_new(cw_core *core, size_t reads, size_t writes, size_t uses);
/* Applies [kind] and [op] timing, lets components amend it, derives the rest, and has them learn
 * it. `desc->kind` gives the timing unless it is CW_TIMED. */
bool cw_desc_finish(cw_core *core, cw_desc *desc, cw_error *error);

/* A copy of a description, to change and pass to
 * cw_desc_publish: what a stage puts in an instruction's place, as fusion does. */
cw_desc *cw_desc_vary(cw_core *core, const cw_desc *desc);
/* The second half of cw_desc_finish: derives the rest, and has components learn it. */
bool cw_desc_publish(cw_core *core, cw_desc *desc);

/* For `amend`: each appends a zeroed one, or returns NULL if there is no room. */
cw_read *cw_desc_add_read(cw_core *core, cw_desc *desc);
cw_write *cw_desc_add_write(cw_core *core, cw_desc *desc);
cw_use *cw_desc_add_use(cw_core *core, cw_desc *desc);
/* Whether one of these patterns, as in [op] sections, matches its opcode or mnemonic. */
bool cw_desc_matches(const cw_desc *desc, const cw_words *patterns);

/* Adds a register that only carries a dependency, and costs no register file anything. It is for
 * an input's `start` or a component's `begin`. Returns 0 if there are too many. */
cw_reg cw_core_add_register(cw_core *core, const char *name);

/* ---- For stages ---- */

/* From `init` or `prepare`: this component may hold that many instructions. Sizes the ring. */
void cw_hold(cw_component *self, size_t instructions);

/* Once, from `init` or `prepare`: gives this component a cw_annex of that size beside every
 * instruction in flight, aligned to eight bytes. */
void cw_annex_add(cw_component *self, size_t size);

/* A constant copy that all equal bytes share. A note made this way stays in the host's caches
 * when a program has thousands of instructions. Padding should be zeros. */
void *cw_intern(cw_core *core, const void *bytes, size_t size);

static inline cw_instr *cw_instr_at(const cw_core *core, uint64_t seq) {
    return core->ring[seq & core->ring_mask];
}

/* The cw_instr_msg for `count` instructions from `seq` on. */
static inline cw_msg cw_run_of(const cw_core *core, uint64_t seq, uint64_t count) {
    return cw_msg_of(&core->ring[seq & core->ring_mask], count);
}

static inline cw_msg cw_just(const cw_core *core, const cw_instr *instr) {
    (void)core;
    return cw_msg_of(&instr->itself, 1);
}

/* "#12 addq %rax, %rbx (loop.s:3)", for `explain`. */
void cw_instr_print(const cw_instr *instr, FILE *out);

/* ---- For whichever component feeds a core ---- */

/* From `init`: the run lasts until it calls cw_core_done. With `input`, the core gets a stream. */
void cw_core_drive(cw_component *self, bool input);
/* From `init`, for a driver that describes instructions itself, which it may do from `prepare`. */
void cw_core_set_isa(cw_core *core, const cw_isa *isa);
/* Fills `records` from a stream without a loop, honouring --skip, --warmup and --max. Returns 0 at
 * the end, and on an error, which also ends the run. */
size_t cw_core_read(cw_core *core, cw_record *records, size_t room);
/* Counts instructions as retired in this cycle. */
static inline void cw_core_retire(cw_core *core, uint64_t count) {
    core->retired += count;
    core->last_progress = core->kernel->now;
}

/* Everything has retired, and this cycle is the core's last. */
void cw_core_done(cw_core *core);

static inline cw_instr *cw_instr_begin(cw_core *core, uint64_t seq, const cw_desc *desc,
                                       const cw_record *record) {
    cw_instr *instr = cw_instr_at(core, seq);
    instr->desc = desc;
    instr->record = record;
    instr->seq = seq;
    instr->tag = ++core->last_tag;
    return instr;
}

/* Voids the handles of instructions `first` to `end` - 1, and all room on its way. */
void cw_core_squash(cw_core *core, uint64_t first, uint64_t end);

CW_END_DECLS
#endif
