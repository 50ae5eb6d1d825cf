/* Renames some of the flags apart from the rest, as x86 cores do with the carry. The group becomes
 * a register of its own, which writers of the flags write too and readers read where they need it.
 */
#include <corewire/core.h>

#include <strings.h>

typedef struct flag_group {
    cw_component base;
    cw_words kept_by, written_alone_by, read_alone_by, also_read_by;

    const cw_register_class *flags;
    cw_reg group;
} flag_group;

static bool is_flags(const flag_group *self, cw_reg reg) {
    for (size_t i = 0; self->flags && i < self->flags->count; i++) {
        if (self->flags->members[i] == reg) {
            return true;
        }
    }
    return false;
}

static void amend(void *state, cw_desc *desc) {
    flag_group *self = state;
    for (size_t i = 0, count = desc->read_count; i < count; i++) {
        if (!is_flags(self, desc->reads[i].reg)) {
            continue;
        }
        cw_read *read = cw_desc_matches(desc, &self->read_alone_by) ? &desc->reads[i]
                        : cw_desc_matches(desc, &self->also_read_by)
                            ? cw_desc_add_read(self->base.core, desc)
                            : NULL;
        if (read) {
            *read = desc->reads[i];
            read->reg = self->group;
        }
    }
    for (size_t i = 0, count = desc->write_count; i < count; i++) {
        if (!is_flags(self, desc->writes[i].reg) || cw_desc_matches(desc, &self->kept_by)) {
            continue;
        }
        cw_write *write = cw_desc_matches(desc, &self->written_alone_by)
                              ? &desc->writes[i]
                              : cw_desc_add_write(self->base.core, desc);
        if (write) {
            *write = desc->writes[i];
            write->reg = self->group;
        }
    }
}

static void begin(void *state) {
    flag_group *self = state;
    const cw_isa *isa = self->base.core->isa;
    for (size_t i = 0; i < isa->class_count; i++) {
        self->flags =
            strcasecmp(isa->classes[i].name, "flags") == 0 ? &isa->classes[i] : self->flags;
    }
    self->group = cw_core_add_register(self->base.core, self->base.name);
}

static const cw_param params[] = {
    CW_WORDS(flag_group, kept_by,
             .help = "patterns for writers of the flags that leave this group alone"),
    CW_WORDS(flag_group, written_alone_by, .help = "for those that write only this group"),
    CW_WORDS(flag_group, read_alone_by, .help = "for readers that need only this group"),
    CW_WORDS(flag_group, also_read_by, .help = "for those that need it and the rest"),
};

CW_TYPE(flag_group, flag_group, .kind = "amendment", CW_PARAMS(params), .begin = begin,
        .amend = amend, .help = "a group of flags that is renamed apart from the others");
