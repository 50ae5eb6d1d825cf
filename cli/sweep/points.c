/* The points of a sweep: the product of its axes, or a sample of that. */
#include "cli/sweep/sweep.h"
#include "cli/table/csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A --vary, which gives one key, or the --points file, which gives several at once. */
typedef table_rows axis;
typedef CW_LIST(axis) axes;

typedef struct range {
    uint64_t first, last, step;
    bool multiplies;
    const char *unit; /* the suffix of `first`, if any */
} range;

static const char units[] = "KMG";

static uint64_t unit_size(const char *unit) { return unit ? CW_BIT(10 * (unit - units + 1)) : 1; }

static bool read_number(const char **text, uint64_t *value, const char **unit) {
    *text += strspn(*text, " ");
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18) {
        return false;
    }
    *value = strtoull(*text, NULL, 10);
    *text += digits;
    *unit = **text ? strchr(units, toupper((unsigned char)**text)) : NULL;
    *text += *unit != NULL;
    *text += strspn(*text, " ");
    return !__builtin_mul_overflow(*value, unit_size(*unit), value);
}

/* FIRST..LAST, FIRST..LAST+STEP or FIRST..LASTxFACTOR. */
static bool read_range(const char *text, range *r) {
    const char *unit = NULL;
    if (!read_number(&text, &r->first, &r->unit) || strncmp(text, "..", 2) != 0) {
        return false;
    }
    text += 2;
    bool good = read_number(&text, &r->last, &unit);
    r->step = unit_size(r->unit);
    if (good && *text) {
        r->multiplies = strchr("xX*", *text);
        good = r->multiplies || *text == '+';
        text++;
        good = good && read_number(&text, &r->step, &unit) && !*text;
    }
    return good && r->first <= r->last && (r->multiplies ? r->first && r->step > 1 : r->step > 0);
}

static void add_value(cw_arena *arena, axis *to, const char *value) {
    table_row *row = CW_PUSH(arena, *to);
    *CW_PUSH(arena, row->cells) = value;
}

static bool add_range(cli_context *cli, axis *to, const char *text) {
    range r = {0};
    if (!read_range(text, &r)) {
        return cli_misuse(cli,
                          "'%s' is no range; write a rising one such as 1..4, 8..64+8 or "
                          "16K..256Kx2",
                          text);
    }
    if (!r.multiplies && (r.last - r.first) / r.step >= STUDY_MOST_RUNS) {
        return cli_misuse(cli, "'%s' has more than %d values; give it a step", text,
                          STUDY_MOST_RUNS);
    }
    bool overflow = false;
    for (uint64_t value = r.first; !overflow && value <= r.last;) {
        const char *unit = value % unit_size(r.unit) ? NULL : r.unit;
        add_value(
            cli->arena, to,
            cw_format(cli->arena, "%" PRIu64 "%.1s", value / unit_size(unit), unit ? unit : ""));
        overflow = r.multiplies ? __builtin_mul_overflow(value, r.step, &value)
                                : __builtin_add_overflow(value, r.step, &value);
    }
    return true;
}

static bool add_key(sweep *self, const char *key, cw_where where) {
    cli_context *cli = self->study.cli;
    if (!strchr(key, '.') || strchr(key, '=')) {
        return cw_fail(&cli->error, where, "'%s' is no key; write SECTION.KEY, such as rob.size",
                       key);
    }
    for (size_t i = 0; i < self->keys.count; i++) {
        if (strcasecmp(self->keys.at[i], key) == 0) {
            return cw_fail(&cli->error, where, "%s is varied twice; give all its values at once",
                           key);
        }
    }
    *CW_PUSH(cli->arena, self->keys) = key;
    return true;
}

/* A value that is listed twice, as where two ranges meet, is still one point. */
static void drop_repeats(cw_arena *arena, axis *list) {
    cw_map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *value = list->at[i].cells.at[0];
        void **place = cw_map_put(arena, &seen, value, strlen(value));
        if (!*place) {
            list->at[kept++] = list->at[i];
        }
        *place = list;
    }
    list->count = kept;
}

static bool read_vary(sweep *self, const char *text, axis *to) {
    cli_context *cli = self->study.cli;
    const char *equals = strchr(text, '=');
    cw_words values = {0};
    if (!equals || !table_split(&values, cli->arena, equals + 1) || !values.count) {
        return cli_misuse(cli, "--vary needs SECTION.KEY=V1,V2,..., not '%s'", text);
    }
    char *key = cw_trim(cw_strndup(cli->arena, text, (size_t)(equals - text)));
    bool good = add_key(self, key, (cw_where){"--vary", 0});
    for (size_t i = 0; good && i < values.count; i++) {
        const char *value = values.at[i];
        if (isdigit((unsigned char)value[0]) && strstr(value, "..")) {
            good = add_range(cli, to, value);
        } else if (*value) {
            add_value(cli->arena, to, value);
        }
    }
    drop_repeats(cli->arena, to);
    return good;
}

static bool read_points_file(sweep *self, axis *to) {
    cli_context *cli = self->study.cli;
    if (!table_read(to, cli->arena, self->points_file, &cli->error)) {
        return false;
    }
    const table_row *header = to->at++;
    to->count--;
    for (const table_row *row = to->at; row < to->at + to->count; row++) {
        for (size_t i = 0; i < row->cells.count; i++) {
            row->cells.at[i] = table_whole(cli->arena, row->cells.at[i]);
        }
    }
    for (size_t i = 0; i < header->cells.count; i++) {
        if (!add_key(self, header->cells.at[i], header->where)) {
            return false;
        }
    }
    return true;
}

/* The last axis changes fastest. */
static void add_point(sweep *self, const char *core, axes all, uint64_t number) {
    cw_arena *arena = self->study.cli->arena;
    study_point *point = CW_PUSH(arena, self->study.points);
    const char **values = CW_NEW(arena, const char *, self->keys.count);
    *CW_PUSH(arena, self->values) = values;
    for (size_t i = all.count, end = self->keys.count; i--; number /= all.at[i].count) {
        const table_row *row = &all.at[i].at[number % all.at[i].count];
        end -= row->cells.count;
        memcpy(values + end, row->cells.at, row->cells.count * sizeof *values);
        point->where = row->where;
    }
    point->core = core;
    for (size_t i = 0; i < self->keys.count; i++) {
        if (values[i][0]) {
            *CW_PUSH(arena, point->sets) = cw_format(arena, "%s=%s", self->keys.at[i], values[i]);
        }
    }
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Floyd's algorithm: `count` different numbers below `total`, however large that is. */
static uint64_t *draw(cw_arena *arena, uint64_t count, uint64_t total, uint64_t seed) {
    uint64_t *numbers = CW_NEW(arena, uint64_t, count);
    cw_map drawn = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t top = total - count + i;
        uint64_t number = cw_random(&seed) % (top + 1);
        numbers[i] = cw_map_get(&drawn, &number, sizeof number) ? top : number;
        *cw_map_put(arena, &drawn, &numbers[i], sizeof number) = numbers;
    }
    qsort(numbers, count, sizeof *numbers, ascending);
    return numbers;
}

static bool add_baseline(sweep *self, const char *core) {
    cli_context *cli = self->study.cli;
    study_point *point = CW_PUSH(cli->arena, self->study.points);
    bool keys = strchr(self->baseline, '=');
    point->core = keys || !self->baseline[0] ? core : self->baseline;
    return !keys || table_split(&point->sets, cli->arena, self->baseline) ||
           cli_misuse(cli, "--baseline has a stray quote: %s", self->baseline);
}

bool sweep_add_points(sweep *self, const char *core) {
    cli_context *cli = self->study.cli;
    axes all = {0};
    bool good = !self->points_file || read_points_file(self, CW_PUSH(cli->arena, all));
    for (size_t i = 0; good && i < self->vary.count; i++) {
        good = read_vary(self, self->vary.at[i], CW_PUSH(cli->arena, all));
    }
    uint64_t total = 1;
    for (size_t i = 0; good && i < all.count; i++) {
        good = !__builtin_mul_overflow(total, all.at[i].count, &total) ||
               cli_misuse(cli, "the product has more than 2^64 points; vary fewer values");
    }
    if (!good) {
        return false;
    }
    uint64_t count = self->sample ? CW_MIN(self->sample, total) : total;
    if (count > STUDY_MOST_RUNS) {
        return cli_misuse(cli, "%" PRIu64 " points are more than the limit of %d; use --sample",
                          count, STUDY_MOST_RUNS);
    }
    const uint64_t *sample = count < total ? draw(cli->arena, count, total, self->seed) : NULL;
    for (uint64_t i = 0; i < count; i++) {
        add_point(self, core, all, sample ? sample[i] : i);
    }
    return !self->baseline || add_baseline(self, core);
}
