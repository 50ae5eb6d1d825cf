#include "cli/common/op_names.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_NAMES = 256 }; /* a listing with more was not typed */

typedef CW_LIST(const cw_desc *) desc_list;

/* One description for each op=NAME. */
static desc_list named_descs(const cw_core *core, cw_arena *arena) {
    desc_list named = {0};
    cw_map seen = {0};
    for (size_t i = 0; i < core->descs.count && named.count <= MOST_NAMES; i++) {
        const cw_desc *desc = core->descs.at[i];
        if (desc->opcode && !cw_map_get(&seen, desc->opcode, strlen(desc->opcode))) {
            *cw_map_put(arena, &seen, desc->opcode, strlen(desc->opcode)) = arena;
            *CW_PUSH(arena, named) = desc;
        }
    }
    return named.count <= MOST_NAMES ? named : (desc_list){0};
}

static bool matches(const cw_op_pattern *pattern, const cw_desc *desc) {
    return fnmatch(pattern->text, desc->opcode, FNM_CASEFOLD) == 0;
}

static bool is_used(const cw_op_pattern *pattern, desc_list named) {
    for (size_t i = 0; i < named.count; i++) {
        if (matches(pattern, named.at[i])) {
            return true;
        }
    }
    return false;
}

static void check_name(const cw_desc *desc, const cw_op_pattern *patterns, size_t count,
                       desc_list named) {
    const cw_op_pattern *near = NULL;
    for (size_t i = 0; i < count; i++) {
        if (matches(&patterns[i], desc)) {
            return;
        }
        cw_nearest nearest = {.wrong = desc->opcode};
        cw_nearest_offer(&nearest, patterns[i].text);
        near =
            !near && nearest.distance == 1 && !is_used(&patterns[i], named) ? &patterns[i] : near;
    }
    if (near) {
        cw_error note;
        cw_fail(&note, desc->where,
                "note: no [op] section matches op=%s, and nothing here matches [op %s]; is one "
                "misspelt?",
                desc->opcode, near->text);
        fprintf(stderr, "%s\n", note.text);
    }
}

void cli_note_op_names(const cw_model *model, cw_arena *arena) {
    size_t cores = 0;
    for (const cw_core *core = cw_model_cores(model, &cores); cores--; core++) {
        size_t count = 0;
        const cw_op_pattern *patterns = cw_timing_patterns(core->config->tables, &count);
        bool free_names = count && core->isa && core->isa->generic;
        desc_list named = free_names ? named_descs(core, arena) : (desc_list){0};
        for (size_t i = 0; i < named.count; i++) {
            check_name(named.at[i], patterns, count, named);
        }
    }
}
