/* corewire-mca: llvm-mca's command line in front of one design, and one model for each region. */
#include "cli/common/simulate.h"
#include "cli/mca/overrides.h"
#include "cli/mca/schema.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct job {
    cli_context *cli;
    mca_flags flags;
    const char *mattr;
    cw_machine machine;
    cw_design *design;
    cw_input *input;
    cw_output output;
} job;

static const cw_where nowhere = {"error", 0};

static bool report_region(job *self, cw_model *model, size_t region) {
    cli_outcome outcome = self->flags.tables ? CLI_FINISHED : cli_simulate(model);
    if (outcome == CLI_FAILED) {
        return false;
    }
    size_t cores;
    const char *name = cw_model_cores(model, &cores)->stream.region;
    FILE *out = self->output.file;
    if (self->flags.json.on) {
        mca_json_write_region(model, region, out);
        if (outcome == CLI_PARTIAL || region + 1 == self->input->regions) {
            mca_json_write_end(&self->flags, &self->machine, model, outcome == CLI_PARTIAL, out);
        }
    } else {
        if (name) {
            fprintf(out, "\n[%zu] Code Region%s%s\n\n", region, *name ? " - " : "", name);
        }
        if (outcome == CLI_PARTIAL) {
            cli_mark_partial(model, out);
        }
        cw_model_report(model, out);
    }
    return outcome == CLI_FINISHED || cli_fail_quietly(self->cli, CLI_INTERRUPTED);
}

static bool report_regions(job *self) {
    cw_error *error = &self->cli->error;
    if (!cw_output_open(&self->output, self->flags.output, error)) {
        return false;
    }
    bool good = true;
    for (size_t region = 0; good && region < self->input->regions; region++) {
        cw_model *model = cw_model_new(self->design, self->input, region, NULL, error);
        good = model && report_region(self, model, region);
        cw_model_free(model);
    }
    if (good || error->status == CLI_INTERRUPTED) {
        good &= cw_output_commit(&self->output, error);
    }
    cw_output_discard(&self->output);
    return good;
}

static const char *joined(cw_arena *arena, cw_words words) {
    const char *text = words.count ? words.at[0] : NULL;
    for (size_t i = 1; i < words.count; i++) {
        text = cw_format(arena, "%s,%s", text, words.at[i]);
    }
    return text;
}

static bool choose_cpu(job *self) {
    cli_context *cli = self->cli;
    const mca_flags *flags = &self->flags;
    cw_machine *machine = &self->machine;
    /* A named CPU is the host target's, as in llvm-mca, unless only another target has it. */
    if (!cw_machine_query(cli->registry, flags->triple, flags->march, flags->cpu, self->mattr,
                          cli->arena, machine, &cli->error)) {
        return false;
    }
    if (!machine->known) {
        fprintf(stderr,
                "'%s' is not a recognized processor for this target; -mcpu=help lists them\n",
                machine->cpu);
        return cli_fail_quietly(cli, 1);
    }
    return machine->modelled ||
           cw_fail(&cli->error, nowhere,
                   "unable to find instruction-level scheduling information for target triple '%s' "
                   "and cpu '%s'.",
                   machine->triple, machine->cpu);
}

/* A core of the user's own says for itself which pipeline it has. */
static bool inspect_core(job *self) {
    cli_context *cli = self->cli;
    cw_overrides target = {.triple = self->flags.triple, .mattr = self->mattr};
    cw_design *design = cw_design_load(cli->registry, self->flags.core, &target, &cli->error);
    if (!design) {
        return false;
    }
    const char *triple = design->cores.at[0].triple;
    self->machine = (cw_machine){.cpu = self->flags.core,
                                 .triple = triple ? cw_strdup(cli->arena, triple) : NULL};
    for (size_t i = 0; i < design->parts.count; i++) {
        self->machine.out_of_order |= strcmp(design->parts.at[i].name, "dispatch") == 0;
    }
    cw_design_free(design);
    return true;
}

static bool analyse(job *self) {
    cli_context *cli = self->cli;
    const mca_flags *flags = &self->flags;
    if (strcmp(flags->input, "-") != 0 && access(flags->input, R_OK) != 0) {
        return cw_fail(&cli->error, nowhere, "%s: %s", flags->input, strerror(errno));
    }
    if (!(flags->core ? inspect_core(self) : choose_cpu(self))) {
        return false;
    }
    const char *core =
        flags->core ? flags->core : cw_format(cli->arena, "llvm:%s", self->machine.cpu);
    cw_overrides overrides = mca_overrides(cli->arena, flags, &self->machine, self->mattr);
    cw_request request = {.path = flags->input, .iterations = flags->iterations};
    self->design = cw_design_load(cli->registry, core, &overrides, &cli->error);
    self->input = self->design ? cw_input_open(self->design, NULL, &request, &cli->error) : NULL;
    bool good = self->input && report_regions(self);
    cw_input_close(self->input);
    cw_design_free(self->design);
    return good;
}

static void show_version(job *self) {
    cli_context *cli = self->cli;
    cw_error ignored;
    printf("corewire-mca %s\n", PACKAGE_VERSION);
    if (cw_machine_query(cli->registry, NULL, NULL, "native", NULL, cli->arena, &self->machine,
                         &ignored)) {
        printf("  LLVM version %s\n  Default target: %s\n  Host CPU: %s\n",
               self->machine.llvm_version, self->machine.triple, self->machine.cpu);
    }
    puts("  Targets: X86, AArch64, RISCV, ARM, PowerPC, SystemZ, Mips");
}

static bool expand_flag_files(cli_context *cli) {
    bool any = false;
    for (int i = 1; i < cli->argc; i++) {
        any |= cli->argv[i][0] == '@';
    }
    if (!any) {
        return true;
    }
    cli->argv = (char **)(uintptr_t)cw_machine_expand_flags(
        cli->registry, (const char *const *)cli->argv, cli->arena, &cli->error);
    for (cli->argc = 0; cli->argv && cli->argv[cli->argc];) {
        cli->argc++;
    }
    return cli->argv;
}

static bool run(cli_context *cli) {
    job self = {.cli = cli};
    if (!expand_flag_files(cli)) {
        return false;
    }
    if (!mca_flags_read(cli, &self.flags)) {
        return cli_fail_quietly(cli, 1);
    }
    self.mattr = joined(cli->arena, self.flags.attributes);
    if (self.flags.help.on) {
        mca_flags_help(stdout);
        return true;
    }
    if (self.flags.version.on) {
        show_version(&self);
        return true;
    }
    if (strcmp(self.flags.cpu, "help") == 0 || (self.mattr && strcmp(self.mattr, "help") == 0)) {
        const char *triple = self.flags.triple ? self.flags.triple : self.flags.march;
        return cw_machine_help(cli->registry, triple, stderr, &cli->error);
    }
    return analyse(&self);
}

int main(int argc, char **argv) {
    static char buffer[1 << 16];
    if (!isatty(STDOUT_FILENO)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    }
    cli_context cli;
    cli_begin(&cli, "corewire-mca", argc, argv);
    bool good = run(&cli);
    if (cli.error.status != CLI_INTERRUPTED) {
        cli.error.status = 1; /* llvm-mca has no other for a failure */
    }
    return cli_end(&cli, good);
}
