#include <corewire/base.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(cw_output *output, cw_error *error) {
    cw_fail(error, (cw_where){output->path ? output->path : "standard output", 0},
            "cannot write it: %s", strerror(errno ? errno : EIO));
    cw_output_discard(output);
    return false;
}

/* A file without a name leaves nothing behind, even after SIGKILL. NFS has no such files. */
static FILE *open_temporary(const char *temporary) {
    char *folder = strdup(temporary);
    int descriptor = folder && access("/proc/self/fd", F_OK) == 0
                         ? open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                         : -1;
    free(folder);
    return descriptor < 0 ? fopen(temporary, "wxe") : fdopen(descriptor, "w");
}

static bool name_temporary(const cw_output *output) {
    struct stat status;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fileno(output->file));
    return fstat(fileno(output->file), &status) == 0 &&
           (status.st_nlink ||
            linkat(AT_FDCWD, self, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0);
}

bool cw_output_open(cw_output *output, const char *path, cw_error *error) {
    *output = (cw_output){0};
    if (strcmp(path, "-") == 0) {
        output->file = stdout;
        return true;
    }
    /* A device, a pipe or an open file without a name is written in place, and a link is followed:
     * renaming would replace them. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || !status.st_nlink)) {
        output->path = strdup(path);
        output->file = fopen(path, "we");
        return output->file || fail(output, error);
    }
    output->path = exists ? realpath(path, NULL) : strdup(path);
    if (!output->path ||
        asprintf(&output->temporary, "%s.%ld.part", output->path, (long)getpid()) < 0) {
        output->temporary = NULL;
        return fail(output, error);
    }
    output->file = open_temporary(output->temporary);
    if (!output->file || (exists && fchmod(fileno(output->file), status.st_mode & 0777) != 0)) {
        return fail(output, error);
    }
    return true;
}

bool cw_output_commit(cw_output *output, cw_error *error) {
    bool good = fflush(output->file) == 0 && !ferror(output->file) &&
                (!output->temporary || name_temporary(output));
    if (good && output->file != stdout) {
        good = fclose(output->file) == 0;
        output->file = NULL;
    }
    if (!good || (output->temporary && rename(output->temporary, output->path) != 0)) {
        return fail(output, error);
    }
    free(output->temporary);
    free(output->path);
    *output = (cw_output){0};
    return true;
}

void cw_output_discard(cw_output *output) {
    if (output->file && output->file != stdout) {
        fclose(output->file);
    }
    if (output->temporary) {
        unlink(output->temporary);
    }
    free(output->temporary);
    free(output->path);
    *output = (cw_output){0};
}
