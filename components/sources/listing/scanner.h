/* An instruction line as it is read: line.c takes its operands, and attributes.c the rest. */
#ifndef COMPONENTS_SOURCES_LISTING_SCANNER_H
#define COMPONENTS_SOURCES_LISTING_SCANNER_H

#include "listing.h"

#include <string.h>

typedef enum attribute {
    PC,
    ADDR,
    SIZE,
    STRIDE,
    WRAP,
    RANDOM,
    SEED,
    TARGET,
    PATTERN,
    PROBABILITY,
    OP,
    NAME,
    LATENCY,
    DELAY, /* the first that needs no value */
    TAKEN,
    NOT_TAKEN,
    LOOP,
    INDIRECT,
    ANNUL,
    SAVE,
    RESTORE,
    ACQUIRE,
    RELEASE,
    SEQUENTIAL,
    NO_RETURN,
    LOAD_BARRIER,
    STORE_BARRIER,
    ATTRIBUTES
} attribute;

typedef struct scanner {
    listing *in;
    char *at;
    listing_form *form;
    listing_step *step;
    listing_motion motion;
    uint64_t given; /* attributes, as bits */
    bool results;   /* the arrow is still to come */
    bool stored;    /* it has had an address to store to */
} scanner;

#define FAIL(scan, ...) cw_fail((scan)->in->error, (scan)->in->where, __VA_ARGS__)

static inline void skip(scanner *scan, const char *characters) {
    scan->at += strspn(scan->at, characters);
}

attribute cw_listing_attribute(const char *word); /* ATTRIBUTES if it is none */
void cw_listing_offer_attributes(cw_nearest *nearest);
/* Reads what follows an attribute's name. */
bool cw_listing_read_attribute(scanner *scan, attribute id);
/* Checks, at the end of the line, that the attributes suit it and each other. */
bool cw_listing_check_attributes(scanner *scan);

#endif
