#include <corewire/formats.h>

#include <dlfcn.h>

const cw_formats *cw_formats_load(const cw_registry *registry, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    void *module = dlopen(cw_registry_path(registry, arena, "modules/formats.so"), RTLD_LAZY);
    cw_arena_free(arena);
    const cw_formats *table = module ? dlsym(module, "corewire_formats") : NULL;
    if (!table) {
        cw_fail(error, (cw_where){0}, "%s; install corewire again", dlerror());
    }
    return table;
}

cw_compression cw_compression_of(const cw_input *input) {
    static const char *const magic[] = {[CW_GZIP] = "\x1f\x8b\x08",
                                        [CW_XZ] = "\xfd\x37zXZ",
                                        [CW_BZIP2] = "BZh",
                                        [CW_ZSTD] = "\x28\xb5\x2f\xfd"};
    for (cw_compression kind = CW_GZIP; kind <= CW_ZSTD; kind++) {
        size_t length = strlen(magic[kind]);
        if (input->head_size >= length && memcmp(input->head, magic[kind], length) == 0) {
            return kind;
        }
    }
    return CW_PLAIN;
}
