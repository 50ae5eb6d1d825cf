/* Records a program's run, so that it can be simulated many times and without QEMU. */
#ifndef COREWIRE_RECORDING_H
#define COREWIRE_RECORDING_H

#include <corewire/design.h>

#include <signal.h>

CW_BEGIN_DECLS

typedef struct cw_recording {
    volatile sig_atomic_t cancelled; /* a signal handler may set it; no file is then written */
    uint64_t instructions, bytes;
    bool written; /* the file is complete, even if the program failed */
} cw_recording;

/* Writes the part of request->program that the request chooses. A request with only that `path`
 * then gives the same run, warm-up included. `design` supplies the [program] section. `progress`
 * may be NULL. False also reports that the program crashed or exited with a status other than 0. */
bool cw_record_program(const cw_design *design, const cw_request *request, const char *path,
                       cw_recording *progress, cw_error *error);

CW_END_DECLS
#endif
