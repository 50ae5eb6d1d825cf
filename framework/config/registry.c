/* The known types, plug-ins, and where shipped files lie. */
#include "config.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct cw_registry {
    cw_arena *arena;
    const char *home;
    CW_LIST(const cw_type *) types; /* by name */
    CW_LIST(void *) libraries;
};

static const char *home_beside(cw_arena *arena, const char *file, const char *relative) {
    const char *home = cw_path_beside(arena, file, relative);
    return access(cw_format(arena, "%s/configs", home), F_OK) == 0 ? home : NULL;
}

static const char *find_home(cw_arena *arena) {
    static const char inside_library = 0;
    char program[PATH_MAX] = "";
    const char *home = NULL;
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        home = home_beside(arena, program, "uninstalled");
        home = home ? home : home_beside(arena, program, "../lib/corewire");
    }
    Dl_info library;
    if (!home && dladdr(&inside_library, &library) && library.dli_fname) {
        home = home_beside(arena, library.dli_fname, "corewire");
        home = home ? home : home_beside(arena, library.dli_fname, "uninstalled");
    }
    return home ? home : CW_LIBDIR "/corewire";
}

cw_registry *cw_registry_new(const cw_type *const *types, const char *home) {
    cw_arena *arena = cw_arena_new();
    cw_registry *registry = CW_NEW(arena, cw_registry, 1);
    registry->arena = arena;
    registry->home = home ? cw_strdup(arena, home) : find_home(arena);
    for (; types && *types; types++) {
        cw_registry_add(registry, *types);
    }
    return registry;
}

void cw_registry_free(cw_registry *registry) {
    if (!registry) {
        return;
    }
    for (size_t i = 0; i < registry->libraries.count; i++) {
        dlclose(registry->libraries.at[i]);
    }
    cw_arena_free(registry->arena);
}

/* The position of the first type that does not come before `name`. */
static size_t place_of(const cw_registry *registry, const char *name) {
    size_t low = 0;
    for (size_t high = registry->types.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcasecmp(registry->types.at[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const cw_type *cw_registry_find(const cw_registry *registry, const char *name) {
    size_t at = place_of(registry, name);
    return at < registry->types.count && cw_same(registry->types.at[at]->name, name)
               ? registry->types.at[at]
               : NULL;
}

void cw_registry_add(cw_registry *registry, const cw_type *type) {
    size_t at = place_of(registry, type->name);
    if (!cw_registry_find(registry, type->name)) {
        (void)CW_PUSH(registry->arena, registry->types);
        memmove(&registry->types.at[at + 1], &registry->types.at[at],
                (registry->types.count - 1 - at) * sizeof(const cw_type *));
    }
    registry->types.at[at] = type;
}

const cw_type *const *cw_registry_types(const cw_registry *registry, size_t *count) {
    *count = registry->types.count;
    return registry->types.at;
}

/* ---- Plug-ins ---- */

const cw_plugin *cw_registry_open(cw_registry *registry, const char *path, cw_where where,
                                  cw_error *error) {
    /* Without a slash, dlopen would search the system's folders. */
    path = strchr(path, '/') ? path : cw_format(registry->arena, "./%s", path);
    if (access(path, R_OK) != 0) {
        cw_fail(error, where, "cannot open the plug-in '%s': %s; build it first", path,
                strerror(errno));
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        cw_fail(error, where, "cannot load the plug-in: %s; rebuild it", dlerror());
        return NULL;
    }
    const cw_plugin *plugin = dlsym(library, "corewire_plugin");
    if (!cw_plugin_check(plugin, path, where, error)) {
        dlclose(library);
        return NULL;
    }
    *CW_PUSH(registry->arena, registry->libraries) = library;
    /* A name that is taken keeps its meaning for designs that do not ask for this plug-in. */
    for (const cw_type *const *type = plugin->types; *type; type++) {
        if (!cw_registry_find(registry, (*type)->name)) {
            cw_registry_add(registry, *type);
        }
    }
    return plugin;
}

const cw_plugin *cw_registry_load(cw_registry *registry, const char *plugin, cw_where where,
                                  cw_error *error) {
    const cw_plugin *loaded = cw_registry_open(registry, plugin, where, error);
    for (size_t i = 0; loaded && loaded->types[i]; i++) {
        cw_registry_add(registry, loaded->types[i]);
    }
    return loaded;
}

/* ---- Shipped files ---- */

char *cw_registry_path(const cw_registry *registry, cw_arena *arena, const char *relative) {
    return cw_format(arena, "%s/%s", registry->home, relative);
}

bool cw_registry_ships(const cw_registry *registry, const char *path) {
    size_t length = strlen(registry->home);
    return strncmp(path, registry->home, length) == 0 && path[length] == '/';
}

bool cw_import(const cw_registry *registry, const char *name, const char *triple, const char *mattr,
               cw_where where, FILE *out, cw_error *error) {
    const char *colon = strchr(name, ':');
    size_t length = colon ? (size_t)(colon - name) : 0;
    const char *example = NULL;
    for (size_t i = 0; i < registry->types.count; i++) {
        const cw_type *type = registry->types.at[i];
        if (!cw_is_kind(type, "importer")) {
            continue;
        }
        if (colon && strlen(type->name) == length && strncasecmp(type->name, name, length) == 0) {
            const cw_importer_hooks *hooks = type->hooks;
            return hooks->import(registry, colon + 1, triple, mattr, where, out, error);
        }
        example = type->name;
    }
    cw_fail(error, where, "'%s' is no file, and names no importer; ", name);
    return example
               ? cw_fail_more(error, "write, for example, %s:%s", example, colon ? colon + 1 : name)
               : cw_fail_more(error, "this build has none");
}
