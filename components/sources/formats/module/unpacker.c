/* Reads and decompresses a file on a second thread, a few chunks ahead of the simulation. */
#include "module.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNKS = 4, CHUNK_SIZE = 256 * 1024, PACKED_SIZE = 32 * 1024 };

typedef struct chunk {
    size_t size; /* less than CHUNK_SIZE only in the last one */
    unsigned char memory[CW_UNPACK_MARGIN + CHUNK_SIZE + CW_UNPACK_MARGIN];
} chunk;

static unsigned char *bytes_of(chunk *self) { return self->memory + CW_UNPACK_MARGIN; }

struct cw_unpacker {
    pthread_t thread;
    sem_t empty, full;
    chunk chunks[CHUNKS];

    /* The thread's. */
    cw_file_cursor cursor;
    const codec *codec;
    void *member; /* the codec's state; NULL between members */
    transfer bytes;
    unsigned char packed[PACKED_SIZE];
    cw_error error; /* what ended the last chunk, if anything */

    size_t taken; /* by the reader, which still has the last of them */
};

cw_file_cursor cursor_new(const cw_input *input) {
    struct stat status;
    bool regular = fstat(fileno(input->file), &status) == 0 && S_ISREG(status.st_mode);
    return (cw_file_cursor){input, regular ? ftello(input->file) - (off_t)input->head_size : -1, 0};
}

static ssize_t read_some(const cw_file_cursor *cursor, void *into, size_t size) {
    const cw_input *input = cursor->input;
    if (cursor->at < input->head_size) {
        size = CW_MIN(size, input->head_size - cursor->at);
        memcpy(into, input->head + cursor->at, size);
        return (ssize_t)size;
    }
    if (cursor->origin >= 0) {
        return pread(fileno(input->file), into, size, cursor->origin + (off_t)cursor->at);
    }
    size = fread(into, 1, size, input->file);
    return ferror(input->file) ? -1 : (ssize_t)size;
}

size_t cursor_read(cw_file_cursor *cursor, void *into, size_t size, cw_error *error) {
    size_t done = 0;
    while (done < size) {
        ssize_t got = read_some(cursor, (char *)into + done, size - done);
        if (got < 0) {
            cw_fail(error, (cw_where){cursor->input->name, 0}, "cannot read it: %s",
                    strerror(errno));
        }
        if (got <= 0) {
            break;
        }
        done += (size_t)got;
        cursor->at += (size_t)got;
    }
    return done;
}

static bool fail(cw_unpacker *self, const char *problem) {
    return cw_fail(&self->error, (cw_where){self->cursor.input->name, 0},
                   "its %s data %s; copy or make the file again", self->codec->name, problem);
}

/* One call of the codec. False at the end of the file, and on an error. */
static bool decode_some(cw_unpacker *self) {
    transfer *bytes = &self->bytes;
    if (!bytes->in_size) {
        bytes->in = self->packed;
        bytes->in_size = cursor_read(&self->cursor, self->packed, PACKED_SIZE, &self->error);
    }
    bool drained = !bytes->in_size;
    if (self->error.status || (drained && !self->member)) {
        return false;
    }
    if (!self->member && *bytes->in == 0) { /* padding after a member */
        bytes->in++;
        bytes->in_size--;
        return true;
    }
    if (!self->member && !(self->member = self->codec->open())) {
        return fail(self, "needs more memory than there is");
    }
    size_t room = bytes->out_size;
    codec_result result = self->codec->step(self->member, bytes);
    if (result == CODEC_END) {
        self->codec->close(self->member);
        self->member = NULL;
    } else if (result == CODEC_DAMAGED) {
        return fail(self, "is damaged");
    } else if (drained && bytes->out_size == room) {
        return fail(self, "is truncated");
    }
    return true;
}

static size_t fill(cw_unpacker *self, unsigned char *into) {
    if (!self->codec) {
        return cursor_read(&self->cursor, into, CHUNK_SIZE, &self->error);
    }
    self->bytes.out = into;
    self->bytes.out_size = CHUNK_SIZE;
    while (self->bytes.out_size && decode_some(self)) {
    }
    /* After an error the chunk must be short, as that is what marks the last one. */
    return CHUNK_SIZE - CW_MAX(self->bytes.out_size, self->error.status ? 1U : 0U);
}

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *work(void *context) {
    cw_unpacker *self = context;
    for (size_t made = 0, size = CHUNK_SIZE; size == CHUNK_SIZE; made++) {
        chunk *next = &self->chunks[made % CHUNKS];
        await(&self->empty);
        next->size = size = fill(self, bytes_of(next));
        sem_post(&self->full);
    }
    return NULL;
}

cw_unpacker *unpacker_new(const cw_input *input, cw_error *error) {
    cw_unpacker *self = calloc(1, sizeof *self);
    int problem = ENOMEM;
    if (self) {
        cw_compression kind = cw_compression_of(input);
        self->cursor = cursor_new(input);
        self->codec = kind == CW_PLAIN ? NULL : &codecs[kind];
        sem_init(&self->empty, 0, CHUNKS);
        sem_init(&self->full, 0, 0);
        /* Signals belong to the caller's threads. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        problem = pthread_create(&self->thread, NULL, work, self);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (problem) {
        cw_fail(error, (cw_where){input->name, 0}, "cannot start to read it: %s",
                strerror(problem));
        free(self);
        return NULL;
    }
    return self;
}

bool unpacker_next(cw_unpacker *self, cw_unpacked *bytes, cw_error *error) {
    await(&self->full);
    chunk *next = &self->chunks[self->taken++ % CHUNKS];
    unsigned char *start = bytes_of(next);
    size_t kept = 0;
    if (bytes->at) {
        kept = (size_t)(bytes->end - bytes->at);
        memcpy(start - kept, bytes->at, kept);
        sem_post(&self->empty);
    }
    *bytes = (cw_unpacked){start - kept, start + next->size, next->size < CHUNK_SIZE};
    if (!bytes->last) {
        return true;
    }
    memset(start + next->size, 0, CW_UNPACK_MARGIN);
    if (self->error.status) {
        *error = self->error;
    }
    return !self->error.status;
}

void unpacker_free(cw_unpacker *self) {
    if (!self) {
        return;
    }
    pthread_cancel(self->thread); /* it may be waiting on a pipe that nobody will close */
    pthread_join(self->thread, NULL);
    if (self->member) {
        self->codec->close(self->member);
    }
    sem_destroy(&self->empty);
    sem_destroy(&self->full);
    free(self);
}
