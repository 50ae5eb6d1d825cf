/* The totals of a run and, for a block, the throughput that its units and the width allow. */
#include <corewire/json.h>
#include <corewire/view.h>

typedef struct summary {
    cw_component base;
    unsigned width;
    uint64_t uops, warm_instructions;
} summary;

typedef struct totals {
    uint64_t iterations, instructions, cycles, uops, width;
} totals;

static void on_retired(void *state, cw_msg msg) {
    summary *self = state;
    CW_EACH_INSTR (instr, msg) {
        self->uops += instr->desc->uops;
    }
}

/* A loop's micro-ops follow from how many instructions retired. */
static void prepare(void *state) {
    summary *self = state;
    if (self->base.core->stream.loop) {
        cw_mute(&self->base, "retired");
    }
}

/* A lone core's run includes what retired beyond the warm-up in that one's last cycle. */
static void clear(void *state) {
    summary *self = state;
    const cw_core *core = self->base.core;
    bool alone = cw_model_design(self->base.model)->cores.count == 1;
    self->warm_instructions = core->retired - (alone ? cw_model_instructions(self->base.model) : 0);
    self->uops = 0;
    for (uint64_t seq = self->warm_instructions; core->ring && seq < core->retired; seq++) {
        const cw_desc *desc = cw_instr_at(core, seq)->desc;
        self->uops += desc ? desc->uops : 0;
    }
}

static uint64_t loop_uops(const cw_stream *stream, uint64_t instructions) {
    uint64_t uops = 0, passes = instructions / stream->length, rest = instructions % stream->length;
    for (size_t i = 0; i < stream->length; i++) {
        uops += stream->loop[i].desc->uops * (passes + (i < rest));
    }
    return uops;
}

static totals totals_of(const summary *self) {
    const cw_core *core = self->base.core;
    const cw_stream *stream = &core->stream;
    totals run = {.instructions = core->retired - self->warm_instructions,
                  .cycles = cw_model_cycles(self->base.model),
                  .uops = self->uops,
                  .width = self->width ? self->width : cw_core_width(core)};
    run.iterations = cw_core_iterations(core, run.instructions);
    if (stream->loop && stream->length) {
        uint64_t skipped = core->input->request.skip;
        run.uops = loop_uops(stream, skipped + core->retired) -
                   loop_uops(stream, skipped + self->warm_instructions);
    }
    return run;
}

static double block_throughput(const cw_core *core, uint64_t width) {
    uint64_t uops = 0, cycles[CW_MAX_UNITS] = {0};
    for (size_t i = 0; i < core->stream.length; i++) {
        const cw_desc *desc = core->stream.block[i];
        uops += desc->uops;
        for (unsigned use = 0; use < desc->use_count; use++) {
            cycles[desc->uses[use].unit] += desc->uses[use].cycles;
        }
    }
    double bound = cw_ratio(uops, width);
    for (size_t unit = 0; unit < core->unit_count; unit++) {
        if (cycles[unit]) {
            bound =
                CW_MAX(bound, cw_ratio(cycles[unit], cw_count_bits(core->units[unit].instances)));
        }
    }
    return bound;
}

static bool is_loop(const cw_stream *stream) { return stream->block && stream->loop; }

static void report(void *state, FILE *out) {
    const summary *self = state;
    const cw_core *core = self->base.core;
    totals run = totals_of(self);
    cw_page page = {.out = out};
    if (*core->config->name) {
        cw_putf(&page, "\nCore:              %s\n", core->config->name);
    }
    if (core->stream.block) {
        cw_put_count(&page, "Iterations:        ", run.iterations);
        cw_put(&page, "\n");
    }
    cw_put_count(&page, "Instructions:      ", run.instructions);
    cw_put_count(&page, "\nTotal Cycles:      ", run.cycles);
    cw_put_count(&page, "\nTotal uOps:        ", run.uops);
    cw_put_count(&page, "\n\nDispatch Width:    ", run.width);
    cw_put(&page, "\nuOps Per Cycle:    ");
    cw_put_real(&page, cw_ratio(run.uops, run.cycles), 2);
    cw_put(&page, "\nIPC:               ");
    cw_put_real(&page, cw_ratio(run.instructions, run.cycles), 2);
    if (is_loop(&core->stream)) {
        cw_put(&page, "\nBlock RThroughput: ");
        cw_put_real(&page, block_throughput(core, run.width), 1);
    }
    cw_put(&page, "\n");
}

static json_t *json(void *state) {
    const summary *self = state;
    const cw_core *core = self->base.core;
    totals run = totals_of(self);
    json_t *result = json_pack("{sIsIsIsIsoso}", "Instructions", (json_int_t)run.instructions,
                               "TotalCycles", (json_int_t)run.cycles, "TotaluOps",
                               (json_int_t)run.uops, "DispatchWidth", (json_int_t)run.width,
                               "uOpsPerCycle", cw_json_number(cw_ratio(run.uops, run.cycles)),
                               "IPC", cw_json_number(cw_ratio(run.instructions, run.cycles)));
    if (core->stream.block) {
        json_object_set_new(result, "Iterations", json_integer((json_int_t)run.iterations));
    }
    if (is_loop(&core->stream)) {
        json_object_set_new(result, "BlockRThroughput",
                            cw_json_number(block_throughput(core, run.width)));
    }
    return result;
}

static const cw_param params[] = {
    CW_UINT(summary, width, .help = "the dispatch width to report; 0 is the core's"),
};
static const cw_port ports[] = {
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "for their micro-ops"),
};

CW_TYPE(summary, summary, .kind = "view", .help = "cycles, IPC and a block's throughput bound",
        CW_PARAMS(params), CW_PORTS(ports), .place = CW_PLACE_START + 100, .prepare = prepare,
        .clear = clear, .report = report, .json = json);
