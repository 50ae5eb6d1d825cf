/* Opening an input with the reader that claims it. */
#include <corewire/design.h>

#include <errno.h>
#include <string.h>

static bool read_head(cw_input *input, cw_error *error) {
    const char *path = input->request.path;
    bool piped = strcmp(path, "-") == 0;
    input->name = input->request.name ? input->request.name : piped ? "<stdin>" : path;
    input->file = piped ? stdin : fopen(path, "rbe");
    if (input->file) {
        input->head_size = fread(input->head, 1, sizeof input->head, input->file);
    }
    return (input->file && !ferror(input->file)) ||
           cw_fail(error, (cw_where){input->name, 0}, "cannot read it: %s", strerror(errno));
}

static bool choose_reader(cw_input *input, cw_error *error) {
    const cw_design *design = input->design;
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(design->registry, &count);
    const cw_type *best = NULL;
    int surest = 0;
    for (size_t i = 0; i < count; i++) {
        if (types[i]->kind && strcmp(types[i]->kind, "input") == 0) {
            int sure = ((const cw_input_hooks *)types[i]->hooks)->claims(input);
            best = sure > surest ? types[i] : best;
            surest = CW_MAX(sure, surest);
        }
    }
    cw_where where = {input->name, 0};
    if (!best) {
        return cw_fail(error, where, "it is not assembly, a listing or a trace of a known format");
    }
    return cw_design_make_policy(design, (size_t)(input->core - design->cores.at), "input",
                                 best->name, where, input->arena, &input->reader, error);
}

/* The command's input is for the first core with timing of its own and no file of its own. */
static const cw_core_config *first_core(const cw_design *design) {
    for (size_t i = 0; i < design->cores.count; i++) {
        const cw_core_config *core = &design->cores.at[i];
        size_t units = 0;
        cw_timing_units(core->tables, &units);
        if (units && !core->input) {
            return core;
        }
    }
    return design->cores.at;
}

cw_input *cw_input_open(const cw_design *design, const cw_core_config *core,
                        const cw_request *request, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    cw_input *input = CW_NEW(arena, cw_input, 1);
    input->request = *request;
    input->design = design;
    input->core = core ? core : first_core(design);
    input->arena = arena;
    input->regions = 1;
    input->name = request->program ? request->program[0] : NULL;
    if ((request->program || read_head(input, error)) && choose_reader(input, error) &&
        ((const cw_input_hooks *)input->reader.hooks)->open(input->reader.state, input, error)) {
        return input;
    }
    cw_input_close(input);
    return NULL;
}

void cw_input_close(cw_input *input) {
    if (!input) {
        return;
    }
    cw_component *reader = input->reader.state;
    if (reader && reader->type->destroy) {
        reader->type->destroy(reader);
    }
    if (input->file && input->file != stdin) {
        fclose(input->file);
    }
    cw_arena_free(input->arena);
}

bool cw_input_text(cw_input *input, cw_text *text, cw_error *error) {
    return cw_text_drain(text, input->arena, input->file, input->name, input->head,
                         input->head_size, error);
}

const char *cw_input_symbol(const cw_input *input, uint64_t pc, uint64_t *offset) {
    const cw_input_hooks *hooks = input->reader.hooks;
    return hooks->symbol ? hooks->symbol(input->reader.state, pc, offset) : NULL;
}
