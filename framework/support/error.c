#include <corewire/base.h>

#include <ctype.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append(cw_error *error, const char *format,
                                                         va_list arguments) {
    size_t used = strlen(error->text);
    vsnprintf(error->text + used, sizeof error->text - used, format, arguments);
}

bool cw_fail_more(cw_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
    return false;
}

bool cw_vfail(cw_error *error, cw_where where, const char *format, va_list arguments) {
    error->status = where.file && strncmp(where.file, "--", 2) == 0 ? 2 : 1;
    error->text[0] = '\0';
    if (where.file && where.line) {
        cw_fail_more(error, "%s:%u: ", where.file, where.line);
    } else if (where.file) {
        cw_fail_more(error, "%s: ", where.file);
    }
    append(error, format, arguments);
    return false;
}

bool cw_fail(cw_error *error, cw_where where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cw_vfail(error, where, format, arguments);
    va_end(arguments);
    return false;
}

enum { LONGEST_NAME = 64 };

/* Levenshtein's distance, without regard to case, over the start of each name. */
static size_t distance(const char *a, const char *b) {
    size_t row[LONGEST_NAME + 1];
    size_t width = strnlen(b, LONGEST_NAME);
    for (size_t j = 0; j <= width; j++) {
        row[j] = j;
    }
    for (size_t i = 0; a[i] && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t changed =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = CW_MIN(changed, CW_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

void cw_nearest_offer(cw_nearest *nearest, const char *name) {
    size_t found = distance(nearest->wrong, name);
    if (!nearest->best || found < nearest->distance) {
        nearest->best = name;
        nearest->distance = found;
    }
}

bool cw_fail_unknown(cw_error *error, cw_where where, const char *what, const cw_nearest *nearest) {
    cw_fail(error, where, "unknown %s '%s'", what, nearest->wrong);
    return nearest->best ? cw_fail_more(error, "; did you mean '%s'?", nearest->best)
                         : cw_fail_more(error, "; there are none");
}
