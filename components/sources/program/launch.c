#include "launch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIXED_PATH "/usr/local/bin:/usr/bin:/bin"

static bool is_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
        return false;
    }
    return access(path, X_OK) == 0;
}

/* The file that a shell would run, or NULL with errno set. */
static const char *find_command(cw_arena *arena, const char *name) {
    if (strchr(name, '/')) {
        return is_runnable(name) ? name : NULL;
    }
    const char *search = getenv("PATH");
    cw_words folders = cw_split(arena, search ? search : FIXED_PATH, ":");
    for (size_t i = 0; i < folders.count; i++) {
        const char *path = cw_format(arena, "%s/%s", folders.at[i], name);
        if (is_runnable(path)) {
            return path;
        }
    }
    errno = ENOENT;
    return NULL;
}

static const char *find_program(const cw_input *input, const char *name, cw_error *error) {
    const char *path = find_command(input->arena, name);
    if (!path && strchr(name, '/')) {
        cw_fail(error, (cw_where){name, 0}, "cannot run it: %s", strerror(errno));
    } else if (!path) {
        cw_fail(error, (cw_where){name, 0},
                "there is no such program on PATH; for one in this folder, write ./%s", name);
    }
    return path;
}

static bool identify(launch *self, const char *path, const cw_formats *with, cw_arena *arena,
                     cw_elf_file *file, cw_error *error) {
    cw_where where = {self->name, 0};
    if (!with->read_elf(path, false, arena, file) || !file->executable) {
        return cw_fail(error, where,
                       "this is no readable ELF executable; for a script, name its "
                       "interpreter first, as in -- sh SCRIPT");
    }
    self->guest = guest_of_file(file);
    return self->guest || cw_fail(error, where,
                                  "it is for ELF machine %u, with %u bits; programs must be for "
                                  "x86-64, AArch64, 64-bit RISC-V or SPARC",
                                  file->machine, file->bits);
}

static bool find_qemu(launch *self, const cw_input *input, cw_error *error) {
    const char *given = input->request.qemu;
    self->qemu = find_command(input->arena, given ? given : self->guest->qemu);
    if (!self->qemu && given) {
        return cw_fail(error, (cw_where){"--qemu", 0}, "cannot run '%s': %s", given,
                       strerror(errno));
    }
    return self->qemu ||
           cw_fail(error, (cw_where){self->name, 0},
                   "it needs %s, which is not on PATH; install the package qemu-user, "
                   "or give --qemu",
                   self->guest->qemu);
}

static void add_option(launch *self, cw_arena *arena, const char *option, const char *value) {
    *CW_PUSH(arena, self->arguments) = option;
    *CW_PUSH(arena, self->arguments) = value;
}

/* Where the dynamic linker and the libraries are: as given, or on this system itself, or where
 * Debian's cross compilers keep them. */
static bool add_sysroot(launch *self, const char *given, const char *linker, cw_arena *arena,
                        cw_error *error) {
    given = given ? given : getenv("QEMU_LD_PREFIX");
    bool here = !linker || access(linker, R_OK) == 0;
    const char *sysroot = given ? given : here ? NULL : self->guest->sysroot;
    if (sysroot) {
        add_option(self, arena, "-L", sysroot);
    }
    return here || access(cw_format(arena, "%s%s", sysroot, linker), R_OK) == 0 ||
           cw_fail(error, (cw_where){self->name, 0},
                   "its dynamic linker %s is not under %s; install the C library for %s, or give "
                   "--set program.sysroot=FOLDER",
                   linker, sysroot, self->guest->isa);
}

/* The caller's variables would change the count of instructions from one shell to the next. */
static void add_environment(launch *self, const cw_words *extra, cw_arena *arena) {
    *CW_PUSH(arena, self->environment) = "PATH=" FIXED_PATH;
    for (size_t i = 0; i < extra->count; i++) {
        const char *variable = extra->at[i], *inherited = getenv(variable);
        if (!strchr(variable, '=')) {
            variable = inherited ? cw_format(arena, "%s=%s", variable, inherited) : NULL;
        }
        /* -E keeps the likes of LD_PRELOAD away from QEMU itself, but splits at commas. */
        if (variable && strchr(variable, ',')) {
            *CW_PUSH(arena, self->environment) = variable;
        } else if (variable) {
            add_option(self, arena, "-E", variable);
        }
    }
    *CW_PUSH(arena, self->environment) = NULL;
}

/* Within one of QEMU's options, a comma is written twice. */
static const char *escaped(cw_arena *arena, const char *text) {
    char *result = CW_NEW(arena, char, 2 * strlen(text) + 1);
    for (char *end = result; *text; text++) {
        *end++ = *text;
        if (*text == ',') {
            *end++ = ',';
        }
    }
    return result;
}

bool launch_prepare(launch *self, const cw_input *input, const launch_settings *settings,
                    const cw_formats *with, cw_error *error) {
    cw_arena *arena = input->arena;
    char *const *command = input->request.program;
    *self = (launch){.name = command[0], .seed = settings->seed};
    const char *path = find_program(input, command[0], error);
    cw_elf_file file;
    if (!path || !identify(self, path, with, arena, &file, error) ||
        !find_qemu(self, input, error) ||
        !add_sysroot(self, settings->sysroot, file.interpreter, arena, error)) {
        return false;
    }
    self->plugin =
        escaped(arena, cw_registry_path(input->design->registry, arena, "modules/qemu-plugin.so"));
    const char *cpu = input->request.qemu_cpu ? input->request.qemu_cpu : self->guest->cpu;
    if (cpu) {
        add_option(self, arena, "-cpu", cpu);
    }
    add_environment(self, &settings->environment, arena);
    if (self->seed) {
        add_option(self, arena, "-seed", cw_format(arena, "%u", self->seed));
    }
    add_option(self, arena, "-0", command[0]);
    add_option(self, arena, "--", path);
    for (char *const *argument = command + 1; *argument; argument++) {
        *CW_PUSH(arena, self->arguments) = *argument;
    }
    return true;
}
