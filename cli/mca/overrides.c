#include "cli/mca/overrides.h"

typedef struct builder {
    cw_arena *arena;
    cw_overrides overrides;
} builder;

static void set(builder *to, const char *key, const char *value) {
    *CW_PUSH(to->arena, to->overrides.sets) = cw_format(to->arena, "%s=%s", key, value);
}

static void set_number(builder *to, const char *key, unsigned value) {
    set(to, key, cw_format(to->arena, "%u", value));
}

/* For the flags whose 0 leaves the core's own figure. No core fills more than the limit. */
static void set_size(builder *to, const char *key, unsigned value) {
    if (value) {
        set_number(to, key, CW_MIN(value, CW_UINT_LIMIT));
    }
}

static void set_if(builder *to, bool wanted, const char *key, const char *value) {
    if (wanted) {
        set(to, key, value);
    }
}

static mca_switch later(mca_switch own, mca_switch general) {
    return general.position > own.position ? general : own;
}

static bool add_view(builder *to, const char *name, mca_switch wanted) {
    if (wanted.on) {
        *CW_PUSH(to->arena, to->overrides.views) = name;
    }
    return wanted.on;
}

static void add_table_views(builder *to, const mca_flags *flags) {
    if (add_view(to, "instruction_info", later(flags->info, flags->all_views))) {
        set_if(to, flags->tables == MCA_FULL_TABLES, "instruction_info.full", "yes");
        set_if(to, flags->barriers.on, "instruction_info.barriers", "yes");
        set_if(to, flags->encodings.on, "instruction_info.encodings", "yes");
    }
    if (add_view(to, "resource_pressure", later(flags->pressure, flags->all_views))) {
        set_if(to, flags->tables, "resource_pressure.spread", "yes");
    }
}

static void add_run_views(builder *to, const mca_flags *flags, const cw_machine *machine) {
    const mca_switch never = {0}, all = flags->all_views, stats = later(flags->all_stats, all);
    bool out_of_order = machine->out_of_order;
    if (add_view(to, "summary", later(flags->summary, all))) {
        set_size(to, "summary.width", flags->dispatch);
    }
    if (add_view(to, "bottleneck", later(flags->bottleneck, out_of_order ? all : never)) &&
        !out_of_order && !flags->core) {
        fprintf(stderr, "warning: bottleneck analysis is not supported for in-order CPU '%s'.\n",
                machine->cpu);
        set(to, "bottleneck.detailed", "no");
    }
    add_view(to, "dispatch_stats", later(flags->dispatch_stats, stats));
    add_view(to, "scheduler_stats", later(flags->scheduler_stats, stats));
    add_view(to, "retire_stats", later(flags->retire_stats, out_of_order ? stats : never));
    add_view(to, "register_stats", later(flags->register_stats, stats));
    if (add_view(to, "timeline", later(flags->timeline, all))) {
        set_number(to, "timeline.max_cycles", flags->timeline_cycles);
        set_size(to, "timeline.max_iterations", flags->timeline_iterations);
    }
}

static void set_pipeline(builder *to, const mca_flags *flags, const cw_machine *machine) {
    set_if(to, flags->noalias.position, "lsu.noalias", flags->noalias.on ? "yes" : "no");
    if (!machine->out_of_order) {
        return;
    }
    set_size(to, "dispatch.width", CW_MIN(flags->dispatch, UINT16_MAX));
    set_size(to, "all_registers.size", flags->registers);
    set_size(to, "lsu.loads", flags->load_queue);
    set_size(to, "lsu.stores", flags->store_queue);
    if (flags->micro_op_queue) {
        to->overrides.text = "[micro_op_queue]\n"
                             "[wires]\n"
                             "source.out = micro_op_queue.in\n"
                             "micro_op_queue.room = source.room\n"
                             "micro_op_queue.out = dispatch.in\n"
                             "dispatch.room = micro_op_queue.downstream\n";
        set_number(to, "micro_op_queue.size", flags->micro_op_queue);
        set_number(to, "dispatch.queue", flags->micro_op_queue);
        set_number(to, "dispatch.refill", 1);
        set_size(to, "micro_op_queue.width", flags->decoder_throughput);
    }
}

static void set_assembly(builder *to, const mca_flags *flags) {
    if (flags->call_latency != 100) {
        set_number(to, "assembly.call_latency", flags->call_latency);
    }
    set(to, "assembly.memory_dependencies", "no"); /* -noalias decides */
    set(to, "assembly.x87_stack", "no");
    set_if(to, flags->skip, "assembly.skip_unsupported", mca_skip_choices[flags->skip]);
    set_if(to, flags->variant && flags->variant[0] != '-', "assembly.syntax", flags->variant);
    set_if(to, flags->syntax, "assembly.intel_syntax", "yes");
    set_if(to, flags->hex.on, "assembly.hex_immediates", "yes");
    set_if(to, flags->no_instruments.on, "assembly.instruments", "no");
    set_if(to, flags->no_extras.on, "assembly.target_extras", "no");
}

cw_overrides mca_overrides(cw_arena *arena, const mca_flags *flags, const cw_machine *machine,
                           const char *mattr) {
    builder to = {arena, {.triple = machine->triple, .mattr = mattr}};
    add_table_views(&to, flags);
    if (!flags->tables) {
        add_run_views(&to, flags, machine);
    }
    set_pipeline(&to, flags, machine);
    set_assembly(&to, flags);
    for (size_t i = 0; i < flags->views.count; i++) {
        cw_words names = cw_split(arena, flags->views.at[i], ",");
        for (size_t name = 0; name < names.count; name++) {
            *CW_PUSH(arena, to.overrides.views) = names.at[name];
        }
    }
    for (size_t i = 0; i < flags->sets.count; i++) {
        *CW_PUSH(arena, to.overrides.sets) = flags->sets.at[i];
    }
    return to.overrides;
}
