/* Extra cost for the forms of an instruction that its opcode does not tell apart, or for what many
 * opcodes have in common: a lea of three parts, or any load into a vector register. */
#include <corewire/amendment.h>

#include <fnmatch.h>

typedef struct surcharge {
    cw_component base;
    cw_words ops, text;
    const char *registers, *unit;
    unsigned access, cycles, latency, uops;

    int number;    /* of the unit */
    bool *members; /* of that class of registers, by register */
    size_t member_count;
} surcharge;

static bool is_member(const surcharge *self, cw_reg reg) {
    return reg < self->member_count && self->members[reg];
}

static bool has_register(const surcharge *self, const cw_desc *desc) {
    bool found = false;
    for (size_t i = 0; i < desc->read_count; i++) {
        found |= is_member(self, desc->reads[i].reg);
    }
    for (size_t i = 0; i < desc->write_count; i++) {
        found |= is_member(self, desc->writes[i].reg);
    }
    return found;
}

static bool has_text(const surcharge *self, const cw_desc *desc) {
    for (size_t i = 0; desc->text && i < self->text.count; i++) {
        if (fnmatch(self->text.at[i], desc->text, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return false;
}

static void amend(void *state, cw_desc *desc) {
    static const uint32_t accesses[] = {0, CW_LOAD, CW_STORE};
    const surcharge *self = state;
    if ((self->access && !(desc->flags & accesses[self->access])) ||
        (self->registers && !has_register(self, desc)) ||
        (self->ops.count && !cw_desc_matches(desc, &self->ops)) ||
        (self->text.count && !has_text(self, desc))) {
        return;
    }
    desc->uops = cw_more(desc->uops, self->uops);
    cw_lengthen(desc, self->latency);
    cw_use *use = desc->uses;
    while (self->unit && use < desc->uses + desc->use_count && use->unit != self->number) {
        use++;
    }
    if (self->unit && use == desc->uses + desc->use_count) {
        use = cw_desc_add_use(self->base.core, desc);
    }
    if (self->unit && use) {
        use->unit = (uint8_t)self->number;
        use->cycles = cw_more(use->cycles, self->cycles);
    }
}

static void begin(void *state) {
    surcharge *self = state;
    const cw_register_class *class = NULL;
    if (self->registers &&
        !cw_register_class_find(&self->base, "registers", self->registers, &class)) {
        cw_abandon(&self->base);
    }
    self->member_count = class ? self->base.core->isa->register_count : 0;
    self->members = CW_NEW(self->base.arena, bool, self->member_count);
    for (size_t i = 0; class && i < class->count; i++) {
        self->members[class->members[i]] = true;
    }
}

static bool init(void *state) {
    surcharge *self = state;
    return !self->unit || cw_unit_named(&self->base, "unit", self->unit, &self->number);
}

static const cw_param params[] = {
    CW_WORDS(surcharge, ops, .help = "it applies only to these patterns, as in [op]"),
    CW_WORDS(surcharge, text, .help = "only where the printed text matches; ? stands for a comma"),
    CW_TEXT(surcharge, registers, .help = "only with a register of this class, such as fp"),
    CW_CHOICE(surcharge, access, .choices = "any|load|store", .help = "only to those that do so"),
    CW_TEXT(surcharge, unit, .help = "a unit that they take too"),
    CW_UINT(surcharge, cycles, .init = 1, .min = 1, .max = 1024, .help = "for this long"),
    CW_UINT(surcharge, latency, .max = 1024, .help = "cycles more until their results"),
    CW_UINT(surcharge, uops, .max = 1024, .help = "micro-ops more"),
};

CW_TYPE(surcharge, surcharge, .kind = "amendment", CW_PARAMS(params), .init = init, .begin = begin,
        .amend = amend, .help = "extra cost for some forms of instruction");
