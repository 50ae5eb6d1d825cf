/* Keys into checked fields of a struct, and back. */
#include "config.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

static const char multiples[] = "KMG";

/* "64", "0x40", "32K", "32 KB" or "32 KiB". */
static bool parse_size(const char *text, cw_arena *arena, uint64_t *value) {
    if (cw_parse_uint(text, value)) {
        return true;
    }
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " \t");
    const char *multiple = *unit ? strchr(multiples, toupper((unsigned char)*unit)) : NULL;
    if (!multiple || (unit[1] && !cw_same(unit + 1, "B") && !cw_same(unit + 1, "iB"))) {
        return false;
    }
    return cw_parse_uint(cw_strndup(arena, text, digits), value) &&
           !__builtin_mul_overflow(*value, CW_BIT(10 * (multiple - multiples + 1)), value);
}

static void store_whole(const cw_param *param, void *field, uint64_t value) {
    if (param->type == CW_PARAM_SIZE) {
        *(uint64_t *)field = value;
    } else if (param->type == CW_PARAM_BOOL) {
        *(bool *)field = value != 0;
    } else {
        *(unsigned *)field = (unsigned)value;
    }
}

static bool set_number(const cw_param *param, void *field, const cw_key *key, cw_arena *arena,
                       cw_error *error) {
    uint64_t max = param->max ? param->max : UINT64_MAX;
    if (param->type == CW_PARAM_UINT) {
        max = param->max ? CW_MIN(param->max, UINT_MAX) : CW_UINT_LIMIT;
    }
    uint64_t value = 0;
    bool number = parse_size(key->value, arena, &value);
    if (number && value >= param->min && value <= max) {
        store_whole(param, field, value);
        return true;
    }
    const char *digits = key->value + (key->value[0] == '-');
    number |= *digits && !digits[strspn(digits, "0123456789")];
    return cw_fail(
        error, key->where, "%s = %.80s is %s; give a whole number from %" PRIu64 " to %" PRIu64,
        param->name, key->value, number ? "out of range" : "not a whole number", param->min, max);
}

static bool set_bool(const cw_param *param, bool *field, const cw_key *key, cw_error *error) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < CW_COUNT(words); i++) {
        if (cw_same(key->value, words[i])) {
            *field = i % 2;
            return true;
        }
    }
    return cw_fail(error, key->where, "%s = %.80s is not a switch; give yes or no", param->name,
                   key->value);
}

static bool set_real(const cw_param *param, double *field, const cw_key *key, cw_error *error) {
    char *rest = NULL;
    double value = strtod(key->value, &rest);
    if (rest == key->value || *rest || !isfinite(value)) {
        return cw_fail(error, key->where, "%s = %.80s is not a number; give one such as 0.5",
                       param->name, key->value);
    }
    if (value < (double)param->min || (param->max && value > (double)param->max)) {
        cw_fail(error, key->where, "%s = %.80s is out of range; give at least %" PRIu64,
                param->name, key->value, param->min);
        return param->max && cw_fail_more(error, " and at most %" PRIu64, param->max);
    }
    *field = value;
    return true;
}

static bool set_choice(const cw_param *param, unsigned *field, const cw_key *key, cw_arena *arena,
                       cw_error *error) {
    cw_words choices = cw_split(arena, param->choices, "|");
    cw_nearest nearest = {.wrong = key->value};
    for (unsigned i = 0; i < choices.count; i++) {
        if (cw_same(choices.at[i], key->value)) {
            *field = i;
            return true;
        }
        cw_nearest_offer(&nearest, choices.at[i]);
    }
    cw_fail_unknown(error, key->where, param->name, &nearest);
    return cw_nearest_guess(&nearest) && cw_fail_more(error, " The choices are %s", param->choices);
}

bool cw_param_set(const cw_param *param, void *state, const cw_key *key, cw_arena *arena,
                  cw_error *error) {
    void *field = (char *)state + param->offset;
    const char *text = *key->value ? key->value : NULL;
    if (!text && (param->required || param->type < CW_PARAM_TEXT || param->type > CW_PARAM_WORDS)) {
        return cw_fail(error, key->where, "'%s' has no value; give one after the '='", param->name);
    }
    switch (param->type) {
    case CW_PARAM_UINT:
    case CW_PARAM_SIZE:
        return set_number(param, field, key, arena, error);
    case CW_PARAM_BOOL:
        return set_bool(param, field, key, error);
    case CW_PARAM_REAL:
        return set_real(param, field, key, error);
    case CW_PARAM_CHOICE:
        return set_choice(param, field, key, arena, error);
    case CW_PARAM_TEXT:
        *(const char **)field = text;
        break;
    case CW_PARAM_PATH:
        *(const char **)field =
            text && !cw_same(text, "-") ? cw_path_beside(arena, key->where.file, text) : text;
        break;
    case CW_PARAM_WORDS:
        *(cw_words *)field = cw_split(arena, key->value, ",");
        break;
    case CW_PARAM_POLICY:
        *(cw_policy *)field = (cw_policy){.name = cw_same(key->value, "none") ? NULL : text};
        break;
    }
    return true;
}

static bool set_default(const cw_param *param, void *state, cw_where where, cw_arena *arena,
                        cw_error *error) {
    if (param->text) {
        cw_key key = {param->name, param->text, {param->type == CW_PARAM_PATH ? NULL : where.file}};
        return cw_param_set(param, state, &key, arena, error);
    }
    void *field = (char *)state + param->offset;
    if (param->type == CW_PARAM_REAL) {
        *(double *)field = (double)param->init;
    } else if (param->type < CW_PARAM_REAL || param->type == CW_PARAM_CHOICE) {
        store_whole(param, field, param->init);
    }
    return true;
}

static bool fail_unknown_key(const cw_param *params, size_t count, const cw_section *section,
                             const cw_key *key, cw_error *error) {
    cw_nearest nearest = {.wrong = key->name};
    for (size_t i = 0; i < count; i++) {
        cw_nearest_offer(&nearest, params[i].name);
    }
    cw_fail(error, key->where, "unknown key '%s' in [%s]", key->name, section->name);
    if (!count) {
        return cw_fail_more(error, "; it takes no parameters");
    }
    if (cw_nearest_guess(&nearest) || count <= CW_COUNT(nearest.offered)) {
        return cw_fail_suggest(error, &nearest);
    }
    return cw_fail_more(error, "; `corewire describe` lists the keys of each type");
}

bool cw_params_read(const cw_param *params, size_t count, void *state, const cw_section *section,
                    bool open, cw_arena *arena, cw_error *error) {
    cw_where where = section ? section->where : (cw_where){0};
    for (size_t i = 0; i < count; i++) {
        if (!set_default(&params[i], state, where, arena, error)) {
            return false;
        }
    }
    for (size_t k = 0; section && k < section->keys.count; k++) {
        const cw_key *key = &section->keys.at[k];
        size_t i = 0;
        while (i < count && !cw_same(params[i].name, key->name)) {
            i++;
        }
        if (i == count && !open) {
            return fail_unknown_key(params, count, section, key, error);
        }
        if (i < count && !cw_param_set(&params[i], state, key, arena, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (params[i].required && !cw_section_key(section, params[i].name)) {
            return cw_fail(error, where, "the key '%s' is missing; add it (%s)", params[i].name,
                           params[i].help ? params[i].help : "it has no default");
        }
    }
    return true;
}

static const char *show_size(uint64_t value, cw_arena *arena) {
    int multiple = 0;
    for (; value && value % 1024 == 0 && multiples[multiple]; multiple++) {
        value /= 1024;
    }
    return cw_format(arena, "%" PRIu64 "%.*s", value, multiple > 0,
                     &multiples[CW_MAX(multiple, 1) - 1]);
}

static const char *show_words(const cw_words *words, cw_arena *arena) {
    size_t size = 1;
    for (size_t i = 0; i < words->count; i++) {
        size += strlen(words->at[i]) + 2;
    }
    char *text = cw_alloc(arena, 1, size);
    char *rest = text;
    for (size_t i = 0; i < words->count; i++) {
        rest = stpcpy(stpcpy(rest, i ? ", " : ""), words->at[i]);
    }
    return text;
}

const char *cw_param_show(const cw_param *param, const void *state, cw_arena *arena) {
    const void *field = (const char *)state + param->offset;
    switch (param->type) {
    case CW_PARAM_UINT:
        return cw_format(arena, "%u", *(const unsigned *)field);
    case CW_PARAM_SIZE:
        return show_size(*(const uint64_t *)field, arena);
    case CW_PARAM_BOOL:
        return *(const bool *)field ? "yes" : "no";
    case CW_PARAM_REAL:
        return cw_format(arena, "%.15g", *(const double *)field);
    case CW_PARAM_WORDS:
        return show_words(field, arena);
    case CW_PARAM_CHOICE:
        return cw_split(arena, param->choices, "|").at[*(const unsigned *)field];
    case CW_PARAM_POLICY:
        return ((const cw_policy *)field)->name ? ((const cw_policy *)field)->name : "none";
    default:
        return *(const char *const *)field ? *(const char *const *)field : "";
    }
}
