/* What to say of a name that is not known. */
#include <corewire/base.h>

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64, SHORTEST_PART = 3 };

static bool same(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* The letters to add, drop, change or swap, without regard to case, in the start of each name. */
static size_t distance(const char *a, const char *b) {
    size_t rows[3][LONGEST_NAME + 1];
    size_t width = strnlen(b, LONGEST_NAME);
    size_t height = strnlen(a, LONGEST_NAME);
    for (size_t j = 0; j <= width; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t changed = above[j - 1] + !same(a[i - 1], b[j - 1]);
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
                changed = CW_MIN(changed, rows[(i - 2) % 3][j - 2] + 1);
            }
            row[j] = CW_MIN(changed, CW_MIN(above[j], row[j - 1]) + 1);
        }
    }
    return rows[height % 3][width];
}

void cw_nearest_offer(cw_nearest *nearest, const char *name) {
    size_t found = distance(nearest->wrong, name);
    if (!nearest->best || found < nearest->distance) {
        nearest->best = name;
        nearest->distance = found;
    }
    if (!nearest->longer && strnlen(nearest->wrong, SHORTEST_PART) == SHORTEST_PART &&
        strcasestr(name, nearest->wrong)) {
        nearest->longer = name;
    }
    if (nearest->count < CW_COUNT(nearest->offered)) {
        nearest->offered[nearest->count] = name;
    }
    nearest->count++;
}

const char *cw_nearest_guess(const cw_nearest *nearest) {
    size_t slips = CW_MAX(strnlen(nearest->wrong, LONGEST_NAME) / 2, 1);
    return nearest->best && nearest->distance <= slips ? nearest->best : nearest->longer;
}

bool cw_fail_suggest(cw_error *error, const cw_nearest *nearest) {
    const char *guess = cw_nearest_guess(nearest);
    if (guess) {
        return cw_fail_more(error, "; did you mean '%s'?", guess);
    }
    if (!nearest->count || nearest->count > CW_COUNT(nearest->offered)) {
        return cw_fail_more(error,
                            nearest->count ? "; none is spelt like it." : "; there are none");
    }
    for (size_t i = 0; i < nearest->count; i++) {
        cw_fail_more(error, "%s %s", i ? "," : "; the choices are", nearest->offered[i]);
    }
    return cw_fail_more(error, ".");
}

bool cw_fail_unknown(cw_error *error, cw_where where, const char *what, const cw_nearest *nearest) {
    cw_fail(error, where, "unknown %s '%s'", what, nearest->wrong);
    return cw_fail_suggest(error, nearest);
}
