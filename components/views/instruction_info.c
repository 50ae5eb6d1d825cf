/* The timing of each instruction, as its table gives it. */
#include <corewire/json.h>
#include <corewire/machine.h>
#include <corewire/view.h>

#include <string.h>

typedef struct info {
    cw_component base;
    bool full, barriers, encodings;
    unsigned top;
    cw_rows rows; /* of execution counts */
} info;

typedef struct facts {
    const cw_machine_instr *origin;
    const cw_machine_class *table; /* NULL where the core's own sections time it */
    unsigned uops, latency, bypass;
    double throughput;
    bool loads, stores, side_effects;
} facts;

enum { WIDTH = 7, RESOURCES_WIDTH = 43, OPCODE_WIDTH = 27, ENCODING_WIDTH = 30 };

static void on_retired(void *state, cw_msg msg) {
    info *self = state;
    CW_EACH_INSTR (instr, msg) {
        size_t row = cw_row_of(&self->rows, instr);
        ++*(uint64_t *)cw_row_data(&self->rows, row);
    }
}

static void prepare(void *state) {
    info *self = state;
    cw_rows_init(&self->rows, self->base.core, sizeof(uint64_t));
    if (self->base.core->stream.block) {
        cw_mute(&self->base, "retired");
    }
}

static void clear(void *state) { cw_rows_clear(&((info *)state)->rows); }

/* The busiest unit's cycles for each of its instances, counting uses of its members too. */
static double throughput_of(const cw_core *core, const cw_desc *desc) {
    double slowest = desc->use_count ? 0 : cw_ratio(desc->uops, cw_core_width(core));
    for (unsigned outer = 0; outer < desc->use_count; outer++) {
        uint64_t instances = core->units[desc->uses[outer].unit].instances, cycles = 0;
        for (unsigned inner = 0; inner < desc->use_count; inner++) {
            if (!(core->units[desc->uses[inner].unit].instances & ~instances)) {
                cycles += desc->uses[inner].cycles;
            }
        }
        slowest = CW_MAX(slowest, cw_ratio(cycles, cw_count_bits(instances)));
    }
    return slowest;
}

static facts facts_of(const cw_core *core, const cw_desc *desc) {
    unsigned latency = desc->latency + (desc->flags & CW_DEFERRED ? desc->load_latency : 0U);
    facts row = {.origin = cw_machine_instr_of(core->input, desc),
                 .uops = desc->uops,
                 .latency = latency,
                 .bypass = latency,
                 .loads = desc->flags & CW_LOAD,
                 .stores = desc->flags & CW_STORE,
                 .side_effects = desc->flags & CW_SIDE_EFFECTS};
    const cw_machine_class *table = row.origin ? row.origin->timing : NULL;
    if (row.origin) {
        row.loads = row.origin->may_load;
        row.stores = row.origin->may_store;
        row.side_effects = row.origin->side_effects;
    }
    /* A call's latency and a forced one are assumptions of the run, and not the instruction's. */
    bool assumed =
        desc->forced_latency || desc->branch == CW_CALL || desc->branch == CW_INDIRECT_CALL;
    if (table && table->latency >= 0 && (assumed || latency == (unsigned)table->latency)) {
        row.latency = (unsigned)table->latency + table->forwarding_delay;
        row.bypass = row.latency - table->bypass_delay;
    }
    row.table = desc->flags & CW_OVERRIDDEN ? NULL : table;
    row.throughput = row.table ? row.table->throughput : throughput_of(core, desc);
    return row;
}

static void put_unit_list(cw_page *page, const cw_core *core) {
    cw_put(page, "\n\nResources:\n");
    for (size_t place = 0, number = 0; place < core->unit_count; place++) {
        const cw_unit *unit = core->units;
        while (unit->listed != place) {
            unit++;
        }
        cw_putf(page, "[%zu]", number++);
        cw_pad(page, 6);
        cw_putf(page, "- %s:%u", unit->name, cw_count_bits(unit->instances));
        const char *comma = "";
        CW_EACH_BIT (member, unit->group ? unit->members : 0) {
            if (!*comma) {
                cw_pad(page, 20);
            }
            cw_putf(page, "%s%s", comma, core->units[member].name);
            comma = ", ";
        }
        cw_put(page, "\n");
    }
}

/* LLVM lists a group's members in an order of its own, and once for each instance. */
static void put_resource_list(cw_page *page, const cw_machine *machine) {
    cw_put(page, "\n\nResources:\n");
    for (size_t i = 1; i < machine->resource_count; i++) {
        const cw_machine_resource *resource = &machine->resources[i];
        if (!resource->count) {
            continue;
        }
        cw_putf(page, "[%zu]", i - 1);
        cw_pad(page, 6);
        cw_putf(page, "- %s:%u", resource->name, resource->count);
        if (resource->members) {
            cw_pad(page, 20);
            for (unsigned member = 0; member < resource->count; member++) {
                cw_put(page, member ? ", " : "");
                cw_put(page, machine->resources[resource->members[member]].name);
            }
        }
        cw_put(page, "\n");
    }
}

static void put_heading(cw_page *page, const info *self) {
    const struct {
        const char *title;
        unsigned width;
        bool shown;
    } columns[] = {
        {"#uOps", WIDTH, true},
        {"Latency", WIDTH, true},
        {"RThroughput", WIDTH, true},
        {"MayLoad", WIDTH, true},
        {"MayStore", WIDTH, true},
        {"HasSideEffects (U)", WIDTH, true},
        {"Bypass Latency", WIDTH, self->full},
        {"Resources (<Name> | <Name>[<ReleaseAtCycle>] | <Name>[<AcquireAtCycle>,<ReleaseAtCycle])",
         RESOURCES_WIDTH, self->full},
        {"LLVM Opcode Name", OPCODE_WIDTH, self->full},
        {"LoadBarrier", WIDTH, self->barriers},
        {"StoreBarrier", WIDTH, self->barriers},
        {"Encoding Size", WIDTH, self->encodings},
    };
    cw_put(page, "\n\nInstruction Info:\n");
    for (int legend = 1; legend >= 0; legend--) {
        for (unsigned i = 0, number = 0, column = 0; i < CW_COUNT(columns); i++) {
            if (!columns[i].shown) {
                continue;
            }
            cw_put(page, "[");
            cw_put_uint(page, ++number);
            if (legend) {
                cw_put(page, "]: ");
                cw_put(page, columns[i].title);
                cw_put(page, "\n");
            } else {
                cw_put(page, "]");
                cw_pad(page, column += columns[i].width);
            }
        }
        cw_put(page, legend ? "\n" : "");
    }
    cw_put(page, self->encodings ? "Encodings:                    " : "");
    cw_put(page, "Instructions:\n");
}

static void put_use(cw_page *page, bool first, const char *name, unsigned start, unsigned end) {
    cw_put(page, first ? "" : ",");
    cw_put(page, name);
    if (start) {
        cw_putf(page, "[%u,%u]", start, end);
    } else if (end > 1) {
        cw_putf(page, "[%u]", end);
    }
}

static void put_uses(cw_page *page, const cw_core *core, const cw_desc *desc, const facts *row) {
    if (!row->table) {
        for (const cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
            put_use(page, use == desc->uses, core->units[use->unit].name, use->start,
                    use->start + use->cycles);
        }
        return;
    }
    bool first = true;
    for (size_t i = 0; i < row->table->use_count; i++) {
        const cw_machine_use *use = &row->table->uses[i];
        if (use->release) {
            put_use(page, first, row->origin->machine->resources[use->resource].name, use->acquire,
                    use->release);
            first = false;
        }
    }
}

static void put_mark(cw_page *page, unsigned column, bool marked, const char *mark) {
    cw_pad(page, column + 1);
    cw_put(page, marked ? mark : " ");
}

static void put_number(cw_page *page, unsigned column, uint64_t number) {
    cw_pad(page, column + 1);
    cw_put_uint(page, number);
}

static void put_encoding(cw_page *page, unsigned column, const info *self, const facts *row) {
    uint8_t bytes[CW_MAX_ENCODING];
    bool assembled = row->origin && cw_input_machine(self->base.core->input);
    size_t size = assembled ? cw_machine_encode(row->origin, bytes) : 0;
    put_number(page, column, size);
    cw_pad(page, column + WIDTH);
    for (size_t i = 0; i < size; i++) {
        cw_putf(page, "%02x ", bytes[i]);
    }
}

/* People note there what a manual says of the instruction, to compare. */
static void put_comment(cw_page *page, const char *source) {
    size_t length = source ? strcspn(source, "\r\n") : 0;
    const char *start = NULL;
    if (length && memmem(source, length, "*/", 2)) {
        start = memmem(source, length, "/*", 2);
    }
    if (length && !start) {
        start = memmem(source, length, "//", 2);
    }
    cw_putf(page, "\t%.*s", start ? (int)(source + length - start) : 0, start ? start : "");
}

static void put_instruction(cw_page *page, const info *self, size_t number) {
    const cw_desc *desc = self->rows.list.at[number].desc;
    facts row = facts_of(self->base.core, desc);
    put_number(page, 0, row.uops);
    put_number(page, WIDTH, row.latency);
    cw_pad(page, 2 * WIDTH);
    cw_put_real(page, row.throughput, 2);
    put_mark(page, 3 * WIDTH, row.loads, "*");
    put_mark(page, 4 * WIDTH, row.stores, "*");
    put_mark(page, 5 * WIDTH, row.side_effects, "U");
    unsigned column = 6 * WIDTH;
    if (self->full) {
        put_number(page, column, row.bypass);
        cw_pad(page, column += WIDTH);
        put_uses(page, self->base.core, desc, &row);
        cw_pad(page, column += RESOURCES_WIDTH);
        cw_put(page, desc->opcode ? desc->opcode : "");
        column += OPCODE_WIDTH;
    }
    if (self->barriers) {
        put_mark(page, column, desc->flags & CW_LOAD_BARRIER, "*");
        put_mark(page, column + WIDTH, desc->flags & CW_STORE_BARRIER, "*");
        column += 2 * WIDTH;
    }
    if (self->encodings) {
        put_encoding(page, column, self, &row);
        column += WIDTH + ENCODING_WIDTH;
    }
    cw_pad(page, column);
    cw_put_row(page, &self->rows, number);
    if (self->full) {
        put_comment(page, row.origin ? row.origin->source : NULL);
    }
    cw_put(page, "\n");
}

static void report(void *state, FILE *out) {
    const info *self = state;
    const cw_core *core = self->base.core;
    cw_page page = {.out = out};
    if (self->full) {
        const cw_machine *machine = core->input ? cw_input_machine(core->input) : NULL;
        if (machine && machine->modelled) {
            put_resource_list(&page, machine);
        } else {
            put_unit_list(&page, core);
        }
    }
    put_heading(&page, self);
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i < chosen.count; i++) {
        put_instruction(&page, self, chosen.at[i]);
    }
}

static json_t *json(void *state) {
    const info *self = state;
    json_t *list = json_array();
    cw_row_list chosen = cw_rows_choose(&self->rows, self->top);
    for (size_t i = 0; i < chosen.count; i++) {
        size_t number = chosen.at[i];
        facts row = facts_of(self->base.core, self->rows.list.at[number].desc);
        json_t *entry = json_pack(
            "{sIsisisosbsbsb}", "Instruction", (json_int_t)number, "NumMicroOpcodes", (int)row.uops,
            "Latency", (int)row.latency, "RThroughput", cw_json_number(row.throughput), "mayLoad",
            row.loads, "mayStore", row.stores, "hasUnmodeledSideEffects", row.side_effects);
        if (!self->base.core->stream.block) {
            json_object_update_new(entry, cw_row_json(&self->rows, number));
        }
        json_array_append_new(list, entry);
    }
    return json_pack("{so}", "InstructionList", list);
}

static const cw_param params[] = {
    CW_BOOL(info, full, .help = "add the bypass latency, the units and the opcode"),
    CW_BOOL(info, barriers, .help = "mark load and store barriers"),
    CW_BOOL(info, encodings, .help = "add the machine code of assembly input"),
    CW_UINT(info, top, .init = 30,
            .help = "for a program or trace, how many of its commonest instructions; 0 is all"),
};
static const cw_port ports[] = {
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "to find the commonest"),
};

CW_TYPE(instruction_info, info, .kind = "view",
        .help = "each instruction's micro-ops, latency and throughput", CW_PARAMS(params),
        CW_PORTS(ports), .place = CW_PLACE_AFTER_INFO - 100, .prepare = prepare, .clear = clear,
        .report = report, .json = json);
