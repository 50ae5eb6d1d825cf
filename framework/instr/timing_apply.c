/* Gives an instruction its timing from the [kind] and [op] sections. */
#include "timing.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* The order of the sections plays no part, so the last resort is the alphabet. */
static bool more_specific(const rule *a, const rule *b) {
    if (!a->wildcards != !b->wildcards) {
        return !a->wildcards;
    }
    if (a->literals != b->literals) {
        return a->literals > b->literals;
    }
    if (a->wildcards != b->wildcards) {
        return a->wildcards < b->wildcards;
    }
    if (a->siblings != b->siblings) {
        return a->siblings < b->siblings;
    }
    return strcasecmp(a->section->name, b->section->name) < 0;
}

void cw_timing_choose(choice *chosen, const rule *offered) {
    chosen->any = true;
    for (size_t id = 0; id < TIMING_KEYS; id++) {
        const cw_key *key = offered->settings[id].key;
        const setting *held = chosen->of[id];
        if (key && (!held || key->layer > held->key->layer ||
                    (key->layer == held->key->layer && more_specific(offered, chosen->from[id])))) {
            chosen->of[id] = &offered->settings[id];
            chosen->from[id] = offered;
        }
    }
}

static void match_globs(choice *chosen, const rule *globs, const char *name) {
    for (const rule *glob = globs; glob; glob = glob->next) {
        if (strncmp(glob->pattern, name, glob->prefix) == 0 &&
            fnmatch(glob->pattern + glob->prefix, name + glob->prefix, 0) == 0) {
            cw_timing_choose(chosen, glob);
        }
    }
}

static void match(const cw_timing *timing, const char *name, choice *chosen) {
    if (!timing->has_ops || !name || !*name) {
        return;
    }
    char lower[256];
    size_t length = 0;
    for (; name[length] && length < sizeof lower - 1; length++) {
        lower[length] = (char)tolower((unsigned char)name[length]);
    }
    lower[length] = '\0';
    for (const rule *named = cw_map_get(&timing->names, lower, length); named;
         named = named->next) {
        cw_timing_choose(chosen, named);
    }
    match_globs(chosen, timing->globs[(unsigned char)lower[0]], lower);
    match_globs(chosen, timing->globs[0], lower);
}

const cw_key *cw_timing_operands(const cw_timing *timing, const char *mnemonic) {
    choice chosen = {0};
    match(timing, mnemonic, &chosen);
    return chosen.of[KEY_OPERANDS] ? chosen.of[KEY_OPERANDS]->key : NULL;
}

static uint16_t number(const choice *chosen, timing_key id, unsigned otherwise) {
    return (uint16_t)(chosen->of[id] ? chosen->of[id]->number : otherwise);
}

/* Uses of one unit add up. */
static void add_uses(cw_desc *desc, const choice *chosen, cw_arena *arena) {
    if (!chosen || !chosen->of[KEY_USES]) {
        return;
    }
    const use_list *added = &chosen->of[KEY_USES]->uses;
    cw_use *uses = CW_NEW(arena, cw_use, desc->use_count + added->count);
    for (size_t i = 0; i < desc->use_count; i++) {
        uses[i] = desc->uses[i];
    }
    for (size_t i = 0; i < added->count; i++) {
        size_t at = 0;
        while (at < desc->use_count && uses[at].unit != added->at[i].unit) {
            at++;
        }
        if (at == desc->use_count) {
            uses[desc->use_count++] = added->at[i];
        } else {
            uses[at].cycles = (uint16_t)CW_MIN(uses[at].cycles + added->at[i].cycles, UINT16_MAX);
        }
    }
    desc->uses = uses;
}

static void advance_reads(cw_desc *desc, const cw_advance *advance) {
    for (size_t i = 0; i < desc->read_count; i++) {
        if (!desc->reads[i].address) {
            desc->reads[i].advances = advance;
            desc->reads[i].advance_count = advance && advance->cycles;
        }
    }
}

/* The slowest writes move with the latency. Faster ones, such as a stepped base register, stay. */
static void move_latency(cw_desc *desc, uint16_t latency) {
    uint16_t slowest = 0;
    for (size_t i = 0; i < desc->write_count; i++) {
        slowest = CW_MAX(slowest, desc->writes[i].latency);
    }
    if (desc->flags & CW_STORE && !(desc->flags & CW_LOAD)) {
        slowest = CW_MAX(slowest, desc->latency);
    }
    for (size_t i = 0; i < desc->write_count; i++) {
        cw_write *write = &desc->writes[i];
        write->latency = write->latency == slowest ? latency : CW_MIN(write->latency, latency);
    }
    desc->latency = latency;
}

static bool is_kind(const cw_desc *desc, const char *kind) {
    return desc->kind && strcmp(desc->kind, kind) == 0;
}

/* The chosen keys time the operation alone, and the load and store kinds add the access, unless
 * a `load_latency` shows that the keys already count it. */
static void time_afresh(const cw_timing *timing, cw_desc *desc, const choice *chosen,
                        cw_arena *arena) {
    bool whole = chosen->of[KEY_LOAD_LATENCY];
    bool loads = desc->flags & CW_LOAD;
    bool operates = !is_kind(desc, "load");
    unsigned latency = number(chosen, KEY_LATENCY, 1);
    desc->uops = 1;
    desc->use_count = 0;
    add_uses(desc, chosen, arena);
    desc->load_latency = loads ? number(chosen, KEY_LOAD_LATENCY, operates ? 0 : latency) : 0;
    if (loads && operates && !whole && timing->load) {
        add_uses(desc, timing->load, arena);
        latency += number(timing->load, KEY_LATENCY, 1);
        desc->load_latency =
            number(timing->load, KEY_LOAD_LATENCY, number(timing->load, KEY_LATENCY, 1));
    }
    if (desc->flags & CW_STORE && !is_kind(desc, "store") && !whole) {
        add_uses(desc, timing->store, arena);
    }
    desc->latency = (uint16_t)CW_MIN(latency, CW_MAX_LATENCY);
    for (size_t i = 0; i < desc->write_count; i++) {
        cw_write *write = &desc->writes[i];
        write->latency = loads && !write->from_memory ? CW_MIN(desc->latency, 1) : desc->latency;
    }
    cw_advance late = {.cycles = (int16_t)CW_MIN(desc->load_latency, INT16_MAX)};
    advance_reads(desc, loads && operates ? cw_copy(arena, &late, sizeof late) : NULL);
}

static void override_table(cw_desc *desc, const choice *chosen, cw_arena *arena) {
    if (chosen->of[KEY_LATENCY]) {
        bool only_loads = desc->load_latency && desc->load_latency == desc->latency;
        move_latency(desc, number(chosen, KEY_LATENCY, 0));
        desc->load_latency = only_loads ? desc->latency : desc->load_latency;
    }
    if (chosen->of[KEY_USES]) {
        desc->use_count = 0;
        add_uses(desc, chosen, arena);
    }
    if (desc->flags & CW_LOAD) {
        desc->load_latency = number(chosen, KEY_LOAD_LATENCY, desc->load_latency);
    }
    if (chosen->of[KEY_USES] || chosen->of[KEY_UOPS]) {
        desc->flags |= CW_OVERRIDDEN;
    }
}

static bool has_equal_sources(const cw_desc *desc) {
    for (size_t i = 1; i < desc->read_count; i++) {
        if (desc->reads[i].reg != desc->reads[0].reg) {
            return false;
        }
    }
    return desc->read_count >= 2 && !(desc->flags & (CW_LOAD | CW_STORE));
}

static void mark_zero_idiom(cw_desc *desc, bool idiom) {
    for (size_t i = 0; i < desc->read_count; i++) {
        desc->reads[i].independent = idiom;
    }
    for (size_t i = 0; i < desc->write_count; i++) {
        desc->writes[i].zero = idiom;
    }
}

static void apply_traits(cw_desc *desc, const choice *chosen) {
    static const uint32_t flags[TIMING_KEYS] = {
        [KEY_BEGIN_GROUP] = CW_BEGIN_GROUP,     [KEY_END_GROUP] = CW_END_GROUP,
        [KEY_RETIRE_EARLY] = CW_RETIRE_EARLY,   [KEY_LOAD_BARRIER] = CW_LOAD_BARRIER,
        [KEY_STORE_BARRIER] = CW_STORE_BARRIER, [KEY_MOVE] = CW_MOVE};
    for (size_t id = KEY_BEGIN_GROUP; id <= KEY_MOVE; id++) {
        if (chosen->of[id]) {
            desc->flags = chosen->of[id]->yes ? desc->flags | flags[id] : desc->flags & ~flags[id];
        }
    }
    /* A pattern such as mov* also matches loads and immediates, which are no copies. */
    if (chosen->of[KEY_MOVE] && (desc->flags & (CW_LOAD | CW_STORE) || !desc->write_count ||
                                 desc->read_count != desc->write_count)) {
        desc->flags &= ~(uint32_t)CW_MOVE;
    }
    desc->uops = number(chosen, KEY_UOPS, desc->uops);
    desc->rob_slots = number(chosen, KEY_ROB_SLOTS, desc->rob_slots);
    desc->scheduler_slots = number(chosen, KEY_SCHEDULER_SLOTS, desc->scheduler_slots);
    if (chosen->of[KEY_READ_ADVANCE]) {
        advance_reads(desc, &chosen->of[KEY_READ_ADVANCE]->advance);
    }
    if (chosen->of[KEY_ZERO_IDIOM] && has_equal_sources(desc)) {
        mark_zero_idiom(desc, chosen->of[KEY_ZERO_IDIOM]->yes);
    }
}

static bool fail_untimed(const cw_desc *desc, cw_error *error) {
    const char *name = desc->opcode ? desc->opcode : desc->mnemonic;
    cw_fail(error, desc->where, "the core has no timing for '%s'; add",
            desc->text ? desc->text
            : name     ? name
                       : "?");
    if (name) {
        cw_fail_more(error, " [op %s] or", name);
    }
    return cw_fail_more(error, " [kind %s] to it, or include parts/kinds.ini",
                        desc->kind ? desc->kind : "NAME");
}

static bool apply_sections(const cw_timing *timing, cw_desc *desc, cw_arena *arena,
                           cw_error *error) {
    choice chosen = {0};
    match(timing, desc->opcode, &chosen);
    match(timing, desc->mnemonic, &chosen);
    bool timed = desc->flags & CW_TIMED;
    if (timed && !chosen.any) {
        return true;
    }
    if (chosen.of[KEY_KIND]) {
        desc->kind = chosen.of[KEY_KIND]->text;
    }
    const choice *kind = desc->kind && (!timed || chosen.of[KEY_KIND])
                             ? cw_map_get(&timing->kinds, desc->kind, strlen(desc->kind))
                             : NULL;
    for (size_t id = 0; kind && id < TIMING_KEYS; id++) {
        chosen.of[id] = chosen.of[id] ? chosen.of[id] : kind->of[id];
    }
    if (timed && !kind) {
        override_table(desc, &chosen, arena);
    } else if (kind || chosen.of[KEY_LATENCY] || chosen.of[KEY_USES]) {
        time_afresh(timing, desc, &chosen, arena);
        desc->flags |= timed ? CW_OVERRIDDEN : 0;
    } else {
        return fail_untimed(desc, error);
    }
    apply_traits(desc, &chosen);
    return true;
}

bool cw_timing_apply(const cw_timing *timing, cw_desc *desc, cw_arena *arena, cw_error *error) {
    if ((timing->has_ops || !(desc->flags & CW_TIMED)) &&
        !apply_sections(timing, desc, arena, error)) {
        return false;
    }
    if (desc->forced_latency) {
        desc->latency = (uint16_t)(desc->forced_latency - 1);
        for (size_t i = 0; i < desc->write_count; i++) {
            desc->writes[i].latency = desc->latency;
        }
    }
    desc->load_latency = CW_MIN(desc->load_latency, desc->latency);
    return true;
}
