/* The costliest functions, branches and loads of a run, by symbol. The cycles between two
 * retirements go to the instruction that ends them, as with a sampling profiler. */
#include <corewire/front_end.h>
#include <corewire/json.h>
#include <corewire/machine.h>
#include <corewire/memory.h>
#include <corewire/view.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An instruction at its address, or the sum of a function's. */
typedef struct spot {
    uint64_t pc;
    const cw_desc *desc; /* NULL in a core without a pipeline */
    const char *name;    /* of a function */
    uint64_t executed, cycles, branched, mispredictions, misses, miss_cycles;
    uint64_t weight; /* what it is being sorted by */
} spot;

typedef CW_LIST(spot) spot_list;

typedef struct hotspots {
    cw_component base;
    unsigned top;
    cw_map places;
    CW_LIST(spot *) spots;
    cw_cycle charged; /* cycles before this one have been */
    spot *recent[4096];
} hotspots;

static spot *spot_at(hotspots *self, uint64_t pc) {
    spot **recent = &self->recent[pc % CW_COUNT(self->recent)];
    if (CW_UNLIKELY(!*recent || (*recent)->pc != pc)) {
        void **known = cw_map_put(self->base.arena, &self->places, &pc, sizeof pc);
        if (!*known) {
            *known = *CW_PUSH(self->base.arena, self->spots) =
                cw_copy(self->base.arena, &(spot){pc}, sizeof(spot));
        }
        *recent = *known;
    }
    return *recent;
}

static void on_retired(void *state, cw_msg msg) {
    hotspots *self = state;
    CW_EACH_INSTR (instr, msg) {
        spot *at = spot_at(self, instr->record ? instr->record->pc : 0);
        at->desc = instr->desc;
        at->executed++;
        at->cycles += cw_now(&self->base) + 1 - self->charged;
        self->charged = cw_now(&self->base) + 1;
    }
}

static void on_branches(void *state, cw_msg msg) {
    const cw_branch_event *branch = msg.data;
    spot *at = spot_at(state, branch->pc);
    at->branched++;
    at->mispredictions += branch->mispredicted;
}

static void on_served(void *state, cw_msg msg) {
    const cw_served *served = msg.data;
    if (served->depth && served->instr->record) {
        spot *at = spot_at(state, served->instr->record->pc);
        at->misses++;
        at->miss_cycles += served->cycles;
    }
}

static void clear(void *state) {
    hotspots *self = state;
    for (size_t i = 0; i < self->spots.count; i++) {
        *self->spots.at[i] = (spot){self->spots.at[i]->pc, self->spots.at[i]->desc};
    }
    self->charged = cw_model_origin(self->base.model);
}

/* ---- Ranking ---- */

static int by_weight(const void *left, const void *right) {
    const spot *a = left, *b = right;
    if (a->weight != b->weight) {
        return a->weight > b->weight ? -1 : 1;
    }
    return (a->pc > b->pc) - (a->pc < b->pc);
}

static spot_list heaviest(const hotspots *self, spot_list list) {
    if (list.count) {
        qsort(list.at, list.count, sizeof(spot), by_weight);
    }
    while (list.count && (list.count > self->top || !list.at[list.count - 1].weight)) {
        list.count--;
    }
    return list;
}

/* Instructions by their mispredictions, or else by the cycles that their misses took. */
static spot_list top_instructions(const hotspots *self, bool branches) {
    spot_list list = {0};
    for (size_t i = 0; i < self->spots.count; i++) {
        spot each = *self->spots.at[i];
        each.weight = branches ? each.mispredictions : each.miss_cycles;
        if (each.weight) {
            *CW_PUSH(self->base.arena, list) = each;
        }
    }
    return heaviest(self, list);
}

/* Code without symbols is grouped by page. */
static const char *function_of(const hotspots *self, uint64_t pc, char page[static 32]) {
    uint64_t offset = 0;
    const char *name = cw_input_symbol(self->base.core->input, pc, &offset);
    if (!name) {
        snprintf(page, 32, "page 0x%" PRIx64, pc & ~UINT64_C(0xfff));
    }
    return name ? name : page;
}

static spot_list top_functions(const hotspots *self) {
    cw_arena *arena = self->base.arena;
    cw_map places = {0};
    CW_LIST(spot *) sums = {0};
    for (size_t i = 0; i < self->spots.count; i++) {
        const spot *each = self->spots.at[i];
        char page[32];
        const char *name = function_of(self, each->pc, page);
        void **place = cw_map_put(arena, &places, name, strlen(name));
        if (!*place) {
            spot first = {each->pc, .name = cw_strdup(arena, name)};
            *place = *CW_PUSH(arena, sums) = cw_copy(arena, &first, sizeof first);
        }
        spot *sum = *place;
        sum->executed += each->executed;
        sum->cycles += each->cycles;
        sum->mispredictions += each->mispredictions;
        sum->misses += each->misses;
        sum->weight = sum->cycles ? sum->cycles : sum->mispredictions;
    }
    spot_list list = {0};
    for (size_t i = 0; i < sums.count; i++) {
        *CW_PUSH(arena, list) = *sums.at[i];
    }
    return heaviest(self, list);
}

/* ---- Reports ---- */

static const char *text_of(const hotspots *self, const spot *at) {
    if (!at->desc) {
        return "";
    }
    char *text = cw_desc_words(at->desc, self->base.arena);
    /* A description has no address, so it shows a branch's target as a distance. */
    const cw_machine_instr *decoded = cw_machine_instr_of(self->base.core->input, at->desc);
    char *operand = strrchr(text, ' ');
    if (decoded && decoded->has_target && operand) {
        uint64_t target = at->pc + (uint64_t)decoded->target_offset;
        *operand = 0;
        return cw_format(self->base.arena, "%s %s", text, cw_address_text(self->base.core, target));
    }
    return text;
}

static void print_place(const hotspots *self, const spot *at, FILE *out) {
    const char *text = text_of(self, at);
    fprintf(out, "  %-*s%s%s\n", *text ? 28 : 0, cw_address_text(self->base.core, at->pc),
            *text ? "  " : "", text);
}

static void print_functions(const hotspots *self, FILE *out) {
    double cycles = (double)CW_MAX(cw_model_cycles(self->base.model), 1);
    spot_list list = top_functions(self);
    if (list.count && !list.at->executed) { /* without a pipeline, only branches are heard of */
        fprintf(out, "\nCostliest functions:\n%12s  Function\n", "Mispredicted");
        for (const spot *at = list.at; at != list.at + list.count; at++) {
            fprintf(out, "%12" PRIu64 "  %s\n", at->mispredictions, at->name);
        }
        return;
    }
    fprintf(out, "\nCostliest functions:\n%12s %6s %13s %6s %12s %12s  Function\n", "Cycles",
            "Share", "Instructions", "IPC", "Mispredicted", "Load misses");
    for (const spot *at = list.at; at != list.at + list.count; at++) {
        fprintf(out, "%12" PRIu64 " %5.1f%% %13" PRIu64 " %6.2f %12" PRIu64 " %12" PRIu64 "  %s\n",
                at->cycles, 100 * (double)at->cycles / cycles, at->executed,
                at->cycles ? (double)at->executed / (double)at->cycles : 0, at->mispredictions,
                at->misses, at->name);
    }
}

static void report(void *state, FILE *out) {
    const hotspots *self = state;
    print_functions(self, out);
    spot_list list = top_instructions(self, true);
    if (list.count) {
        fprintf(out, "\nCostliest branches:\n%12s %13s %6s  Branch\n", "Mispredicted", "Executed",
                "Rate");
    }
    for (const spot *at = list.at; at != list.at + list.count; at++) {
        fprintf(out, "%12" PRIu64 " %13" PRIu64 " %5.1f%%", at->mispredictions, at->branched,
                100 * (double)at->mispredictions / (double)at->branched);
        print_place(self, at, out);
    }
    list = top_instructions(self, false);
    if (list.count) {
        fprintf(out, "\nCostliest loads:\n%12s %13s %12s  Load\n", "Miss cycles", "Executed",
                "Misses");
    }
    for (const spot *at = list.at; at != list.at + list.count; at++) {
        fprintf(out, "%12" PRIu64 " %13" PRIu64 " %12" PRIu64, at->miss_cycles, at->executed,
                at->misses);
        print_place(self, at, out);
    }
}

static json_t *instructions_json(const hotspots *self, bool branches) {
    spot_list list = top_instructions(self, branches);
    json_t *rows = json_array();
    for (const spot *at = list.at; at != list.at + list.count; at++) {
        json_t *row = json_pack("{so so so so so}", "pc", json_sprintf("0x%" PRIx64, at->pc),
                                "symbol", cw_json_text(cw_symbol_text(self->base.core, at->pc)),
                                "text", cw_json_text(text_of(self, at)), "executed",
                                cw_json_count(branches ? at->branched : at->executed),
                                branches ? "mispredictions" : "misses",
                                cw_json_count(branches ? at->mispredictions : at->misses));
        if (!branches) {
            json_object_set_new(row, "cycles", cw_json_count(at->miss_cycles));
        }
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *json(void *state) {
    const hotspots *self = state;
    spot_list list = top_functions(self);
    json_t *functions = json_array();
    for (const spot *at = list.at; at != list.at + list.count; at++) {
        json_array_append_new(functions,
                              json_pack("{so so so so so}", "name", cw_json_text(at->name),
                                        "cycles", cw_json_count(at->cycles), "instructions",
                                        cw_json_count(at->executed), "mispredictions",
                                        cw_json_count(at->mispredictions), "misses",
                                        cw_json_count(at->misses)));
    }
    return json_pack("{so so so}", "functions", functions, "branches",
                     instructions_json(self, true), "loads", instructions_json(self, false));
}

static const cw_param params[] = {
    CW_UINT(hotspots, top, .init = 10, .min = 1, .help = "rows in each table"),
};

static const cw_port ports[] = {
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "for counts and cycles"),
    CW_IN(branches, cw_branch_msg, on_branches, .flags = CW_TAP, .help = "for mispredictions"),
    CW_IN(served, cw_served_msg, on_served, .flags = CW_TAP, .help = "for misses"),
};

CW_TYPE(hotspots, hotspots, .kind = "view",
        .help = "the costliest functions, branches and loads, by symbol", CW_PARAMS(params),
        CW_PORTS(ports), .clear = clear, .report = report, .json = json);
