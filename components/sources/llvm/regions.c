/* Regions of an assembly file. They may nest and overlap, as long as their names differ. */
#include "assembly.h"

#include <string.h>

bool regions_begin(region_set *set, cw_arena *arena, const char *name, size_t at, cw_where where,
                   cw_error *error) {
    void **open = cw_map_put(arena, &set->open, name, strlen(name));
    if (*open && *name) {
        return cw_fail(error, where,
                       "a region called '%s' is open already; end it first, or use another name",
                       name);
    }
    if (*open) {
        return cw_fail(error, where,
                       "an unnamed region is open already; end it first, or name them");
    }
    *open = cw_copy(arena, &set->all.count, sizeof(size_t));
    set->open_count++;
    set->open_sum += set->all.count;
    *CW_PUSH(arena, set->all) = (region){name, at, SIZE_MAX};
    return true;
}

bool regions_end(region_set *set, cw_arena *arena, const char *name, size_t at, cw_where where,
                 cw_error *error) {
    if (!*name && !set->all.count) { /* it ends a region that starts with the file */
        *CW_PUSH(arena, set->all) = (region){name, 0, at};
        return true;
    }
    if (!*name && set->open_count == 1) {
        name = set->all.at[set->open_sum].name;
    }
    void **open = cw_map_put(arena, &set->open, name, strlen(name));
    if (!*open && *name) {
        return cw_fail(error, where, "no region called '%s' is open; check its LLVM-MCA-BEGIN",
                       name);
    }
    if (!*open) {
        return cw_fail(error, where, "%s",
                       set->open_count ? "several regions are open; name the one that ends here"
                                       : "no region is open; put an LLVM-MCA-BEGIN before this");
    }
    size_t position = *(size_t *)*open;
    *open = NULL;
    set->all.at[position].end = at;
    set->open_count--;
    set->open_sum -= position;
    return true;
}

void regions_finish(region_set *set, cw_arena *arena, size_t at) {
    if (!set->all.count) {
        *CW_PUSH(arena, set->all) = (region){NULL, 0, at};
    }
    for (size_t i = 0; i < set->all.count; i++) {
        set->all.at[i].end = CW_MIN(set->all.at[i].end, at);
    }
}
