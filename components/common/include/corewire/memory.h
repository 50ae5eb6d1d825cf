/* The messages of the memory system. Two wires join a requester to the level below it:
 *
 *   fetch.request = l1i.request      cw_request_msg: accesses, write-backs, answers to snoops
 *   l1i.response = fetch.response    cw_response_msg: one for each access, and snoops
 *
 * Snoops share the wire of the responses, so that neither can overtake the other. A level takes any
 * number of requests, answers when the access has performed, and may answer out of order. */
#ifndef COREWIRE_MEMORY_H
#define COREWIRE_MEMORY_H

#include <corewire/instr.h>

CW_BEGIN_DECLS

typedef enum cw_access_op {
    /* Requests, which come back as their own responses. */
    CW_ACCESS_FETCH,     /* instructions, which are not kept coherent */
    CW_ACCESS_READ,      /* data, for a shared copy */
    CW_ACCESS_WRITE,     /* a store or an atomic, performed by the first level that it reaches */
    CW_ACCESS_OWN,       /* the line with the right to write it */
    CW_ACCESS_TRANSLATE, /* between TLBs, and the reads of a page walk */
    /* Requests that get no response. */
    CW_ACCESS_WRITE_BACK,
    CW_ACCESS_SNOOPED, /* the answer to a snoop */
    /* Snoops, which only those get who have sent a request with `snoops` or `watches`. */
    CW_ACCESS_INVALIDATE,
    CW_ACCESS_DOWNGRADE
} cw_access_op;

typedef struct cw_datum cw_datum; /* see corewire/values.h */

/* Zero is the default of every field but `address` and `from`. */
typedef struct cw_access {
    uint64_t address;
    uint64_t pc;                /* of the instruction behind it, for prefetchers */
    uint64_t token;             /* the requester's own; the response has it unchanged */
    const cw_component *from;   /* the requester, to which the response goes */
    const cw_component *server; /* in a response: the level that had the data */
    cw_datum *data;             /* NULL unless the run has values */
    uint32_t size;              /* in bytes, within one line; of a snoop, the line's */
    uint8_t op;                 /* a cw_access_op */
    uint8_t depth;              /* in a response: how many levels missed */
    bool prefetch : 1;          /* no instruction waits for it; unless `snoops`, nobody is told */
    bool snoops : 1;            /* the requester keeps a copy, and answers snoops */
    bool watches : 1;           /* it wants to hear of invalidations, and does not answer */
    bool exclusive : 1;         /* in a response: no other core has a copy */
    bool dirty : 1;             /* in an answer to a snoop: `data` is newer than the level's */
} cw_access;

/* `data` is a cw_access. Caches respond in phase CW_RELEASE, and never within the request's call.
 */
extern const cw_msg_type cw_request_msg, cw_response_msg;

static inline const cw_access *cw_access_of(cw_msg msg) { return (const cw_access *)msg.data; }

static inline void cw_send_access(const cw_out *out, const cw_access *access) {
    cw_send(out, cw_msg_of(access, 0));
}

static inline bool cw_access_writes(const cw_access *access) {
    return access->op == CW_ACCESS_WRITE || access->op == CW_ACCESS_OWN;
}

static inline bool cw_access_answered(const cw_access *request) {
    return request->op < CW_ACCESS_WRITE_BACK && (!request->prefetch || request->snoops);
}

/* The wire of `response` that leads to the requester. Without one, it ends the run with an error
 * and returns SIZE_MAX. */
size_t cw_wire_back(cw_component *self, const cw_out *response, const cw_access *access);
/* Sends `access` along that wire, unless it is a request that gets no response. */
void cw_respond(cw_component *self, const cw_out *response, const cw_access *access);

/* From `init`: refuses a `key`, such as "line" or "page", whose bytes are no power of two. */
bool cw_check_granule(cw_component *self, const char *key, uint64_t bytes, const char *example);

/* A number for seeds that tells components apart, and that no other section can change. */
uint64_t cw_name_hash(const cw_component *self);

/* The load/store unit's output `served`, for a CW_TAP: a load has its data. A load that is
 * replayed is reported each time. `data` is a cw_served. */
extern const cw_msg_type cw_served_msg;
typedef struct cw_served {
    const cw_instr *instr;
    const cw_component *server; /* a cache, the memory, or the unit itself if a store forwarded */
    unsigned depth;             /* how many levels missed */
    unsigned cycles;            /* since it issued */
} cw_served;

/* Its output `ordered`, for a CW_TAP: a rule has cost something. `data` is a cw_ordered. */
extern const cw_msg_type cw_ordered_msg;
typedef struct cw_ordered {
    const char *rule; /* lasts as long as the model */
    uint64_t waited;  /* cycles that one access waited, or took again after a replay */
    uint64_t lost;    /* to the whole core; what is known only later comes with `waited` 0 */
    bool replay;
} cw_ordered;

CW_END_DECLS
#endif
