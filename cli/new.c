#include "cli/command.h"
#include "cli/inspect/inspect.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* The templates are working plug-ins of this name. */
#define PLACEHOLDER "mine"
#define INCLUDES "@INCLUDES@"

enum { NAME_LIMIT = 64 };

static const struct {
    const char *name, *alias;
} kinds[] = {
    {"predictor", "branch_predictor"},
    {"prefetcher", "prefetch"},
    {"replacement", "replacement_policy"},
    {"select", "select_policy"},
    {"ordering", "ordering_rule"},
    {"hazard", "custom_hazard"},
    {"view", "view"},
    {"instrument", "instrument"},
    {"trace_reader", "trace"},
    {"component", "stage"},
};

typedef struct scaffold {
    cli_context *cli;
    const char *kind, *folder, *name, *includes;
    cw_words written;
} scaffold;

static char *with_underscores(cw_arena *arena, const char *text) {
    char *result = cw_strdup(arena, text);
    for (char *at = result; *at; at++) {
        *at = isalnum((unsigned char)*at) ? *at : '_';
    }
    return result;
}

static bool choose_kind(scaffold *self, const char *given) {
    cw_nearest nearest = {.wrong = with_underscores(self->cli->arena, given)};
    for (size_t i = 0; i < CW_COUNT(kinds); i++) {
        if (strcasecmp(nearest.wrong, kinds[i].name) == 0 ||
            strcasecmp(nearest.wrong, kinds[i].alias) == 0) {
            self->kind = kinds[i].name;
            return true;
        }
        cw_nearest_offer(&nearest, kinds[i].name);
    }
    return cli_unknown(self->cli, "kind", &nearest);
}

/* The name becomes that of a type, and of a section beside those of a shipped core. */
static bool is_taken(cli_context *cli, const char *name) {
    static const char *const reserved[] = {"core", "wires", "units", "none", "all"};
    bool taken = cw_registry_find(cli->registry, name);
    for (size_t i = 0; i < CW_COUNT(reserved); i++) {
        taken |= strcasecmp(name, reserved[i]) == 0;
    }
    return taken || inspect_usual_type(cli, name);
}

static bool choose_name(scaffold *self, const char *given) {
    cli_context *cli = self->cli;
    char *folder = cw_strdup(cli->arena, given);
    for (size_t end = strlen(folder); end && folder[end - 1] == '/'; end--) {
        folder[end - 1] = 0;
    }
    self->folder = folder;
    self->name = basename(folder);
    if (!isalpha((unsigned char)*self->name) || strlen(self->name) > NAME_LIMIT ||
        strcmp(self->name, with_underscores(cli->arena, self->name)) != 0) {
        return cli_misuse(cli,
                          "'%s' cannot name a type in C; use up to %d letters, digits and '_', "
                          "starting with a letter",
                          self->name, NAME_LIMIT);
    }
    return !is_taken(cli, self->name) ||
           cli_misuse(cli, "corewire has a '%s' already; choose another name, such as my_%s",
                      self->name, self->name);
}

/* " -I'FOLDER'" as make and then the shell must see it, or "" if it lacks corewire's headers. */
static const char *include_flag(scaffold *self, const char *relative) {
    cw_arena *arena = self->cli->arena;
    char folder[PATH_MAX];
    if (!realpath(cw_registry_path(self->cli->registry, arena, relative), folder) ||
        access(cw_format(arena, "%s/corewire", folder), F_OK) != 0) {
        return "";
    }
    char *flag = CW_NEW(arena, char, 4 * strlen(folder) + sizeof " -I''"),
         *end = stpcpy(flag, " -I'");
    for (const char *at = folder; *at; at++) {
        end = stpcpy(end, *at == '\''  ? "'\\''"
                          : *at == '$' ? "$$"
                          : *at == '#' ? "\\#"
                                       : (char[]){*at, 0});
    }
    *end = '\'';
    return flag;
}

/* In a build tree, templates/ is a link into the sources. */
static void find_headers(scaffold *self) {
    char *flags =
        cw_format(self->cli->arena, "%s%s%s", include_flag(self, "templates/../framework/include"),
                  include_flag(self, "templates/../components/common/include"),
                  include_flag(self, "../../include"));
    self->includes = cw_trim(flags);
}

static void fill_in(const scaffold *self, const char *text, FILE *out) {
    while (*text) {
        bool is_name = strncmp(text, PLACEHOLDER, strlen(PLACEHOLDER)) == 0;
        if (is_name || strncmp(text, INCLUDES, strlen(INCLUDES)) == 0) {
            fputs(is_name ? self->name : self->includes, out);
            text += strlen(is_name ? PLACEHOLDER : INCLUDES);
        } else {
            putc(*text++, out);
        }
    }
}

static bool copy(scaffold *self, const char *from) {
    cli_context *cli = self->cli;
    const char *file = basename(from), *name = strstr(file, PLACEHOLDER);
    if (name) {
        file = cw_format(cli->arena, "%.*s%s%s", (int)(name - file), file, self->name,
                         name + strlen(PLACEHOLDER));
    }
    const char *path = cw_format(cli->arena, "%s/%s", self->folder, file);
    cw_text text;
    cw_output output;
    if (!cw_text_read(&text, cli->arena, from, (cw_where){0}, &cli->error) ||
        !cw_output_open(&output, path, &cli->error)) {
        return false;
    }
    fill_in(self, text.next, output.file);
    *CW_PUSH(cli->arena, self->written) = path;
    return cw_output_commit(&output, &cli->error);
}

static bool copy_all(scaffold *self) {
    cli_context *cli = self->cli;
    const char *top = cw_registry_path(cli->registry, cli->arena, "templates/plug-ins");
    const char *from = cw_format(cli->arena, "%s/%s", top, self->kind);
    DIR *listing = opendir(from);
    if (!listing) {
        return cw_fail(&cli->error, (cw_where){from, 0}, "%s; install corewire again",
                       strerror(errno));
    }
    bool good = copy(self, cw_format(cli->arena, "%s/Makefile", top));
    for (const struct dirent *file = NULL; good && (file = readdir(listing));) {
        good = file->d_name[0] == '.' ||
               copy(self, cw_format(cli->arena, "%s/%s", from, file->d_name));
    }
    closedir(listing);
    return good;
}

/* The first line of each template's INI file is the command that runs it. */
static bool print_next_steps(const scaffold *self) {
    cli_context *cli = self->cli;
    cw_text text;
    if (!cw_text_read(&text, cli->arena,
                      cw_format(cli->arena, "%s/%s.ini", self->folder, self->name), (cw_where){0},
                      &cli->error)) {
        return false;
    }
    printf("Made %s/%s.c and %s.ini. Next:\n  cd %s\n  make\n %s\n", self->folder, self->name,
           self->name, self->folder, cw_text_line(&text) + 1);
    return true;
}

static bool run(cli_context *cli) {
    cli_parse(cli, NULL, 0, 2, 2);
    scaffold self = {cli};
    if (!choose_kind(&self, cli->operands.at[0]) || !choose_name(&self, cli->operands.at[1])) {
        return false;
    }
    find_headers(&self);
    if (mkdir(self.folder, 0777) != 0) {
        return cw_fail(&cli->error, (cw_where){self.folder, 0},
                       "cannot make the folder: %s; choose another name", strerror(errno));
    }
    if (copy_all(&self)) {
        return print_next_steps(&self);
    }
    for (size_t i = 0; i < self.written.count; i++) {
        unlink(self.written.at[i]);
    }
    rmdir(self.folder);
    return false;
}

CLI_COMMAND(
    new, .run = run, .usage = "KIND NAME", .summary = "start a plug-in",
    .details =
        "Makes the folder NAME, in which `make` builds NAME.so and NAME.ini runs it. KIND is\n"
        "predictor, prefetcher, replacement, select, ordering, hazard, view, instrument,\n"
        "trace_reader or component.");
