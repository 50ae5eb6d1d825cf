/* Drives a model from a program of its own: the cycles of one input for each size of reorder
 * buffer.
 *
 *     cc embed.c $(pkg-config --cflags --libs corewire) -o embed
 *     ./embed jaguar kernels/dot.s
 */
#include <corewire/builtins.h>
#include <corewire/corewire.h>

#include <inttypes.h>

static bool simulate(cw_registry *registry, const char *core, const char *path, unsigned size,
                     cw_error *error) {
    char text[64];
    snprintf(text, sizeof text, "[rob]\nsize = %u\n", size);
    cw_overrides overrides = {.text = text};
    cw_request request = {.path = path, .iterations = 300};

    cw_design *design = cw_design_load(registry, core, &overrides, error);
    cw_input *input = design ? cw_input_open(design, NULL, &request, error) : NULL;
    cw_model *model = input ? cw_model_new(design, input, 0, NULL, error) : NULL;
    bool finished = model && cw_model_run(model);
    if (finished) {
        printf("%u entries: %" PRIu64 " cycles\n", size, cw_model_cycles(model));
    }
    cw_model_free(model);
    cw_input_close(input);
    cw_design_free(design);
    return finished;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: embed CORE INPUT\n", stderr);
        return 2;
    }
    cw_registry *registry = cw_registry_new(cw_builtin_types, NULL);
    cw_error error = {0};
    bool good = true;
    for (unsigned size = 1; good && size <= 64; size *= 4) {
        good = simulate(registry, argv[1], argv[2], size, &error);
    }
    if (!good) {
        fprintf(stderr, "%s\n", error.text);
    }
    cw_registry_free(registry);
    return good ? 0 : error.status;
}
