/* Digests of everything that a result depends on, so that a stale one is never taken for new. */
#ifndef CLI_STUDY_DIGEST_H
#define CLI_STUDY_DIGEST_H

#include <corewire/design.h>

typedef struct digest {
    uint64_t high, low;
} digest;

/* Remembers the digests of files for as long as they stay as they are. */
typedef struct digest_cache {
    cw_arena *arena;
    cw_map files;
} digest_cache;

/* Each folds one more thing into `sum`. */
void digest_bytes(digest *sum, const void *bytes, size_t size);
void digest_text(digest *sum, const char *text); /* may be NULL */
void digest_words(digest *sum, cw_words words);
/* This build of the simulator, with the modules and tables that it loads by itself. */
void digest_simulator(digest *sum, digest_cache *cache, const cw_registry *registry);
/* Its INI files, its plug-ins, and the files that its keys name. */
void digest_design(digest *sum, digest_cache *cache, const cw_design *design);
void digest_request(digest *sum, digest_cache *cache, const cw_request *request);

#endif
