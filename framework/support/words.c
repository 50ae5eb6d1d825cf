#include <corewire/base.h>

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

char *cw_trim(char *text) {
    while (isspace((unsigned char)*text)) {
        text++;
    }
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) {
        *--end = '\0';
    }
    return text;
}

char *cw_lower(cw_arena *arena, const char *text) {
    char *copy = cw_strdup(arena, text);
    for (char *at = copy; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

cw_words cw_split(cw_arena *arena, const char *text, const char *separators) {
    cw_words words = {0};
    for (char *rest = cw_strdup(arena, text); rest;) {
        char *word = cw_trim(strsep(&rest, separators));
        if (*word) {
            *CW_PUSH(arena, words) = word;
        }
    }
    return words;
}

bool cw_parse_uint(const char *text, uint64_t *value) {
    if (!isdigit((unsigned char)text[0])) {
        return false;
    }
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
    return !errno && !*end;
}

char *cw_path_beside(cw_arena *arena, const char *file, const char *path) {
    const char *slash = file && !cw_is_option(file) ? strrchr(file, '/') : NULL;
    if (path[0] == '/' || !slash) {
        return cw_strdup(arena, path);
    }
    return cw_format(arena, "%.*s/%s", (int)(slash - file), file, path);
}
