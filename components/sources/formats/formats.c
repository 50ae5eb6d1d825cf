#include "formats.h"

#include <dlfcn.h>

const formats *formats_load(const cw_registry *registry, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    void *module = dlopen(cw_registry_path(registry, arena, "modules/formats.so"), RTLD_LAZY);
    cw_arena_free(arena);
    const formats *table = module ? dlsym(module, "corewire_formats") : NULL;
    if (!table) {
        cw_fail(error, (cw_where){0}, "%s; install corewire again", dlerror());
    }
    return table;
}
