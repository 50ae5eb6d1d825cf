/* What must be settled before a run whose report is wanted. */
#include "cli/common/groups.h"
#include "cli/report/report.h"

#include <corewire/report.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *file, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

bool report_check_output(cli_context *cli, const char *path, const char *const *sources,
                         size_t count) {
    struct stat file;
    if (!path || strcmp(path, "-") == 0) {
        return true;
    }
    bool exists = stat(path, &file) == 0;
    if (exists ? S_ISDIR(file.st_mode) : access(cw_path_beside(cli->arena, path, "."), W_OK) != 0) {
        return cw_fail(&cli->error, (cw_where){path, 0}, "cannot write it: %s",
                       strerror(exists ? EISDIR : errno));
    }
    for (size_t i = 0; exists && S_ISREG(file.st_mode) && i < count + cli->operands.count; i++) {
        if (is_same_file(&file, i < count ? sources[i] : cli->operands.at[i - count])) {
            return cli_misuse(cli, "'%s' is both read and written; choose another output", path);
        }
    }
    return true;
}

static bool read_window(cli_context *cli, const char *text, uint64_t *first, uint64_t *count) {
    cw_words numbers = cw_split(cli->arena, text, ":");
    return (numbers.count == 2 && cli_parse_count(numbers.at[0], first) &&
            cli_parse_count(numbers.at[1], count) && *count && *count <= CW_UINT_LIMIT) ||
           cli_misuse(cli, "--window needs FIRST:COUNT with a count from 1 to %u, such as 2M:5000",
                      CW_UINT_LIMIT);
}

static void set(cli_context *cli, cw_overrides *overrides, const cw_part *part, const char *key,
                const char *value) {
    if (!cw_section_key(part->section, key)) {
        *overrides = cli_with_set(cli->arena, *overrides,
                                  cw_format(cli->arena, "%s.%s=%s", part->name, key, value));
    }
}

static bool has_pipeline(const cw_design *design) {
    for (const cw_wire *wire = design->wires.at; wire < design->wires.at + design->wires.count;
         wire++) {
        if (strcmp(design->parts.at[wire->to].type->name, "pipeline") == 0) {
            return true;
        }
    }
    return false;
}

static bool has_type(const cw_design *design, const char *type) {
    for (size_t i = 0; i < design->parts.count; i++) {
        if (strcmp(design->parts.at[i].type->name, type) == 0) {
            return true;
        }
    }
    return false;
}

/* Only the design knows what its cores' views are called: "pipeline", or "cpu1.pipeline". */
static bool adjust_views(cli_context *cli, const char *core, cw_overrides *overrides,
                         const report_needs *needs) {
    uint64_t first = 0;
    uint64_t count = 0;
    cw_design *design = !needs->window || read_window(cli, needs->window, &first, &count)
                            ? cw_design_load(cli->registry, core, overrides, &cli->error)
                            : NULL;
    for (size_t i = 0; design && i < design->parts.count; i++) {
        const cw_part *part = &design->parts.at[i];
        bool hidden = cw_is_hidden(part->type, needs->hidden);
        bool pipeline = strcmp(part->type->name, "pipeline") == 0;
        if (pipeline && needs->window) {
            set(cli, overrides, part, "first", cw_format(cli->arena, "%" PRIu64, first));
            set(cli, overrides, part, "count", cw_format(cli->arena, "%" PRIu64, count));
        }
        if (pipeline && hidden) {
            set(cli, overrides, part, "rows", needs->html ? "text" : "none");
        } else if (hidden && strcmp(part->type->name, "intervals") == 0) {
            set(cli, overrides, part, "every", "16");
            set(cli, overrides, part, "rows", "512");
        }
    }
    bool good = design && (!needs->log || has_pipeline(design) ||
                           cli_misuse(cli,
                                      "'%s' has no pipeline for --kanata to show; leave "
                                      "the option out, or choose another core",
                                      core));
    cw_design_free(design);
    return good;
}

bool report_add_views(cli_context *cli, const char *core, cw_overrides *overrides,
                      report_needs *needs) {
    static const char *const views[] = {"pipeline", "cpi_stack", "intervals", "hotspots"};
    cw_design *design = cw_design_load(cli->registry, core, overrides, &cli->error);
    if (!design) {
        return false;
    }
    for (size_t i = 0; i < (needs->html ? CW_COUNT(views) : 1); i++) {
        if (!has_type(design, views[i]) && cw_registry_find(cli->registry, views[i])) {
            *overrides = cli_with_view(cli->arena, *overrides, views[i]);
            *CW_PUSH(cli->arena, needs->hidden) = views[i];
        }
    }
    cw_design_free(design);
    return adjust_views(cli, core, overrides, needs);
}
