#include <corewire/page.h>

#include <math.h>
#include <string.h>

enum { TAB_STOP = 8 };

/* Below this length, a call to fwrite costs more than it saves. */
enum { SHORT_TEXT = 6 };

void cw_put_plain(cw_page *page, const char *text, size_t length) {
    page->column += (unsigned)length;
    if (length >= SHORT_TEXT) {
        fwrite_unlocked(text, 1, length, page->out);
        return;
    }
    while (length--) {
        putc_unlocked(*text++, page->out);
    }
}

void cw_put(cw_page *page, const char *text) {
    unsigned column = page->column;
    const char *end = text;
    for (;; end++) {
        if (CW_LIKELY((signed char)*end >= ' ')) {
            column++;
        } else if (!*end) {
            break;
        } else if (*end == '\n') {
            column = 0;
        } else if (*end == '\t') {
            column += -column % TAB_STOP; /* as LLVM counts it: nothing, at a stop */
        } else {
            column += (*end & 0xc0) != 0x80; /* a UTF-8 continuation byte takes no column */
        }
    }
    cw_put_plain(page, text, (size_t)(end - text));
    page->column = column;
}

void cw_put_repeat(cw_page *page, char letter, size_t times) {
    char run[32];
    memset(run, letter, sizeof run);
    for (; times > sizeof run; times -= sizeof run) {
        cw_put_plain(page, run, sizeof run);
    }
    cw_put_plain(page, run, times);
}

void cw_putf(cw_page *page, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof text) {
        cw_put(page, text);
        return;
    }
    va_start(arguments, format);
    page->column += (unsigned)vfprintf(page->out, format, arguments);
    va_end(arguments);
}

static void put_scaled(cw_page *page, uint64_t value, unsigned decimals) {
    char text[24], *first = text + sizeof text;
    for (unsigned digit = 0; value || digit <= decimals; digit++, value /= 10) {
        if (digit && digit == decimals) {
            *--first = '.';
        }
        *--first = (char)('0' + value % 10);
    }
    cw_put_plain(page, first, (size_t)(text + sizeof text - first));
}

char *cw_print_uint(char *to, uint64_t value) {
    char *end = to + 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10) {
        end++;
    }
    for (char *digit = end; digit > to; value /= 10) {
        *--digit = (char)('0' + value % 10);
    }
    return end;
}

void cw_put_uint(cw_page *page, uint64_t value) {
    char text[CW_UINT_DIGITS] = "";
    cw_put_plain(page, text, (size_t)(cw_print_uint(text, value) - text));
}

void cw_put_count(cw_page *page, const char *label, uint64_t count) {
    cw_put(page, label);
    cw_put_uint(page, count);
}

void cw_put_real(cw_page *page, double value, unsigned decimals) {
    /* Stored, so that no host fuses the product into the sum and rounds differently. */
    volatile double scaled = value * (decimals == 1 ? 10 : 100);
    put_scaled(page, (uint64_t)(scaled + 0.5), decimals);
}

void cw_put_exact(cw_page *page, double value, unsigned decimals) {
    put_scaled(page, (uint64_t)rintl((long double)value * (decimals == 1 ? 10 : 100)), decimals);
}

void cw_put_share(cw_page *page, uint64_t count, uint64_t total) {
    cw_put_uint(page, count);
    cw_put(page, "  (");
    cw_put_real(page, cw_ratio(count, total) * 100, 1);
    cw_put(page, "%)");
}

void cw_pad(cw_page *page, unsigned column) {
    cw_put_repeat(page, ' ', column > page->column ? column - page->column : 1);
}
