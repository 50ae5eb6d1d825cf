#include <corewire/base.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Copies until the end, an error, a zero byte or the limit, whichever comes first. */
static void copy_text(FILE *from, FILE *to) {
    char block[16384];
    for (size_t total = 0, got = 0;
         total <= CW_TEXT_LIMIT && (got = fread(block, 1, sizeof block, from)); total += got) {
        if (fwrite(block, 1, got, to) != got || memchr(block, 0, got)) {
            return;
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
    char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory) {
        return cw_fail(error, where, "cannot read it: %s", strerror(errno));
    }
    if (head_size) {
        fwrite(head, 1, head_size, memory);
    }
    copy_text(file, memory);
    bool failed = ferror(file) || ferror(memory);
    failed |= fclose(memory) != 0;
    bool good = failed ? cw_fail(error, where, "cannot read it: %s", strerror(errno))
                       : check(bytes, size, where, error);
    if (good) {
        size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        text->next = cw_strndup(arena, bytes + mark, size - mark);
        text->end = text->next + size - mark;
        text->where = where;
    }
    free(bytes);
    return good;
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
