#include <corewire/base.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Reads on after the `*size` bytes of `head`, until the end, an error, a zero byte or the limit.
 * NULL if memory ran out. */
static char *read_rest(FILE *file, const void *head, size_t *size) {
    enum { FIRST_ROOM = 4096 };
    char *bytes = NULL;
    for (size_t room = *size + FIRST_ROOM;; room = CW_MIN(2 * room, CW_TEXT_LIMIT + 1)) {
        char *grown = realloc(bytes, room + 1);
        if (!grown) {
            free(bytes);
            return NULL;
        }
        bytes = !bytes && *size ? memcpy(grown, head, *size) : grown;
        size_t got = fread(bytes + *size, 1, room - *size, file);
        bool binary = memchr(bytes + *size, 0, got);
        *size += got;
        if (*size < room || binary || *size > CW_TEXT_LIMIT) {
            bytes[*size] = '\0';
            return bytes;
        }
    }
}

static bool check(const char *bytes, size_t size, cw_where where, cw_error *error) {
    if (size > CW_TEXT_LIMIT) {
        return cw_fail(error, where, "the file is larger than the limit of 1 GB");
    }
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
        return cw_fail(error, (cw_where){where.file, 1}, "the file is UTF-16; save it as UTF-8");
    }
    const char *zero = memchr(bytes, 0, size);
    if (!zero) {
        return true;
    }
    where.line = 1;
    for (const char *at = bytes; at < zero; at++) {
        where.line += *at == '\n';
    }
    return cw_fail(error, where,
                   "a zero byte: the file is binary or UTF-16; save it as UTF-8 text");
}

bool cw_text_drain(cw_text *text, cw_arena *arena, FILE *file, const char *name, const void *head,
                   size_t head_size, cw_error *error) {
    cw_where where = {cw_strdup(arena, name), 0};
    size_t size = head_size;
    char *bytes = cw_adopt(arena, read_rest(file, head, &size));
    if (!bytes || ferror(file)) {
        return cw_fail(error, where, "cannot read it: %s", strerror(errno));
    }
    size_t mark = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *text = (cw_text){bytes + mark, bytes + size, where};
    return check(bytes, size, where, error);
}

bool cw_text_read(cw_text *text, cw_arena *arena, const char *path, cw_where asked,
                  cw_error *error) {
    if (strcmp(path, "-") == 0) {
        return cw_text_drain(text, arena, stdin, "<stdin>", NULL, 0, error);
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return asked.file
                   ? cw_fail(error, asked, "cannot open '%s': %s", path, strerror(errno))
                   : cw_fail(error, (cw_where){path, 0}, "cannot open it: %s", strerror(errno));
    }
    bool good = cw_text_drain(text, arena, file, path, NULL, 0, error);
    fclose(file);
    return good;
}

char *cw_text_line(cw_text *text) {
    if (text->next >= text->end) {
        return NULL;
    }
    char *line = text->next;
    char *stop = line + strcspn(line, "\r\n");
    text->next = stop + (stop[0] == '\r' && stop[1] == '\n') + (stop < text->end);
    *stop = '\0';
    text->where.line++;
    return line;
}

size_t cw_text_count_lines(const cw_text *text) {
    size_t count = 1;
    for (const char *at = text->next; (at = memchr(at, '\n', (size_t)(text->end - at))); at++) {
        count++;
    }
    for (const char *at = text->next; (at = memchr(at, '\r', (size_t)(text->end - at))); at++) {
        count += at[1] != '\n';
    }
    return count;
}
