/* INI text into sections of keys.
 *
 * Left to itself, inih joins an indented line to the key above, keeps "# comments" in values,
 * splits long lines, cuts long section names and skips empty sections; the switches for some of
 * that exist only in Debian's build. So the reader here hands it one clean, short line at a time,
 * and keeps the section names and the ends of long lines itself. */
#include "config.h"

#include <ctype.h>
#include <ini.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct parser {
    cw_ini *ini;
    cw_arena *arena;
    cw_text *text;
    cw_error *error;
    cw_map sections; /* lower-case name -> its position in `ini` */
    cw_map keys;     /* position and lower-case name -> its line */
    size_t current;  /* the open section, or SIZE_MAX */
    char *line;      /* the whole of the key line that inih has the start of, until it answers */
    bool failed;
} parser;

/* A comment starts a line or follows white space, outside a value in double quotes. */
static char *without_comment(char *line) {
    char before = ' ';
    for (char *at = line; *at; at++) {
        char *closing = *at == '"' && before == '=' ? strchr(at + 1, '"') : NULL;
        if (closing) {
            at = closing;
        } else if ((*at == ';' || *at == '#') &&
                   (at == line || isspace((unsigned char)at[-1]) ||
                    (before == ']' && line[strspn(line, " \t")] == '['))) {
            *at = '\0';
            break;
        }
        if (!isspace((unsigned char)*at)) {
            before = *at;
        }
    }
    return cw_trim(line);
}

char *cw_tidy_name(char *name) {
    name = cw_trim(name);
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (!isspace((unsigned char)*from)) {
            *to++ = *from;
        } else if (to[-1] != ' ') {
            *to++ = ' ';
        }
    }
    *to = '\0';
    return name;
}

static bool open_section(parser *p, char *line) {
    cw_where where = p->text->where;
    char *last = line + strlen(line) - 1;
    if (*last != ']') {
        return cw_fail(p->error, where, "%s; write [NAME] on a line of its own",
                       strchr(line, ']') ? "text follows the section's name"
                                         : "the section's name lacks its ']'");
    }
    *last = '\0';
    const char *name = cw_tidy_name(line + 1);
    if (!*name) {
        return cw_fail(p->error, where, "the section has no name; write [NAME]");
    }
    void **known = cw_name_put(p->arena, &p->sections, name);
    if (!*known) {
        *CW_PUSH(p->arena, *p->ini) = (cw_section){.name = name, .where = where};
        *known = cw_copy(p->arena, &p->ini->count, sizeof(size_t));
    }
    p->current = *(size_t *)*known - 1;
    return true;
}

static char *read_line(char *buffer, int size, void *self) {
    parser *p = self;
    if (p->line && !p->failed) {
        cw_fail(p->error, p->text->where,
                "'%.60s' is neither [SECTION] nor KEY = VALUE; a value stays on one line, and a "
                "comment starts with ';' or '#'",
                p->line);
        p->failed = true;
    }
    for (char *line = NULL; !p->failed && (line = cw_text_line(p->text));) {
        line = without_comment(line);
        if (strstr(line, NO_BREAK_SPACE) && !strchr(line, '"')) {
            p->failed = !cw_fail(
                p->error, p->text->where,
                "this line has a no-break space, as text from a web page may; type a plain one");
        } else if (*line == '[') {
            p->failed = !open_section(p, line);
        } else if (*line) {
            /* Room is left for a line's end, or newer versions take the line for a split one. */
            size_t length = strnlen(line, (size_t)size - 3);
            memcpy(buffer, line, length);
            buffer[length] = '\0';
            p->line = line;
            return buffer;
        }
    }
    return NULL;
}

static const char *without_quotes(char *value) {
    size_t length = strlen(value);
    if (value[0] != '"' || strchr(value + 1, '"') != value + length - 1) {
        return value;
    }
    value[length - 1] = '\0';
    return value + 1;
}

static bool check_new(parser *p, const cw_section *section, const cw_key *key) {
    size_t length = strlen(key->name);
    char *id = cw_alloc(p->arena, 1, sizeof p->current + length);
    memcpy(id, &p->current, sizeof p->current);
    for (size_t i = 0; i < length; i++) {
        id[sizeof p->current + i] = (char)tolower((unsigned char)key->name[i]);
    }
    void **seen = cw_map_put(p->arena, &p->keys, id, sizeof p->current + length);
    if (*seen) {
        return cw_fail(p->error, key->where, "'%s' is given twice in [%s], first on line %u; %s",
                       key->name, section->name, cw_section_key(section, key->name)->where.line,
                       cw_same(section->name, "wires") ? "list all its inputs on one line"
                       : cw_same(key->name, "include") ? "list all on one line, with commas"
                                                       : "keep one of them");
    }
    *seen = id;
    return true;
}

/* `length` is that of the name that inih found; the value comes from the uncut line. */
static bool add_key(parser *p, char *line, size_t length) {
    char *separator = line + length + strcspn(line + length, "=:");
    cw_key key = {.name = line, .where = p->text->where};
    if (!length) {
        return cw_fail(p->error, key.where, "the key has no name; write KEY = VALUE");
    }
    if (*separator == ':' && strchr(separator, '=')) {
        return cw_fail(p->error, key.where, "a key's name cannot hold ':'; write KEY = VALUE");
    }
    key.value = without_quotes(cw_trim(separator + 1));
    line[length] = '\0';
    if (p->current == SIZE_MAX) {
        return cw_fail(p->error, key.where, "'%s' is outside any section; put [NAME] above it",
                       key.name);
    }
    cw_section *section = &p->ini->at[p->current];
    if (!check_new(p, section, &key)) {
        return false;
    }
    *CW_PUSH(p->arena, section->keys) = key;
    return true;
}

static int on_key(void *self, const char *section, const char *name, const char *value) {
    (void)section;
    parser *p = self;
    if (name && value) {
        p->failed = !add_key(p, p->line, strlen(name));
        p->line = NULL;
    }
    return !p->failed;
}

bool cw_ini_parse(cw_ini *ini, cw_arena *arena, cw_text *text, cw_error *error) {
    *ini = (cw_ini){0};
    parser p = {.ini = ini, .arena = arena, .text = text, .error = error, .current = SIZE_MAX};
    int status = ini_parse_stream(read_line, &p, on_key, &p);
    if (status && !p.failed) {
        return cw_fail(error, text->where, "cannot read this line; write KEY = VALUE");
    }
    return !p.failed;
}

bool cw_ini_read(cw_ini *ini, cw_arena *arena, const char *path, cw_where asked, cw_error *error) {
    cw_text text;
    return cw_text_read(&text, arena, path, asked, error) && cw_ini_parse(ini, arena, &text, error);
}

const cw_section *cw_ini_section(const cw_ini *ini, const char *name) {
    for (size_t i = 0; i < ini->count; i++) {
        if (cw_same(ini->at[i].name, name)) {
            return &ini->at[i];
        }
    }
    return NULL;
}

const cw_key *cw_section_key(const cw_section *section, const char *name) {
    for (size_t i = 0; section && i < section->keys.count; i++) {
        if (cw_same(section->keys.at[i].name, name)) {
            return &section->keys.at[i];
        }
    }
    return NULL;
}
