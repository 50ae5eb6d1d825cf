/* Finds and loads the LLVM module for a triple or a CPU. */
#include "target.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

typedef struct family {
    const char *module, *rules;
    const char *prefixes; /* of its architectures' names, each ending in a space */
    const char *triple;   /* for a CPU that comes without one, */
    const char *feature;  /* unless it lacks this */
    const char *other_triple;
} family;

static const family families[] = {
    {"X86", "x86-64", "x86 amd64 i386 i486 i586 i686 ", "x86_64-unknown-linux-gnu"},
    {"AArch64", "aarch64", "aarch64 arm64 ", "aarch64-unknown-linux-gnu"},
    {"RISCV", "riscv", "riscv ", "riscv64-unknown-linux-gnu", "64bit",
     "riscv32-unknown-unknown-elf"},
    {"ARM", "arm", "arm thumb ", "thumb-unknown-none-eabi", "noarm", "arm-unknown-linux-gnueabihf"},
    {"PowerPC", "powerpc", "powerpc ppc ", "powerpc64le-unknown-linux-gnu"},
    {"SystemZ", "systemz", "s390x systemz ", "s390x-unknown-linux-gnu"},
    {"Mips", "mips", "mips ", "mips64el-unknown-linux-gnuabi64", "gp64",
     "mipsel-unknown-linux-gnu"},
    {"Sparc", "sparc", "sparc ", "sparc-unknown-linux-gnu"},
};

static const char *or_empty(const char *text) { return text ? text : ""; }

static const family *family_of(const char *name) {
    for (size_t i = 0; i < CW_COUNT(families); i++) {
        for (const char *prefix = families[i].prefixes; *prefix; prefix = strchr(prefix, ' ') + 1) {
            if (strncmp(name, prefix, strcspn(prefix, " ")) == 0) {
                return &families[i];
            }
        }
    }
    return NULL;
}

static char *module_path(const cw_registry *registry, const family *of, cw_arena *arena) {
    return cw_registry_path(registry, arena, cw_format(arena, "modules/llvm-%s.so", of->module));
}

/* A module stays loaded, since a cw_machine points into its tables. */
static const cw_llvm_api *load(const char *path, const family *of, cw_where where,
                               cw_error *error) {
    if (access(path, F_OK) != 0) {
        cw_fail(error, where,
                "this build of corewire has no LLVM support for %s; install llvm-22-dev or "
                "llvm-19-dev and build again, or run a .ops listing",
                of->module);
        return NULL;
    }
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const cw_llvm_api *(*entry)(void) = NULL;
    *(void **)&entry = module ? dlsym(module, CW_LLVM_ENTRY) : NULL;
    if (!entry || entry()->version != CW_LLVM_API_VERSION) {
        cw_fail(error, where, "cannot load %s (%s); build corewire again", path,
                entry ? "it is of another version" : dlerror());
        return NULL;
    }
    return entry();
}

static bool open_family(llvm_target *target, const cw_registry *registry, const family *of,
                        const llvm_choice *choice, cw_error *error) {
    llvm_close(target);
    target->rules_name = of->rules;
    target->api = load(module_path(registry, of, target->arena), of, choice->where, error);
    if (!target->api) {
        return false;
    }
    cw_llvm_options options = {
        or_empty(choice->triple), or_empty(choice->march), or_empty(choice->cpu),
        or_empty(choice->mattr),  target->arena,           cw_alloc};
    const char *problem = NULL;
    target->llvm = target->api->open(&options, &target->machine, &problem);
    return target->llvm ||
           cw_fail(error, choice->where, "cannot use the target '%s': %s; check the triple",
                   *options.march ? options.march : options.triple, problem);
}

static const family *named_family(const llvm_choice *choice, cw_error *error) {
    struct utsname host = {0};
    const char *name = *or_empty(choice->march) ? choice->march : or_empty(choice->triple);
    if (!*name && uname(&host) == 0) {
        name = host.machine;
    }
    const family *found = family_of(name);
    if (!found) {
        cw_fail(error, choice->where,
                "unsupported target '%s'; use one of X86, AArch64, RISCV, ARM, PowerPC, SystemZ "
                "and Mips, such as the triple aarch64-linux-gnu",
                name);
    }
    return found;
}

/* The triple of the first target that has the CPU, or NULL. */
static const char *triple_with_cpu(llvm_target *target, const cw_registry *registry,
                                   const char *cpu) {
    for (size_t i = 0; i < CW_COUNT(families); i++) {
        const family *of = &families[i];
        cw_error ignored;
        if (open_family(target, registry, of, &(llvm_choice){.triple = of->triple, .cpu = cpu},
                        &ignored) &&
            target->machine.known) {
            return !of->feature || target->api->has_feature(target->llvm, of->feature)
                       ? of->triple
                       : of->other_triple;
        }
    }
    return NULL;
}

/* Opens it without the features, so that LLVM complains of an unknown one only once a run. */
static const family *find(llvm_target *target, const cw_registry *registry, llvm_choice *choice,
                          cw_error *error) {
    llvm_choice plain = *choice;
    plain.mattr = NULL;
    const family *of = named_family(choice, error);
    if (!of || !open_family(target, registry, of, &plain, error)) {
        return NULL;
    }
    if (target->machine.known || !*or_empty(choice->cpu) || *or_empty(choice->triple) ||
        *or_empty(choice->march)) {
        return of;
    }
    choice->triple = plain.triple = triple_with_cpu(target, registry, choice->cpu);
    of = choice->triple ? family_of(choice->triple) : of;
    return open_family(target, registry, of, &plain, error) ? of : NULL;
}

bool llvm_open(llvm_target *target, const cw_registry *registry, llvm_choice choice,
               cw_arena *arena, cw_error *error) {
    target->arena = arena;
    const family *of = find(target, registry, &choice, error);
    target->rules = of ? rules_read(registry, of->rules, arena, error) : NULL;
    if (!target->rules) {
        return false;
    }
    cw_words all = rules_words(target->rules, "opcodes", "features");
    for (size_t i = all.count; choice.all_features && i-- > 0;) {
        choice.mattr = cw_format(arena, "+%s,%s", all.at[i], or_empty(choice.mattr));
    }
    return !*or_empty(choice.mattr) || open_family(target, registry, of, &choice, error);
}

bool llvm_require_model(const llvm_target *target, cw_where where, cw_error *error) {
    const cw_machine *machine = &target->machine;
    return machine->modelled ||
           cw_fail(error, where,
                   "LLVM %s has no %s '%s' for %s; `corewire-mca -mtriple=%s -mcpu=help` lists "
                   "the CPUs that it models",
                   machine->llvm_version, machine->known ? "scheduling model of the CPU" : "CPU",
                   machine->cpu, machine->triple, machine->triple);
}

bool llvm_open_for_core(llvm_target *target, const cw_registry *registry,
                        const cw_core_config *core, llvm_choice choice, cw_arena *arena,
                        cw_error *error) {
    static const char scheme[] = "llvm:";
    const cw_key *timing = cw_section_key(core->section, "timing");
    const cw_key *triple = cw_section_key(core->section, "triple");
    cw_where where = timing ? timing->where : choice.where;
    target->timed = *or_empty(core->timing);
    if (target->timed && strncasecmp(core->timing, scheme, strlen(scheme)) != 0) {
        return cw_fail(error, where, "unknown timing '%s'; write llvm:CPU", core->timing);
    }
    choice.cpu = target->timed ? core->timing + strlen(scheme) : choice.cpu;
    choice.where = triple ? triple->where : choice.where;
    return llvm_open(target, registry, choice, arena, error) &&
           (!target->timed || llvm_require_model(target, where, error));
}

void llvm_close(llvm_target *target) {
    if (target->llvm) {
        target->api->close(target->llvm);
        target->llvm = NULL;
    }
}

bool cw_machine_query(const cw_registry *registry, const char *triple, const char *march,
                      const char *cpu, const char *mattr, cw_arena *arena, cw_machine *machine,
                      cw_error *error) {
    llvm_target target = {.arena = arena};
    llvm_choice choice = {.triple = triple, .march = march, .cpu = cpu, .mattr = mattr};
    bool found = find(&target, registry, &choice, error);
    *machine = target.machine;
    llvm_close(&target);
    return found;
}

bool cw_machine_help(const cw_registry *registry, const char *triple, FILE *out, cw_error *error) {
    llvm_target target = {.arena = cw_arena_new()};
    bool found = find(&target, registry, &(llvm_choice){.triple = triple}, error);
    if (found) {
        target.api->help(target.llvm, out);
    }
    llvm_close(&target);
    cw_arena_free(target.arena);
    return found;
}

const char **cw_machine_expand_flags(const cw_registry *registry, const char *const *words,
                                     cw_arena *arena, cw_error *error) {
    llvm_target target = {.arena = arena};
    const char **expanded = NULL;
    const char *problem = NULL;
    if (find(&target, registry, &(llvm_choice){0}, error) &&
        !(expanded = target.api->expand_flags(target.llvm, words, &problem))) {
        cw_fail(error, (cw_where){"error", 0}, "%s", problem);
    }
    llvm_close(&target);
    return expanded;
}

const cw_machine_instr *cw_machine_instr_of(const cw_input *input, const cw_desc *desc) {
    bool ours = input && input->origin_kind && strcmp(input->origin_kind, CW_MACHINE_ORIGIN) == 0;
    return ours ? desc->origin : NULL;
}

size_t cw_machine_encode(const cw_machine_instr *instr, uint8_t bytes[CW_MAX_ENCODING]) {
    const llvm_target *target = (const llvm_target *)instr->machine;
    return instr->instr ? target->api->encode(target->llvm, instr->instr, bytes) : 0;
}
