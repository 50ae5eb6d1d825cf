/* Writes one of LLVM's CPUs as a core file. */
#include "target.h"

#include <corewire/kinds.h>

#include <string.h>

/* A member appears in LLVM's list once for each of its instances. */
static void write_group(const cw_machine *machine, const cw_machine_resource *group, FILE *out) {
    for (unsigned i = 0; i < group->count; i++) {
        bool seen = false;
        for (unsigned k = 0; k < i; k++) {
            seen |= group->members[k] == group->members[i];
        }
        if (!seen) {
            fprintf(out, "%s%s", i ? ", " : "", machine->resources[group->members[i]].name);
        }
    }
}

static void write_units(const cw_machine *machine, FILE *out) {
    fputs("\n; A number of instances, or the members of a group. LLVM's timing uses these names.\n"
          "[units]\n",
          out);
    for (size_t i = 1; i < machine->resource_count; i++) {
        const cw_machine_resource *resource = &machine->resources[i];
        fprintf(out, "%s = ", resource->name);
        if (resource->members) {
            write_group(machine, resource, out);
        } else {
            fprintf(out, "%u", resource->count);
        }
        fputc('\n', out);
    }
}

static int queue_size(const cw_machine *machine, unsigned resource) {
    return resource ? CW_MAX(machine->resources[resource].buffer_size, 0) : 0;
}

static void write_out_of_order(const cw_machine *machine, FILE *out) {
    fprintf(out,
            "\n[dispatch]\nwidth = %u\n"
            "\n[rob]\nsize = %u\nretire_width = %u ; 0 is unlimited\n"
            "\n[lsu]\nloads = %d ; queue entries; 0 is unlimited\nstores = %d\n",
            machine->issue_width,
            machine->reorder_buffer ? machine->reorder_buffer : machine->micro_op_buffer,
            machine->retire_width, queue_size(machine, machine->load_queue),
            queue_size(machine, machine->store_queue));
}

static void write_schedulers(const cw_machine *machine, FILE *out) {
    const char *heading =
        "; An instruction waits in every scheduler whose units cover one of its uses.\n";
    bool locks = false;
    for (size_t i = 1; i < machine->resource_count; i++) {
        const cw_machine_resource *resource = &machine->resources[i];
        locks |= resource->buffer_size == 0;
        if (resource->buffer_size > 0) {
            fprintf(out, "\n%s[%s]\ntype = scheduler\nsize = %d\nunits = %s\n", heading,
                    resource->name, resource->buffer_size, resource->name);
            heading = "";
        }
    }
    if (!locks) {
        return;
    }
    const char *before = "\n; While one of these is busy, no other user of it dispatches.\n"
                         "[dispatch_lock]\nunits = ";
    for (size_t i = 1; i < machine->resource_count; i++) {
        if (machine->resources[i].buffer_size == 0) {
            fprintf(out, "%s%s", before, machine->resources[i].name);
            before = ", ";
        }
    }
    fputc('\n', out);
}

static void write_register_file(const cw_machine_file *file, FILE *out) {
    fprintf(out, "\n[%s]\ntype = register_file\nsize = %u\nregisters =", file->name, file->size);
    for (size_t i = 0; i < file->cost_count; i++) {
        fprintf(out, "%s %s", i ? "," : "", file->costs[i].register_class);
        if (file->costs[i].cost != 1) {
            fprintf(out, "*%u", file->costs[i].cost);
        }
    }
    bool moves = false;
    for (size_t i = 0; i < file->cost_count; i++) {
        if (file->costs[i].movable) {
            fprintf(out, "%s%s", moves ? ", " : "\nmoves = ", file->costs[i].register_class);
            moves = true;
        }
    }
    if (moves) {
        fprintf(out, "\nmoves_per_cycle = %u ; eliminated at rename; 0 is unlimited%s",
                file->moves_per_cycle, file->zero_moves_only ? "\nzero_moves_only = yes" : "");
    }
    fputc('\n', out);
}

/* The class of the first example of the kind that the CPU's model has. */
static const timing_class *example_class(llvm_target *target, const char *kind, const char **name) {
    cw_words examples = rules_words(target->rules, "examples", kind);
    for (size_t i = 0; i < examples.count; i++) {
        unsigned opcode = target->api->find_opcode(target->llvm, examples.at[i]);
        const timing_class *timing =
            opcode ? llvm_class(target, target->api->example(target->llvm, opcode), opcode) : NULL;
        if (timing && timing->raw.table.latency >= 0) {
            *name = examples.at[i];
            return timing;
        }
    }
    return NULL;
}

static void write_kind(llvm_target *target, const char *kind, FILE *out) {
    const char *name = NULL;
    const timing_class *timing = example_class(target, kind, &name);
    timing = timing ? timing : example_class(target, "int_alu", &name);
    if (!timing) {
        return;
    }
    const cw_machine_class *table = &timing->raw.table;
    fprintf(out, "[kind %s] ; as %s\nlatency = %d\n", kind, name, table->latency);
    if (table->uops != 1) {
        fprintf(out, "uops = %u\n", table->uops);
    }
    fputs(timing->use_count ? "uses =" : "uses = none", out);
    for (size_t i = 0; i < timing->use_count; i++) {
        const net_use *use = &timing->uses[i];
        fprintf(out, "%s %s", i ? "," : "", target->machine.resources[use->resource].name);
        if (use->cycles != 1) {
            fprintf(out, "*%u", use->cycles);
        }
    }
    fputc('\n', out);
}

static void write_head(const cw_machine *machine, const char *mattr, FILE *out) {
    fprintf(out,
            "; %s, from the scheduling model of LLVM %s. Edit it and run it as it is; an\n"
            "; [op PATTERN] section with `latency`, `uops` or `uses` overrides LLVM's timing.\n"
            "\n[core]\ninclude = parts/%s.ini\ntiming = llvm:%s\ntriple = %s\n",
            machine->cpu, machine->llvm_version,
            machine->out_of_order ? "out-of-order" : "in-order", machine->cpu, machine->triple);
    if (mattr && *mattr) {
        fprintf(out, "mattr = %s\n", mattr);
    }
    for (size_t i = 0; i < machine->file_count; i++) {
        fprintf(out, "%s%s%s", i ? ", " : "register_files = ", machine->files[i].name,
                i + 1 == machine->file_count ? "\n" : "");
    }
}

static void write_core(llvm_target *target, const char *mattr, FILE *out) {
    const cw_machine *machine = &target->machine;
    write_head(machine, mattr, out);
    if (machine->out_of_order) {
        write_out_of_order(machine, out);
    } else {
        fprintf(out, "\n[issue]\nwidth = %u\n", machine->issue_width);
    }
    if (is_x86(target)) {
        fputs("\n[x86_fences]\n", out);
    }
    write_units(machine, out);
    if (machine->out_of_order) {
        write_schedulers(machine, out);
    }
    for (size_t i = 0; i < machine->file_count; i++) {
        write_register_file(&machine->files[i], out);
    }
    fputs("\n; For listings and traces, and for what LLVM does not time in a program.\n", out);
    for (size_t i = 0; i < CW_KIND_COUNT; i++) {
        write_kind(target, cw_kinds[i], out);
    }
}

static bool import(const cw_registry *registry, const char *name, const char *triple,
                   const char *mattr, cw_where where, FILE *out, cw_error *error) {
    if (mattr && strpbrk(mattr, "\r\n")) {
        return cw_fail(error, where, "the features span lines; write them as +NAME,-NAME");
    }
    cw_arena *arena = cw_arena_new();
    llvm_target target = {0};
    llvm_choice choice = {.triple = triple, .cpu = name, .where = where};
    bool found = llvm_open(&target, registry, choice, arena, error) &&
                 llvm_require_model(&target, where, error);
    if (found) {
        write_core(&target, mattr, out);
    }
    llvm_close(&target);
    cw_arena_free(arena);
    return found;
}

static const cw_importer_hooks hooks = {.import = import};

CW_TYPE(llvm, cw_component, .kind = "importer", .policy = true, .hooks = &hooks,
        .help = "turns llvm:CPU into a core with that CPU's scheduling model");
