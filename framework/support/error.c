#include <corewire/base.h>

#include <string.h>

bool cw_is_option(const char *file) { return file && strncmp(file, "--", 2) == 0; }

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
    error->status = cw_is_option(where.file) ? 2 : 1;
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
