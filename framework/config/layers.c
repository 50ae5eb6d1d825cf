/* A core's files and options as a stack of layers, each of which overrides those below. */
#include "config.h"

#include <sys/stat.h>
#include <unistd.h>

/* A file whose includes are being read. */
typedef struct frame {
    const struct frame *outer;
    const char *name;
    unsigned depth;
    const char *triple, *mattr; /* for an importer */
    unsigned number;            /* if not 0, the layer of everything that it includes */
    bool included;
} frame;

static bool read_named(loader *load, scope *into, const char *name, cw_where where,
                       const frame *outer);

void cw_note_file(loader *load, const char *path) {
    void **known = cw_map_put(load->arena, &load->files, path, strlen(path));
    if (!*known) {
        *known = load;
        *CW_PUSH(load->arena, load->design->files) = path;
    }
}

static const char *first_given(const char *earlier, const cw_section *core, const char *name) {
    const cw_key *key = cw_section_key(core, name);
    return earlier || !key || !*key->value ? earlier : key->value;
}

static bool push(loader *load, scope *into, cw_ini ini, frame here) {
    const cw_section *core = cw_ini_section(&ini, "core");
    const cw_key *include = cw_section_key(core, "include");
    cw_words names = include ? cw_split(load->arena, include->value, ",") : (cw_words){0};
    here.triple = first_given(here.triple, core, "triple");
    here.mattr = first_given(here.mattr, core, "mattr");
    bool included = here.included;
    here.included = true;
    for (size_t i = 0; i < names.count; i++) {
        if (!read_named(load, into, names.at[i], include->where, &here)) {
            return false;
        }
    }
    unsigned number = here.number ? here.number : ++into->next_layer;
    *CW_PUSH(load->arena, into->layers) = (layer){ini, number, included};
    return true;
}

static bool parse_text(loader *load, cw_ini *ini, const char *name, const char *bytes) {
    cw_text text = {.next = cw_strdup(load->arena, bytes), .where = {name, 0}};
    text.end = text.next + strlen(bytes);
    return cw_ini_parse(ini, load->arena, &text, load->error);
}

static bool import(loader *load, cw_ini *ini, const frame *here, cw_where where) {
    cw_buffer buffer;
    bool good = cw_import(load->design->registry, here->name, here->triple, here->mattr, where,
                          cw_buffer_open(&buffer), load->error);
    char *bytes = cw_buffer_close(&buffer, load->arena);
    return good && parse_text(load, ini, here->name, bytes);
}

static void print_chain(cw_error *error, const frame *last) {
    if (last->outer && last->outer->name) {
        print_chain(error, last->outer);
        cw_fail_more(error, " -> ");
    }
    cw_fail_more(error, "%s", last->name);
}

/* Whether the file is still being read, or NULL for one not seen before. */
static bool **file_state(loader *load, scope *into, const char *name) {
    struct stat status;
    if (stat(name, &status) != 0) {
        return (bool **)cw_name_put(load->arena, &into->files, name);
    }
    uint64_t identity[] = {status.st_dev, status.st_ino};
    return (bool **)cw_map_put(load->arena, &into->files, identity, sizeof identity);
}

/* Adds to an error about a core's name, if an importer has a CPU of that name. Returns false. */
static bool suggest_import(loader *load, const char *name) {
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(load->design->registry, &count);
    for (size_t i = 0; i < count; i++) {
        frame trial = {.name = cw_format(load->arena, "%s:%s", types[i]->name, name)};
        cw_error first = *load->error;
        cw_ini ini;
        bool known = cw_is_kind(types[i], "importer") && import(load, &ini, &trial, (cw_where){0});
        *load->error = first;
        if (known) {
            return cw_fail_more(load->error, " ('%s' imports a CPU of that name)", trial.name);
        }
    }
    return false;
}

static bool read_named(loader *load, scope *into, const char *name, cw_where where,
                       const frame *outer) {
    static const char *const folders[] = {"", "cores", NULL};
    frame here = *outer;
    here.outer = outer;
    here.depth++;
    bool imported = name[strcspn(name, ":/")] == ':' &&
                    access(cw_path_beside(load->arena, where.file, name), F_OK) != 0;
    here.name = imported ? cw_strdup(load->arena, name)
                         : cw_registry_search(load->design->registry, load->arena, folders, name,
                                              where, load->error);
    if (!here.name) {
        return !strpbrk(name, "./ ") && suggest_import(load, name);
    }
    into->file = into->file ? into->file : here.name;
    bool **state = file_state(load, into, here.name);
    if (*state && **state) {
        cw_fail(load->error, where, "include cycle: ");
        print_chain(load->error, &here);
        return cw_fail_more(load->error, "; remove one of these includes");
    }
    if (*state) {
        return true; /* a second reading would undo what has overridden the first */
    }
    if (here.depth > MAX_INCLUDE_DEPTH || into->files.count > MAX_FILES) {
        return cw_fail(load->error, where,
                       "a core may include at most %d files, nested %d deep; join some of them",
                       MAX_FILES, MAX_INCLUDE_DEPTH);
    }
    bool *reading = *state = CW_NEW(load->arena, bool, 1);
    cw_ini ini;
    if (imported ? !import(load, &ini, &here, where)
                 : !cw_ini_read(&ini, load->arena, here.name, where, load->error)) {
        return !imported && !where.file && !strcasestr(name, ".ini") &&
               cw_fail_more(load->error, " (this file is read as a core; name the core first)");
    }
    if (!imported) {
        cw_note_file(load, here.name);
    }
    *reading = true;
    bool good = push(load, into, ini, here);
    *reading = false;
    return good;
}

static frame outermost(const loader *load) {
    return (frame){.triple = load->overrides.triple, .mattr = load->overrides.mattr};
}

bool cw_layers_read(loader *load, scope *into, const char *core, cw_where where) {
    frame outer = outermost(load);
    into->next_layer = (MAX_MODEL_DEPTH - into->depth) << 24;
    return read_named(load, into, core, where, &outer);
}

/* The dot that ends the section's name in SECTION.KEY. Only the keys of [wires] hold dots. */
static char *section_end(char *path) {
    for (char *word = path, *dot = NULL; (dot = strchr(word, '.')); word = dot + 1) {
        if (strncasecmp(word, "wires.", strlen("wires.")) == 0) {
            return dot;
        }
    }
    return strrchr(path, '.');
}

static bool push_set(loader *load, scope *top, const char *set) {
    cw_where where = {cw_format(load->arena, "--set %s", set), 0};
    char *value = cw_strdup(load->arena, set);
    char *path = cw_trim(strsep(&value, "="));
    char *dot = section_end(path);
    if (!value || !dot || dot == path || !dot[1]) {
        return cw_fail(load->error, where, "write SECTION.KEY=VALUE, such as rob.size=128");
    }
    *dot = '\0';
    cw_ini ini = {0};
    cw_section *section = CW_PUSH(load->arena, ini);
    *section = (cw_section){.name = cw_tidy_name(path), .where = where};
    *CW_PUSH(load->arena, section->keys) = (cw_key){cw_trim(dot + 1), cw_trim(value), where};
    return push(load, top, ini, outermost(load));
}

bool cw_layers_override(loader *load, scope *top) {
    cw_ini ini;
    if (load->overrides.text && (!parse_text(load, &ini, "--options", load->overrides.text) ||
                                 !push(load, top, ini, outermost(load)))) {
        return false;
    }
    for (size_t i = 0; i < load->overrides.sets.count; i++) {
        if (!push_set(load, top, load->overrides.sets.at[i])) {
            return false;
        }
    }
    return true;
}

/* [cpu1.rob] becomes the sub-model's [rob], and the keys of [cpu1] go to its [core]. */
static cw_ini share_of(loader *load, const cw_ini *ini, const char *name) {
    size_t length = strlen(name);
    cw_ini share = {0};
    for (size_t i = 0; i < ini->count; i++) {
        const cw_section *section = &ini->at[i];
        if (strncasecmp(section->name, name, length) != 0) {
            continue;
        }
        if (section->name[length] == '.') {
            *CW_PUSH(load->arena, share) = *section;
            share.at[share.count - 1].name += length + 1;
        }
        cw_section core = {.name = "core", .where = section->where};
        for (size_t k = 0; !section->name[length] && k < section->keys.count; k++) {
            if (!cw_same(section->keys.at[k].name, "model")) {
                *CW_PUSH(load->arena, core.keys) = section->keys.at[k];
            }
        }
        if (core.keys.count) {
            *CW_PUSH(load->arena, share) = core;
        }
    }
    return share;
}

bool cw_layers_forward(loader *load, const scope *from, const entry *section, scope *into) {
    for (size_t i = 0; i < from->layers.count; i++) {
        frame here = outermost(load);
        here.number = from->layers.at[i].number;
        here.included = from->layers.at[i].included;
        const char *const names[] = {"*", section->section.name};
        for (size_t n = 0; n < CW_COUNT(names) && here.number >= section->changed; n++) {
            cw_ini share = share_of(load, &from->layers.at[i].ini, names[n]);
            if (share.count && !push(load, into, share, here)) {
                return false;
            }
        }
    }
    return true;
}
