#include <corewire/base.h>

#include <errno.h>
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

bool cw_output_open(cw_output *output, const char *path, cw_error *error) {
    *output = (cw_output){0};
    if (strcmp(path, "-") == 0) {
        output->file = stdout;
        return true;
    }
    /* A device or a pipe is written in place, and a link is followed: renaming would replace them.
     */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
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
    output->file = fopen(output->temporary, "wxe");
    if (!output->file || (exists && fchmod(fileno(output->file), status.st_mode & 0777) != 0)) {
        return fail(output, error);
    }
    return true;
}

bool cw_output_commit(cw_output *output, cw_error *error) {
    bool good = fflush(output->file) == 0 && !ferror(output->file);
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
