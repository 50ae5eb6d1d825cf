/* Finds the file that a name stands for: one beside the file that gives it, or a shipped one. */
#include "config.h"

#include <dirent.h>
#include <sys/stat.h>

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static const char *stem_of(cw_arena *arena, const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && cw_same(dot, ".ini") ? cw_strndup(arena, name, (size_t)(dot - name)) : name;
}

static char *shipped_path(const cw_registry *registry, cw_arena *arena, const char *folder,
                          const char *name) {
    return cw_registry_path(registry, arena,
                            cw_format(arena, "configs/%s%s%s", folder, *folder ? "/" : "", name));
}

/* Offers the INI files of a folder, each as `prefix` and its name. */
static void offer_files(cw_nearest *nearest, cw_arena *arena, const char *folder,
                        const char *prefix) {
    DIR *listing = opendir(folder);
    for (const struct dirent *file = NULL; listing && (file = readdir(listing));) {
        const char *stem = stem_of(arena, file->d_name);
        if (stem == file->d_name) {
            continue;
        }
        bool bare = stem_of(arena, nearest->wrong) == nearest->wrong;
        cw_nearest one = {.wrong = nearest->wrong};
        cw_nearest_offer(&one, cw_format(arena, "%s%s", prefix, bare ? stem : file->d_name));
        if (!nearest->best || one.distance < nearest->distance ||
            (one.distance == nearest->distance && strcmp(one.best, nearest->best) < 0)) {
            *nearest = one;
        }
    }
    if (listing) {
        closedir(listing);
    }
}

char *cw_registry_search(const cw_registry *registry, cw_arena *arena, const char *const *folders,
                         const char *name, cw_where where, cw_error *error) {
    char *beside = cw_path_beside(arena, where.file, name);
    if (is_file(beside)) {
        return beside;
    }
    const char *file = cw_format(arena, "%s.ini", cw_lower(arena, stem_of(arena, name)));
    for (size_t i = 0; folders[i] && name[0] != '.' && name[0] != '/'; i++) {
        char *shipped = shipped_path(registry, arena, folders[i], file);
        if (is_file(shipped)) {
            return shipped;
        }
    }
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; folders[i]; i++) {
        const char *prefix = *folders[i] ? "" : "parts/";
        offer_files(&nearest, arena, shipped_path(registry, arena, folders[i], prefix), prefix);
    }
    cw_fail(error, where, "'%s' is neither a file nor the name of a shipped one; ", beside);
    if (is_file(cw_format(arena, "%s.ini", beside))) {
        cw_fail_more(error, "did you mean '%s.ini'?", name);
    } else if (strcasestr(name, ".ini ")) {
        cw_fail_more(error, "put commas between the names");
    } else if (nearest.best && nearest.distance <= strlen(stem_of(arena, name)) / 3 + 1) {
        cw_fail_more(error, "did you mean '%s'?", nearest.best);
    } else {
        cw_fail_more(error, "check the path, or see `corewire list`");
    }
    return NULL;
}

char *cw_registry_resolve(const cw_registry *registry, cw_arena *arena, const char *folder,
                          const char *name, cw_where where, cw_error *error) {
    const char *const folders[] = {folder, NULL};
    return cw_registry_search(registry, arena, folders, name, where, error);
}
