/* The inputs for real programs: one that runs under QEMU, and one that was recorded. */
#include "live.h"
#include "playback.h"
#include "stored.h"

typedef struct program {
    cw_component base;
    launch_settings settings;
    cw_input *input;
    const cw_formats *formats;
    const guest *guest;
    cw_decoder *decoder;
    symbol_table symbols;
    playback_tally tally;

    launch launch;
    emulator *emulator;
    const volatile sig_atomic_t *cancelled;
    bool ended;

    stored_header
        first_pass; /* of a recording; `open` begins it, which is all that a pipe allows */
} program;

static bool open_formats(program *self, cw_input *input, cw_error *error) {
    self->input = input;
    self->symbols.arena = input->arena;
    self->formats = cw_formats_load(input->design->registry, error);
    return self->formats;
}

static bool open_decoder(program *self, const guest *of, cw_error *error) {
    cw_input *input = self->input;
    self->guest = of;
    self->decoder = cw_decoder_open(input->design->registry, input->core, of->isa, error);
    input->isa = self->decoder ? cw_decoder_isa(self->decoder) : NULL;
    input->origin_kind = CW_MACHINE_ORIGIN;
    return self->decoder;
}

/* Narrows `part` by the request. Its --skip and --max count within its --function. */
static selection narrow(program *self, selection part, cw_arena *arena) {
    const cw_request *request = &self->input->request;
    if (request->function) {
        part.source = function_filter(selection_source(part, arena), request->function, self->guest,
                                      &self->symbols, arena);
        part = (selection){part.source, 0, UINT64_MAX};
    }
    uint64_t skip = CW_MIN(request->skip, part.limit);
    part.skip += skip;
    part.limit -= skip;
    part.limit = request->max ? CW_MIN(part.limit, request->warmup + request->max) : part.limit;
    return part;
}

static void play(program *self, selection part, cw_core *core, cw_stream *stream) {
    part = narrow(self, part, core->arena);
    playback_start(part, self->guest, self->decoder, core, stream, &self->tally);
    stream->skipped = self->input->request.skip;
    stream->total = part.limit < UINT64_MAX / 2 ? part.limit : 0;
}

static const char *find_symbol(void *state, uint64_t pc, uint64_t *offset) {
    const symbol *found = symbol_at(&((program *)state)->symbols, pc);
    *offset = found ? pc - found->base : 0;
    return found ? found->name : NULL;
}

static bool finish(void *state, cw_error *error) {
    program *self = state;
    playback_warn(&self->tally, self->input->name, stderr);
    self->tally = (playback_tally){0};
    emulator_stop(self->emulator);
    return !self->ended || emulator_succeeded(self->emulator, error);
}

static void destroy(void *state) {
    program *self = state;
    emulator_stop(self->emulator);
    cw_decoder_close(self->decoder);
}

/* ---- Under QEMU ---- */

static int claims_program(const cw_input *input) { return input->request.program ? 100 : 0; }

static bool open_program(void *state, cw_input *input, cw_error *error) {
    program *self = state;
    input->once = true; /* it reads its standard input, and writes its files, only once */
    return open_formats(self, input, error) &&
           launch_prepare(&self->launch, input, &self->settings, self->formats, error) &&
           open_decoder(self, self->launch.guest, error);
}

static bool run_program(program *self, selection *whole, cw_error *error) {
    self->emulator = emulator_start(&self->launch, self->cancelled, self->input->arena, error);
    *whole = (selection){
        live_source(self->emulator, &self->launch, self->formats, &self->symbols, &self->ended), 0,
        UINT64_MAX};
    return self->emulator;
}

static bool start_program(void *state, cw_core *core, size_t region, cw_stream *stream,
                          cw_error *error) {
    (void)region;
    selection whole;
    if (!run_program(state, &whole, error)) {
        return false;
    }
    play(state, whole, core, stream);
    return true;
}

static const cw_param params[] = {
    CW_PARAM("sysroot", PATH, program, settings.sysroot,
             .help = "the folder with the dynamic linker and libraries of another instruction set"),
    CW_PARAM("environment", WORDS, program, settings.environment,
             .help = "variables beyond a fixed PATH: NAME=VALUE, or NAME to pass on yours"),
    CW_PARAM("seed", UINT, program, settings.seed, .init = 1,
             .help = "for the random bytes that it asks the system for; 0 gives it real ones"),
};
static const cw_input_hooks program_hooks = {claims_program, open_program, start_program,
                                             find_symbol, finish};

CW_INPUT_TYPE(program, program, &program_hooks, CW_PARAMS(params), .destroy = destroy,
              .help = "a Linux program, run under qemu-user");

/* ---- Recorded ---- */

static int claims_recording(const cw_input *input) {
    size_t size = CW_MIN(input->head_size, MAGIC_SIZE);
    return size >= 4 && memcmp(input->head, STORED_MAGIC, size) == 0 ? 100 : 0;
}

static bool open_recording(void *state, cw_input *input, cw_error *error) {
    program *self = state;
    if (!open_formats(self, input, error) || !stored_read(&self->first_pass, &self->symbols, input,
                                                          self->formats, input->arena, error)) {
        return false;
    }
    input->once = self->formats->cursor(input).origin < 0;
    input->request.warmup = input->request.warmup ? input->request.warmup : self->first_pass.warmup;
    return open_decoder(self, self->first_pass.guest, error);
}

static bool start_recording(void *state, cw_core *core, size_t region, cw_stream *stream,
                            cw_error *error) {
    (void)region;
    program *self = state;
    stored_header pass = self->first_pass;
    self->first_pass.guest = NULL;
    if (!pass.guest &&
        !stored_read(&pass, &self->symbols, self->input, self->formats, core->arena, error)) {
        return false;
    }
    play(self, pass.part, core, stream);
    return true;
}

static const cw_input_hooks recording_hooks = {claims_recording, open_recording, start_recording,
                                               find_symbol, finish};

CW_INPUT_TYPE(recording, program, &recording_hooks, .destroy = destroy,
              .help = "a program's run, as `corewire record` wrote it");

static bool record(program *self, const char *path, cw_recording *progress, cw_error *error) {
    cw_input *input = self->input;
    cw_output output;
    if (!cw_output_open(&output, path, error)) {
        return false;
    }
    stored_header what = {self->guest, input->request.warmup};
    self->cancelled = &progress->cancelled;
    error->status = 0;
    bool good = run_program(self, &what.part, error);
    what.part = narrow(self, what.part, input->arena);
    good = good &&
           stored_write(what, &self->symbols, input, self->formats, output.file, progress, error);
    if (progress->cancelled) {
        good = cw_fail(error, (cw_where){path, 0}, "interrupted, so it was not written");
    }
    progress->written = good && cw_output_commit(&output, error);
    cw_output_discard(&output);
    return progress->written && finish(self, error);
}

bool cw_record_program(const cw_design *design, const cw_request *request, const char *path,
                       cw_recording *progress, cw_error *error) {
    if (!request->program) {
        return cw_fail(error, (cw_where){request->path, 0}, "only a program can be recorded");
    }
    cw_input *input = cw_input_open(design, NULL, request, error);
    cw_recording unwatched = {0};
    bool good = input && record(input->reader.state, path, progress ? progress : &unwatched, error);
    cw_input_close(input);
    return good;
}
