#include "cli/common/groups.h"
#include "cli/common/simulate.h"
#include "cli/study/process.h"
#include "cli/study/study.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

study_window *study_add_window(study *self, const cw_request *request) {
    const char *name = request->program ? request->program[0] : request->path ? request->path : "";
    study_window *window = CW_PUSH(self->cli->arena, self->windows);
    *window = (study_window){.request = *request, .name = name, .workload = name, .weight = 1};
    return window;
}

static void add_count(cw_arena *arena, cw_words *command, const char *option, uint64_t value) {
    if (value) {
        process_add(arena, command, cw_format(arena, "--%s=%" PRIu64, option, value), NULL);
    }
}

static void add_text(cw_arena *arena, cw_words *command, const char *option, const char *value) {
    if (value) {
        process_add(arena, command, cw_format(arena, "--%s=%s", option, value), NULL);
    }
}

/* The [program] section holds for the one recording, so every point must have the same. */
static bool add_program_keys(const study *self, cw_words *command) {
    cli_context *cli = self->cli;
    for (size_t i = 0; i < self->points.count; i++) {
        for (size_t j = 0; j < self->points.at[i].sets.count; j++) {
            if (strncasecmp(self->points.at[i].sets.at[j], "program.", strlen("program.")) == 0) {
                return cli_misuse(cli,
                                  "the program is recorded once, so %s cannot vary; record "
                                  "each variant with `corewire record`",
                                  self->points.at[i].sets.at[j]);
            }
        }
    }
    cw_design *design = study_load(self, 0, &cli->error);
    for (size_t i = 0; design && i < design->parts.count; i++) {
        const cw_part *part = &design->parts.at[i];
        for (size_t j = 0; strcmp(part->name, "program") == 0 && j < part->type->param_count; j++) {
            const cw_param *param = &part->type->params[j];
            if (cw_section_key(part->section, param->name)) {
                add_text(cli->arena, command, "set",
                         cw_format(cli->arena, "program.%s=%s", param->name,
                                   cw_param_show(param, part->state, cli->arena)));
            }
        }
    }
    bool good = design;
    cw_design_free(design);
    return good;
}

/* The stretch of the program that holds all its windows. */
static cw_request program_span(const study *self) {
    cw_request span = {.skip = UINT64_MAX};
    uint64_t end = 0;
    for (size_t i = 0; i < self->windows.count; i++) {
        const cw_request *request = &self->windows.at[i].request;
        if (request->program) {
            span.skip = CW_MIN(span.skip, request->skip);
            end = CW_MAX(end, request->max ? request->skip + request->warmup + request->max
                                           : UINT64_MAX);
        }
    }
    span.max = end - span.skip > CLI_MOST_INSTRUCTIONS ? 0 : end - span.skip;
    return span;
}

static bool record(const study *self, const cw_request *request, const char *path) {
    cli_context *cli = self->cli;
    cw_words command = {0};
    process_add(cli->arena, &command, process_self(cli->arena), "record", "-o", path, NULL);
    if (!add_program_keys(self, &command)) {
        return false;
    }
    cw_request span = program_span(self);
    add_count(cli->arena, &command, "iterations", request->iterations);
    add_count(cli->arena, &command, "skip", span.skip);
    add_count(cli->arena, &command, "max", span.max);
    add_text(cli->arena, &command, "function", request->function);
    add_text(cli->arena, &command, "qemu", request->qemu);
    add_text(cli->arena, &command, "qemu-cpu", request->qemu_cpu);
    process_add(cli->arena, &command, "--", NULL);
    for (char *const *word = request->program; *word; word++) {
        process_add(cli->arena, &command, *word, NULL);
    }
    return process_run(cli, command, NULL);
}

static bool copy(cli_context *cli, const char *source, const char *path) {
    FILE *from = strcmp(source, "-") == 0 ? stdin : fopen(source, "rbe");
    cw_output output = {0};
    bool good = from && cw_output_open(&output, path, &cli->error);
    char block[65536];
    for (size_t got; good && (got = fread(block, 1, sizeof block, from));) {
        if (fwrite(block, 1, got, output.file) != got) {
            break;
        }
    }
    if (!from || ferror(from)) {
        good = cw_fail(&cli->error, (cw_where){source, 0}, "cannot read it: %s", strerror(errno));
    }
    good = good && cw_output_commit(&output, &cli->error);
    cw_output_discard(&output);
    if (from && from != stdin) {
        fclose(from);
    }
    return good;
}

static bool save(const study *self, const cw_request *request, const char *path) {
    return request->program ? record(self, request, path) : copy(self->cli, request->path, path);
}

/* Saves the input in a file that has no name, and so is gone when the process ends. */
static const char *save_for_now(const study *self, const cw_request *request) {
    cli_context *cli = self->cli;
    FILE *file = process_temporary(cli->arena);
    if (!file) {
        cw_fail(&cli->error, (cw_where){PROCESS_TEMPORARY, 0}, "cannot write it: %s",
                strerror(errno));
        return NULL;
    }
    const char *path = cw_format(cli->arena, "/dev/fd/%d", fileno(file));
    if (save(self, request, path)) {
        return path;
    }
    struct statvfs disk;
    if (cli->error.text[0] && fstatvfs(fileno(file), &disk) == 0 && !disk.f_bavail) {
        cw_fail_more(&cli->error, "; set TMPDIR to a folder with room for a copy of the input");
    }
    fclose(file);
    return NULL;
}

bool study_names_stream(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 ||
           fnmatch("/@(dev/std*|dev/fd/*|proc/self/fd/*)", path, FNM_EXTMATCH) == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool is_fleeting(const cw_request *request) {
    return request->path ? study_names_stream(request->path) : request->program != NULL;
}

bool study_keep_inputs(study *self) {
    cli_context *cli = self->cli;
    cw_map kept = {0};
    uint64_t skipped = program_span(self).skip;
    for (size_t i = 0; i < self->windows.count; i++) {
        cw_request *request = &self->windows.at[i].request;
        if (!is_fleeting(request)) {
            continue;
        }
        const char *source = request->path ? request->path : "";
        const char **path = (const char **)cw_map_put(cli->arena, &kept, source, strlen(source));
        if (!*path && self->folder) {
            *path = cw_format(cli->arena, "%s/input-%zu", self->folder, i);
            if (!self->task && !save(self, request, *path)) {
                return false;
            }
        } else if (!*path) {
            *path = save_for_now(self, request);
        }
        if (!*path) {
            return false;
        }
        const char *name = request->program           ? request->program[0]
                           : strcmp(source, "-") == 0 ? "<stdin>"
                                                      : source;
        if (request->program) { /* the recording holds only what was asked for */
            *request = (cw_request){
                .skip = request->skip - skipped, .warmup = request->warmup, .max = request->max};
        }
        request->path = *path;
        request->name = name;
    }
    return true;
}

/* Only a model could tell for a plug-in's reader, and models are for the workers to make. */
static bool options_suit(cli_context *cli, const cw_input *input) {
    const char *reader = ((const cw_component *)input->reader.state)->type->name;
    bool block = strcmp(reader, "assembly") == 0 || strcmp(reader, "listing") == 0;
    bool known = block || strcmp(reader, "trace") == 0 || strcmp(reader, "recording") == 0;
    return !known || cli_options_suit(cli, &input->request, block);
}

/* 0 on an error. */
static size_t count_regions(cli_context *cli, const cw_design *design, const study_window *window,
                            bool *suited) {
    if (!window->request.path) {
        *suited = true;
        return !cli_needs_input(design) || cli_choose_input(cli, &(cw_request){0}, SIZE_MAX, true);
    }
    cw_error error;
    cw_input *input = cw_input_open(design, NULL, &window->request, &error);
    if (!input) {
        cw_fail(&cli->error, window->where, "%s", error.text);
        cli->error.status = window->where.file ? 1 : error.status;
        return 0;
    }
    size_t regions = CW_MAX(input->regions, 1);
    *suited = *suited || options_suit(cli, input);
    cw_input_close(input);
    return regions;
}

bool study_find_regions(study *self) {
    cli_context *cli = self->cli;
    cw_error ignored;
    cw_design *design = study_load(self, 0, &ignored);
    if (!design) {
        return true; /* study_check says what is wrong */
    }
    const study_window *given = self->windows.at;
    size_t count = self->windows.count;
    size_t regions = 1;
    bool suited = false; /* with inputs of several sorts, the options need only suit one */
    memset(&self->windows, 0, sizeof self->windows);
    for (size_t i = 0; regions && i < count; i++) {
        regions = count_regions(cli, design, &given[i], &suited);
        for (size_t region = 0; region < regions; region++) {
            study_window *window = CW_PUSH(cli->arena, self->windows);
            *window = given[i];
            window->region = region;
            if (regions > 1) {
                window->name = cw_format(cli->arena, "%s#%zu", window->name, region);
                window->workload = cw_format(cli->arena, "%s#%zu", window->workload, region);
            }
        }
    }
    cw_design_free(design);
    return regions > 0 && suited;
}
