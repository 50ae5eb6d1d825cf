/* A report's text in columns. Reports are long and runs short, so none of this goes through
 * printf but cw_putf. */
#ifndef COREWIRE_PAGE_H
#define COREWIRE_PAGE_H

#include <corewire/base.h>

CW_BEGIN_DECLS

/* Start one as {.out = file}, at the start of a line. */
typedef struct cw_page {
    FILE *out;
    unsigned column;
} cw_page;

void cw_put(cw_page *page, const char *text);
/* The same, sooner, for printable ASCII. */
void cw_put_plain(cw_page *page, const char *text, size_t length);
void cw_put_repeat(cw_page *page, char letter, size_t times);
void cw_putf(cw_page *page, const char *format, ...) CW_FORMAT(2);
void cw_put_uint(cw_page *page, uint64_t value);
void cw_put_count(cw_page *page, const char *label, uint64_t count);
/* With one or two decimals. Halves round up. */
void cw_put_real(cw_page *page, double value, unsigned decimals);
/* The same, but rounded as printf does. */
void cw_put_exact(cw_page *page, double value, unsigned decimals);
/* "COUNT  (12.5%)" */
void cw_put_share(cw_page *page, uint64_t count, uint64_t total);
/* Spaces up to that column, and always at least one. */
void cw_pad(cw_page *page, unsigned column);

enum { CW_UINT_DIGITS = 20 };
/* Writes the digits and no terminator, and returns their end. */
char *cw_print_uint(char *to, uint64_t value);

/* 0 if there is nothing to divide by. */
static inline double cw_ratio(uint64_t count, uint64_t total) {
    return total ? (double)count / (double)total : 0;
}

CW_END_DECLS
#endif
