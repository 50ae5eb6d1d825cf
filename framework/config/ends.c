/* The ports that one end of a wire names: SECTION.PORT, *.PORT or @TYPE_OR_KIND.PORT. */
#include "config.h"

typedef struct query {
    loader *load;
    const cw_key *key;
    const char *port;
    bool input;
    ends *found;
} query;

const cw_port *cw_port_find(const cw_type *type, const char *name, bool input) {
    for (size_t i = 0; i < type->port_count; i++) {
        if ((type->ports[i].handler != NULL) == input && cw_same(type->ports[i].name, name)) {
            return &type->ports[i];
        }
    }
    return NULL;
}

static void offer_ports(cw_nearest *nearest, const cw_type *type, bool input) {
    for (size_t i = 0; i < type->port_count; i++) {
        if ((type->ports[i].handler != NULL) == input) {
            cw_nearest_offer(nearest, type->ports[i].name);
        }
    }
}

static bool fits(const cw_type *type, const char *pattern) {
    return pattern[0] == '*' || cw_same(type->name, pattern + 1) || cw_is_kind(type, pattern + 1);
}

/* A wildcard may match nothing, and name a kind that only plug-ins have, but not be misspelt. */
static bool check_spelling(const query *q, const char *pattern) {
    size_t count = 0;
    const cw_type *const *types = cw_registry_types(q->load->design->registry, &count);
    cw_nearest kinds = {.wrong = pattern + 1};
    cw_nearest ports = {.wrong = q->port};
    for (size_t i = 0; i < count; i++) {
        if (fits(types[i], pattern) && cw_port_find(types[i], q->port, q->input)) {
            return true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        cw_nearest_offer(&kinds, types[i]->name);
        cw_nearest_offer(&kinds, types[i]->kind ? types[i]->kind : types[i]->name);
        if (fits(types[i], pattern)) {
            offer_ports(&ports, types[i], q->input);
        }
    }
    if (pattern[0] == '@' && kinds.distance > NEAR_MISS) {
        return true;
    }
    bool known = pattern[0] == '*' || (kinds.best && kinds.distance == 0);
    return known ? cw_fail_unknown(q->load->error, q->key->where,
                                   q->input ? "input port" : "output port", &ports)
                 : cw_fail_unknown(q->load->error, q->key->where, "type or kind", &kinds);
}

static bool find_all(const query *q, const scope *within, const char *pattern) {
    const cw_design *design = q->load->design;
    q->found->wild = true;
    q->found->star = pattern[0] == '*';
    for (size_t i = 0; i < within->entries.count; i++) {
        size_t part = within->entries.at[i]->part;
        const cw_type *type = part == SIZE_MAX ? NULL : design->parts.at[part].type;
        const cw_port *port =
            type && fits(type, pattern) ? cw_port_find(type, q->port, q->input) : NULL;
        if (port) {
            *CW_PUSH(q->load->arena, q->found->list) = (end){part, port};
        }
    }
    return q->found->list.count || cw_registry_ships(design->registry, q->key->where.file) ||
           check_spelling(q, pattern);
}

static bool fail_unknown_port(const query *q, const cw_part *part) {
    cw_error *error = q->load->error;
    if (cw_port_find(part->type, q->port, !q->input)) {
        return cw_fail(error, q->key->where, "%s.%s is an %s; write OUTPUT = INPUT", part->name,
                       q->port, q->input ? "output" : "input");
    }
    cw_nearest nearest = {.wrong = q->port};
    offer_ports(&nearest, part->type, q->input);
    const char *what =
        cw_format(q->load->arena, "%s port of [%s]", q->input ? "input" : "output", part->name);
    return cw_fail_unknown(error, q->key->where, what, &nearest);
}

static bool fail_unknown_section(const query *q, const scope *within, const char *name) {
    cw_nearest nearest = {.wrong = name};
    for (size_t i = 0; i < within->entries.count; i++) {
        const entry *section = within->entries.at[i];
        if (section->part != SIZE_MAX || section->model) {
            cw_nearest_offer(&nearest, section->section.name);
        }
    }
    return cw_fail_unknown(q->load->error, q->key->where, "section", &nearest);
}

/* `path` is a section's name, after those of any sub-models. */
static bool find(const query *q, const scope *within, char *path) {
    const char *name = cw_trim(strsep(&path, "."));
    if (!path && (name[0] == '@' || strcmp(name, "*") == 0)) {
        return find_all(q, within, name);
    }
    const entry *section = cw_name_get(q->load->arena, &within->by_name, name);
    if (!section) {
        return fail_unknown_section(q, within, name);
    }
    if (path && section->model) {
        return find(q, section->model, path);
    }
    const cw_part *part =
        path || section->part == SIZE_MAX ? NULL : &q->load->design->parts.at[section->part];
    const cw_port *port = part ? cw_port_find(part->type, q->port, q->input) : NULL;
    if (port) {
        q->found->list.at = cw_copy(q->load->arena, &(end){section->part, port}, sizeof(end));
        q->found->list.count = q->found->list.room = 1;
        return true;
    }
    if (section->changed > q->key->layer) {
        q->found->removal = section->section.where;
        return true;
    }
    if (part) {
        return fail_unknown_port(q, part);
    }
    const char *problem = section->removed ? "has been removed; remove this wire too"
                          : section->model ? "is a sub-model; write MODEL.SECTION.PORT"
                          : path           ? "is no sub-model; write SECTION.PORT"
                                           : "is no component; name one that is";
    return cw_fail(q->load->error, q->key->where, "[%s] %s", name, problem);
}

bool cw_ends_find(loader *load, const scope *within, const cw_key *key, const char *text,
                  bool input, ends *found) {
    char *path = cw_strdup(load->arena, text);
    char *dot = strrchr(path, '.');
    *found = (ends){0};
    if (!dot || strpbrk(cw_trim(path), " \t")) {
        return cw_fail(load->error, key->where,
                       "'%s' is no port; write SECTION.PORT, with commas between inputs and +N "
                       "for a latency",
                       text);
    }
    *dot = '\0';
    query q = {load, key, dot + 1, input, found};
    return find(&q, within, path);
}
