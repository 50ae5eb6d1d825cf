/* Instructions: static descriptions, records of one execution, and those in flight. */
#ifndef COREWIRE_INSTR_H
#define COREWIRE_INSTR_H

#include <corewire/component.h>

CW_BEGIN_DECLS

typedef uint16_t cw_reg; /* a register of the input's cw_isa; 0 is none */

typedef struct cw_write {
    cw_reg reg;
    uint16_t latency;
    uint16_t id;      /* which cw_advance entries apply to it; 0 for none in particular */
    bool clears;      /* it zeroes the rest of every register that contains `reg` */
    bool zero;        /* the value is known to be zero */
    bool from_memory; /* it depends on the loaded data, as a stepped base register does not */
} cw_write;

/* A reader needs the value of a write with this id (0: any) `cycles` after it issues. */
typedef struct cw_advance {
    uint16_t write_id;
    int16_t cycles;
} cw_advance;

typedef struct cw_read {
    const cw_advance *advances; /* the first match counts */
    uint16_t advance_count;
    cw_reg reg;
    uint16_t skip;    /* in a loop: the producer is this many instructions before the last write */
    bool independent; /* the result does not depend on it, as in a zero idiom */
    bool address;     /* it goes into a memory address */
} cw_read;

/* One instance of a unit, or of a member of a group, taken for `cycles` cycles from `start` cycles
 * after issue. Uses are net: taking a member does not also list the groups around it. */
typedef struct cw_use {
    uint16_t cycles;
    uint8_t start;
    uint8_t unit;   /* in cw_core.units */
    uint8_t demand; /* derived: 1, plus the earlier uses that lie within this group */
    bool reserves;  /* derived: demand exceeds the members, so it blocks the group itself */
} cw_use;

/* Entries of a pool that must be free for dispatch, and those then taken. */
typedef struct cw_claim {
    uint32_t pool;
    int32_t need, take;
} cw_claim;

enum {
    CW_LOAD = 1 << 0,
    CW_STORE = 1 << 1,
    CW_LOAD_BARRIER = 1 << 2,
    CW_STORE_BARRIER = 1 << 3,
    CW_BEGIN_GROUP = 1 << 4,  /* it must be the first that its cycle dispatches */
    CW_END_GROUP = 1 << 5,    /* or the last */
    CW_RETIRE_EARLY = 1 << 6, /* in order, it may write back before older instructions */
    CW_SIDE_EFFECTS = 1 << 7,
    CW_MOVE = 1 << 8,      /* rename may eliminate it */
    CW_IMMEDIATE = 1 << 9, /* if ready, it issues as it dispatches */
    CW_TIMED = 1 << 10,    /* the input filled in timing, from the core's base table */
    CW_GATED = 1 << 11,    /* it issues only once the load/store unit has cleared it */
    CW_DEFERRED = 1 << 12, /* its latency, and its from_memory writes', start at execute.resume */
    CW_OVERLAPS = 1 << 13, /* derived: two of its group uses share a member */
    CW_ACQUIRE = 1 << 14,
    CW_RELEASE_ORDER = 1 << 15,
    CW_SEQUENTIAL = 1 << 16, /* the RCsc kind of acquire or release */
    CW_ATOMIC = 1 << 17,
    CW_NO_RETURN = 1 << 18,  /* an atomic whose result is thrown away */
    CW_DELAY_SLOT = 1 << 19, /* a branch that the architecture follows with a delay slot */
    CW_ANNULS = 1 << 20,     /* and skips it when not taken */
    CW_WINDOW_SAVE = 1 << 21,
    CW_WINDOW_RESTORE = 1 << 22,
    CW_OVERRIDDEN = 1 << 23, /* an [op] section changed the base table's uses or micro-ops */
    /* The load/store unit hears when an instruction with any of these issues. */
    CW_ACCESSES = CW_LOAD | CW_STORE | CW_LOAD_BARRIER | CW_STORE_BARRIER | CW_GATED | CW_DEFERRED
};

typedef enum cw_branch {
    CW_NOT_BRANCH,
    CW_CONDITIONAL,
    CW_JUMP,
    CW_INDIRECT_JUMP,
    CW_CALL,
    CW_INDIRECT_CALL,
    CW_RETURN
} cw_branch;

enum { CW_MAX_OPERANDS = 255, CW_MAX_USES = 64, CW_MAX_LATENCY = 65535 };

/* Everything about a static instruction on one core, worked out once. It has no address, so equal
 * instructions may share one. */
struct cw_desc {
    uint32_t flags;
    uint16_t latency, uops;
    uint8_t read_count, write_count, use_count, claim_count;
    uint8_t limited_claims; /* these come first, and are the ones that need credits */
    uint16_t load_latency;  /* the part of `latency` that stands for a hit in the nearest cache */
    uint8_t branch;         /* a cw_branch */
    uint8_t size;           /* in bytes; 0 if unknown */
    uint8_t delay_slots;    /* with CW_DELAY_SLOT; if left 0, one */
    uint16_t rob_slots, scheduler_slots; /* if left 0: one for each micro-op, and one */
    uint64_t pools;                      /* the pools of `claims`, as bits */
    cw_claim *claims;

    /* The pipeline seldom reads beyond here. */
    cw_read *reads;
    cw_write *writes;
    cw_use *uses; /* sorted by cw_desc_finish: units, then groups from the smallest */
    uint32_t id;  /* its place in cw_core.descs */
    const char *opcode, *mnemonic; /* what [op] patterns match; either may be NULL */
    const char *kind;              /* what [kind] sections match: "int_alu", "load", ... */
    const char *fence;             /* its name in an ordering table, if it is one */
    const char *text;              /* as printed */
    cw_where where;
    uint16_t forced_latency; /* if not 0, one more than a latency that beats every table */
    const cw_desc *varies;   /* the description that this is a variant of, or NULL */
    const void *origin;      /* the input's own facts about it; see cw_input.origin_kind */
};

/* What the `learn` hook of `self` returned for `desc`. */
static inline void *cw_note(const cw_component *self, const cw_desc *desc) {
    return *(void *const *)((const char *)desc + self->note); /* they lie just before it */
}

/* Replaces it, for a component that knows better once it starts. */
static inline void cw_note_set(const cw_component *self, cw_desc *desc, void *note) {
    *(void **)((char *)desc + self->note) = note;
}

/* One execution of an instruction, as far as the input knows it. */
typedef struct cw_record {
    const cw_desc *desc;
    uint64_t pc;
    uint64_t target;            /* of a taken branch */
    uint64_t load[2], store[2]; /* addresses; each counts only if its size is not 0 */
    uint8_t load_size[2], store_size[2];
    bool taken;
    unsigned place : 24; /* optional: one more than its place in a reader's cw_stream.block */
} cw_record;

typedef struct cw_instr cw_instr;

/* An operand that comes from an instruction in flight, or one just retired. */
typedef struct cw_dep {
    cw_instr *producer;
    int32_t delay;    /* from the producer's wake-up until the reader may issue; may be negative */
    uint8_t write;    /* in the producer's desc->writes */
    uint8_t operand;  /* in the reader's desc->reads, or in its desc->writes if `partial` */
    bool partial : 1; /* a write that merges into the producer's register */
    bool late : 1;    /* it waits for the producer's CW_WAKE_LATE */
    /* The reader's advance is negative, so the producer's completion may move `delay`; it is
     * not set if the producer had retired, as `delay` then rests on its whole latency. */
    bool lingers : 1;
    unsigned padding : 13; /* named, so that filling a cw_dep in need not read it first */
} cw_dep;

/* An instruction in flight. Each field has one writer, and is read only after that writer's
 * message. A component keeps its own facts in a cw_annex, or in an array by `index`. */
struct cw_instr {
    cw_instr *itself; /* the array of a message about it alone */
    /* The source. */
    const cw_desc *desc;
    const cw_record *record; /* may be NULL */
    uint64_t seq;            /* in program order, from 0; a flush brings the same numbers again */
    uint64_t tag;            /* new at every fetch and 0 once flushed: a handle's generation */
    uint32_t index;          /* in the ring, below core->ring_size */
    /* Rename. */
    uint16_t dep_count, dep_room;
    cw_dep *deps;
    uint32_t users; /* the operands of younger instructions that depend on it, so far */
    /* After the `dep_count` that issue waits for: those that a CW_DEFERRED load-and-operate
     * instruction needs only once its data has come. */
    uint16_t later_count;
    bool eliminated;
    uint8_t zero_moves; /* if eliminated: its writes whose source was known to be zero */
};

/* The bytes that `self` asked for with cw_annex_add. They start as zeros, and stay as they are when
 * another instruction takes this place in the ring. */
static inline void *cw_annex(const cw_component *self, const cw_instr *instr) {
    return (char *)(uintptr_t)instr + self->annex;
}

/* ---- Messages about instructions. A wire with latency drops what is flushed on the way. ---- */

/* One or more instructions: `data` is an array of `value` pointers that lasts for the call.
 * Until rename, and from retirement, they come in program order without gaps. */
extern const cw_msg_type cw_instr_msg;

static inline cw_instr *cw_msg_instr(cw_msg msg, size_t at) { return ((cw_instr **)msg.data)[at]; }

/* Runs the next statement with `instr` as each instruction of a cw_instr_msg. */
#define CW_EACH_INSTR(instr, msg)                                                                  \
    for (cw_instr **instr##_at = (cw_instr **)(msg).data,                                          \
                  **instr##_end = instr##_at + (msg).value, *instr;                                \
         instr##_at != instr##_end && ((instr) = *instr##_at, true); instr##_at++)

/* The latencies of some writes of the instruction at `data` start now; `value` says which. */
extern const cw_msg_type cw_wakeup_msg;
enum { CW_WAKE_EARLY, CW_WAKE_LATE }; /* late: the from_memory writes of a CW_DEFERRED one */

/* The instruction at `data` takes at least `value` cycles. */
extern const cw_msg_type cw_duration_msg;

/* `value` more entries are free in the cw_pool at `data`. */
extern const cw_msg_type cw_credit_msg;

/* Before dispatch, the next stage has room for `value` more instructions; `data` is the cw_core.
 * A flush empties these stages and cancels all room, which each then grants again from a timer. */
extern const cw_msg_type cw_room_msg;

/* A request to squash the instruction at `data` and all younger ones, or with `value` 1 only the
 * younger ones. */
extern const cw_msg_type cw_flush_msg;

/* The announcement, always without latency, that instructions from `first` on are squashed; `data`
 * is a cw_flush. Those before `dispatched` have spent credits, which their holders now return,
 * whether or not the instruction had reached them. */
extern const cw_msg_type cw_flushed_msg;
typedef struct cw_flush {
    uint64_t first, dispatched;
} cw_flush;

CW_END_DECLS
#endif
