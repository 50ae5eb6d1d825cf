#include "cli/study/digest.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#ifndef __clang_analyzer__ /* which would analyse all of the library */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

void digest_bytes(digest *sum, const void *bytes, size_t size) {
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    const uint64_t both[] = {sum->high, sum->low, part.high64, part.low64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *sum = (digest){whole.high64, whole.low64};
}

void digest_text(digest *sum, const char *text) {
    digest_bytes(sum, text ? text : "", text ? strlen(text) + 1 : 0);
}

void digest_words(digest *sum, cw_words words) {
    for (size_t i = 0; i < words.count; i++) {
        digest_text(sum, words.at[i]);
    }
    digest_text(sum, NULL);
}

static digest read_content(const char *path) {
    digest sum = {0};
    FILE *file = fopen(path, "rbe");
    if (file) {
        char block[65536];
        for (size_t got; (got = fread(block, 1, sizeof block, file));) {
            digest_bytes(&sum, block, got);
        }
        fclose(file);
    }
    return sum;
}

typedef struct known_file {
    digest content;
    cw_words includes;
    bool scanned;
} known_file;

/* NULL unless it is an ordinary file. */
static known_file *look_up(digest_cache *cache, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return NULL;
    }
    /* Unlike the time of modification, that of the last change cannot be set back. */
    const uint64_t version[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    void **known = cw_map_put(cache->arena, &cache->files, version, sizeof version);
    if (!*known) {
        *known = cw_copy(cache->arena, &(known_file){read_content(path)}, sizeof(known_file));
    }
    return *known;
}

static void digest_file(digest *sum, digest_cache *cache, const char *path) {
    const known_file *file = look_up(cache, path);
    digest_bytes(sum, file ? &file->content : &(digest){0}, sizeof(digest));
}

/* Assembly and ordering tables include files that nothing lists. One name too many costs nothing,
 * so this takes whatever follows the word. */
static cw_words find_includes(cw_arena *arena, const char *path) {
    cw_arena *scratch = cw_arena_new();
    cw_words names = {0};
    cw_text text = {0};
    cw_error binary;
    cw_text_read(&text, scratch, path, (cw_where){0}, &binary);
    for (char *line; (line = cw_text_line(&text));) {
        char *name = strcasestr(line, "include");
        if (name) {
            name += strlen("include");
            name += strspn(name, " \t=:");
            bool quoted = *name == '"';
            name += quoted;
            name[strcspn(name, quoted ? "\"" : ";#")] = '\0';
            *CW_PUSH(arena, names) = cw_strdup(arena, cw_trim(name));
        }
    }
    cw_arena_free(scratch);
    return names;
}

static void digest_with_includes(digest *sum, digest_cache *cache, const char *path) {
    cw_arena *scratch = cw_arena_new();
    cw_words paths = {0};
    cw_map seen = {0};
    *CW_PUSH(scratch, paths) = path;
    for (size_t i = 0; i < paths.count; i++) {
        known_file *file = look_up(cache, paths.at[i]);
        if (!file || cw_map_get(&seen, &file, sizeof file)) {
            continue;
        }
        *cw_map_put(scratch, &seen, &file, sizeof file) = file;
        digest_bytes(sum, &file->content, sizeof(digest));
        if (!file->scanned) {
            file->includes = find_includes(cache->arena, paths.at[i]);
            file->scanned = true;
        }
        for (size_t j = 0; j < file->includes.count; j++) {
            const char *beside = cw_path_beside(scratch, paths.at[i], file->includes.at[j]);
            *CW_PUSH(scratch, paths) = file->includes.at[j];
            *CW_PUSH(scratch, paths) = beside;
            *CW_PUSH(scratch, paths) = cw_format(scratch, "%s.ini", beside);
        }
    }
    digest_text(sum, NULL);
    cw_arena_free(scratch);
}

void digest_simulator(digest *sum, digest_cache *cache, const cw_registry *registry) {
    static const char *const shipped[] = {"configs/isa/*", "configs/ordering/*", "modules/*.so"};
    digest_file(sum, cache, "/proc/self/exe");
    for (size_t i = 0; i < CW_COUNT(shipped); i++) {
        glob_t found = {0};
        glob(cw_registry_path(registry, cache->arena, shipped[i]), 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++) {
            digest_file(sum, cache, found.gl_pathv[j]);
        }
        globfree(&found);
    }
}

/* A component may read a file that a key names, as the load/store unit does its ordering table. */
static void digest_named_files(digest *sum, digest_cache *cache, const cw_part *part,
                               cw_arena *arena) {
    for (size_t i = 0; part->section && i < part->type->param_count; i++) {
        const cw_param *param = &part->type->params[i];
        const cw_key *key = param->type == CW_PARAM_PATH || param->type == CW_PARAM_TEXT
                                ? cw_section_key(part->section, param->name)
                                : NULL;
        if (key) {
            const char *path = cw_path_beside(arena, key->where.file, key->value);
            digest_with_includes(sum, cache, path);
            digest_with_includes(sum, cache, cw_format(arena, "%s.ini", path));
        }
    }
}

void digest_design(digest *sum, digest_cache *cache, const cw_design *design) {
    for (size_t i = 0; i < design->files.count; i++) {
        digest_file(sum, cache, design->files.at[i]);
    }
    for (size_t i = 0; i < design->cores.count; i++) {
        digest_with_includes(sum, cache, design->cores.at[i].input);
    }
    for (size_t i = 0; i < design->parts.count; i++) {
        digest_named_files(sum, cache, &design->parts.at[i], design->arena);
    }
}

void digest_request(digest *sum, digest_cache *cache, const cw_request *request) {
    const uint64_t numbers[] = {request->iterations, request->skip, request->warmup, request->max};
    digest_bytes(sum, numbers, sizeof numbers);
    digest_text(sum, request->function);
    digest_text(sum, request->path);
    digest_with_includes(sum, cache, request->path);
}
