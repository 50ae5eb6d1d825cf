/* Looks a plug-in's tables over for slips that compile, and would corrupt memory when used. */
#include "config.h"

#define BEFORE_BASE "lies where `cw_component base` belongs; make that the struct's first member"

/* What is wrong with a row, or NULL. */
static const char *param_fault(const cw_param *param) {
    static const size_t sizes[] = {
        [CW_PARAM_UINT] = sizeof(unsigned),   [CW_PARAM_SIZE] = sizeof(uint64_t),
        [CW_PARAM_BOOL] = sizeof(bool),       [CW_PARAM_REAL] = sizeof(double),
        [CW_PARAM_TEXT] = sizeof(char *),     [CW_PARAM_PATH] = sizeof(char *),
        [CW_PARAM_WORDS] = sizeof(cw_words),  [CW_PARAM_CHOICE] = sizeof(unsigned),
        [CW_PARAM_POLICY] = sizeof(cw_policy)};
    if (param->offset < sizeof(cw_component)) {
        return BEFORE_BASE;
    }
    if (param->field_size && param->field_size < sizes[param->type]) {
        return "is too small for its row; give it the C type that corewire/ini.h names";
    }
    if (param->type == CW_PARAM_CHOICE && !param->choices) {
        return "has no choices; add .choices = \"a|b\" to its row";
    }
    return param->type == CW_PARAM_POLICY && !param->kind ? "has no kind; add .kind to its row"
                                                          : NULL;
}

static bool fail_row(const cw_type *type, const char *row, const char *fault, cw_where where,
                     cw_error *error) {
    return cw_fail(error, where, "in the plug-in's type '%s', '%s' %s", type->name, row, fault);
}

static bool check_rows(const cw_type *type, cw_where where, cw_error *error) {
    for (size_t i = 0; i < type->param_count; i++) {
        const char *fault = param_fault(&type->params[i]);
        if (fault) {
            return fail_row(type, type->params[i].name, fault, where, error);
        }
    }
    for (size_t i = 0; i < type->port_count; i++) {
        if (!type->ports[i].handler && type->ports[i].offset < sizeof(cw_component)) {
            return fail_row(type, type->ports[i].name, BEFORE_BASE, where, error);
        }
    }
    for (size_t i = 0; i < type->counter_count; i++) {
        if (type->counters[i].offset < sizeof(cw_component)) {
            return fail_row(type, type->counters[i].name, BEFORE_BASE, where, error);
        }
    }
    return true;
}

bool cw_plugin_check(const cw_plugin *plugin, const char *path, cw_where where, cw_error *error) {
    if (!plugin) {
        return cw_fail(error, where, "'%s' is no corewire plug-in; list its types in CW_PLUGIN()",
                       path);
    }
    if (plugin->abi_version != CW_ABI_VERSION) {
        return cw_fail(error, where,
                       "'%s' was built for ABI version %u, and this corewire has version %d; "
                       "rebuild it against the installed headers",
                       path, plugin->abi_version, CW_ABI_VERSION);
    }
    for (const cw_type *const *type = plugin->types; *type; type++) {
        if (!(*type)->name || (*type)->size < sizeof(cw_component)) {
            return cw_fail(error, where,
                           "a type in '%s' lacks its name or its `cw_component base`; declare it "
                           "with CW_TYPE()",
                           path);
        }
        if (!check_rows(*type, where, error)) {
            return false;
        }
    }
    return true;
}
