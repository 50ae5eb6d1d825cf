#include "cli/study/journal.h"
#include "cli/study/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD "{\"key\":\""
#define RESULT "\",\"result\":"
#define ERROR "\",\"error\":"

enum { RESULT_AT = sizeof HEAD - 1 + JOURNAL_KEY_DIGITS + sizeof RESULT - 1 };

typedef struct entry {
    off_t offset;
    size_t size;
} entry;

void journal_print_key(digest key, FILE *out) {
    fprintf(out, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

bool journal_parse_key(const char *text, digest *key) {
    return strspn(text, "0123456789abcdef") == JOURNAL_KEY_DIGITS &&
           sscanf(text, "%16" SCNx64 "%16" SCNx64, &key->high, &key->low) == 2;
}

static bool visit_line(char *line, size_t size, journal_visitor *visit, void *context) {
    digest key;
    json_t *object = json_loadb(line, size, 0, NULL);
    const char *error = json_string_value(json_object_get(object, "error"));
    bool good = true;
    /* A line that a failing machine damaged counts as a run still to do. */
    if (object && strncmp(line, HEAD, strlen(HEAD)) == 0 &&
        journal_parse_key(line + strlen(HEAD), &key) &&
        (error || json_object_get(object, "result"))) {
        *strrchr(line, '}') = '\0';
        good = visit(context, key, error ? NULL : line + RESULT_AT, error);
    }
    json_decref(object);
    return good;
}

bool journal_scan(FILE *file, off_t *offset, journal_visitor *visit, void *context) {
    char *line = NULL;
    size_t room = 0;
    bool good = true;
    fseeko(file, *offset, SEEK_SET);
    for (ssize_t size;
         good && (size = getline(&line, &room, file)) > 0 && line[size - 1] == '\n';) {
        good = visit_line(line, (size_t)size, visit, context);
        *offset += size;
    }
    free(line);
    return good;
}

/* Notes the result in the line that starts at the journal's present end. */
static bool note(void *context, digest key, const char *result, const char *error) {
    (void)error;
    journal *self = context;
    if (result) {
        entry place = {self->size + RESULT_AT, strlen(result)};
        *cw_map_put(self->arena, &self->entries, &key, sizeof key) =
            cw_copy(self->arena, &place, sizeof place);
    }
    return true;
}

static bool fail(const journal *self, cw_error *error) {
    return cw_fail(error, (cw_where){self->path, 0}, "cannot write it: %s", strerror(errno));
}

bool journal_open(journal *self, cw_arena *arena, const char *path, cw_error *error) {
    *self = (journal){arena, path ? path : PROCESS_TEMPORARY,
                      path ? fopen(path, "a+e") : process_temporary(arena)};
    if (!self->file) {
        return fail(self, error);
    }
    /* Workers do not inherit this kind of lock, so it ends with this process. */
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(fileno(self->file), F_SETLK, &lock) != 0 && (errno == EACCES || errno == EAGAIN)) {
        journal_close(self);
        return cw_fail(error, (cw_where){path, 0},
                       "another sweep is writing it; wait for that one, or choose another -o");
    }
    journal_scan(self->file, &self->size, note, self);
    return (ftruncate(fileno(self->file), self->size) == 0 &&
            fseeko(self->file, 0, SEEK_END) == 0) ||
           fail(self, error);
}

void journal_close(journal *self) {
    if (self->file) {
        fclose(self->file);
    }
    self->file = NULL;
}

static bool append(journal *self, digest key, const char *field, const char *value,
                   cw_error *error) {
    fputs(HEAD, self->file);
    journal_print_key(key, self->file);
    int rest = fprintf(self->file, "%s%s}\n", field, value);
    self->size += (off_t)strlen(HEAD) + JOURNAL_KEY_DIGITS + rest;
    return (fflush(self->file) == 0 && !ferror(self->file)) || fail(self, error);
}

bool journal_add(journal *self, digest key, const char *result, cw_error *error) {
    return note(self, key, result, NULL) && append(self, key, RESULT, result, error);
}

bool journal_add_error(journal *self, digest key, const char *text, cw_error *error) {
    json_t *value = cw_json_text(text);
    char *quoted = json_dumps(value, JSON_ENCODE_ANY);
    bool good = append(self, key, ERROR, quoted, error);
    free(quoted);
    json_decref(value);
    return good;
}

bool journal_has(const journal *self, digest key) {
    return cw_map_get(&self->entries, &key, sizeof key);
}

json_t *journal_get(const journal *self, digest key) {
    const entry *place = cw_map_get(&self->entries, &key, sizeof key);
    char *text = place ? malloc(place->size) : NULL;
    json_t *result = NULL;
    if (place && !text) {
        cw_out_of_memory();
    }
    if (text && pread(fileno(self->file), text, place->size, place->offset) > 0) {
        result = json_loadb(text, place->size, 0, NULL);
    }
    free(text);
    return result;
}
