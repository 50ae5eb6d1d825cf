/* Says why a run cannot go on. */
#include "model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LINES_EACH = 4 };

static void add_explanation(cw_model *model, cw_component *self) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return;
    }
    self->type->explain(self, out);
    fclose(out);
    cw_words lines = cw_split(model->arena, text, "\n");
    for (size_t i = 0; i < CW_MIN(lines.count, LINES_EACH); i++) {
        cw_fail_more(model->error, "\n  %s: %s", self->name, lines.at[i]);
    }
    if (lines.count > LINES_EACH) {
        cw_fail_more(model->error, "\n  %s: and %zu more", self->name, lines.count - LINES_EACH);
    }
    free(text);
}

void cw_model_stuck(cw_model *model, const char *why) {
    model->state = CW_FAILED;
    cw_fail(model->error, (cw_where){model->design->name, 0}, "deadlock in cycle %" PRIu64 ": %s",
            model->kernel->now, why);
    for (size_t i = 0; i < model->components.count; i++) {
        if (model->components.at[i]->type->explain) {
            add_explanation(model, model->components.at[i]);
        }
    }
}

void cw_model_report_fault(cw_model *model) {
    const struct cw_kernel_rest *kernel = model->kernel->rest;
    cw_where where = {model->design->name, 0};
    const char *name = "a component";
    for (size_t i = 0; i < model->components.count; i++) {
        const cw_component *self = model->components.at[i];
        if (self == kernel->culprit) {
            where = cw_key_where(self, NULL);
            name = cw_format(model->arena, "'%s'", self->name);
        }
    }
    model->state = CW_FAILED;
    cw_fail(model->error, where,
            kernel->fault == CW_FAULT_PAST
                ? "in cycle %" PRIu64 ", an event for %s was sent into the past; use cw_soonest"
                : "cycle %" PRIu64 " never ends: %s keeps getting events; put a cycle between them",
            model->kernel->now, name);
}

void cw_instr_print(const cw_instr *instr, FILE *out) {
    const cw_desc *desc = instr->desc;
    const char *text = desc->text ? desc->text : desc->opcode ? desc->opcode : desc->kind;
    fprintf(out, "#%" PRIu64 " ", instr->seq);
    for (text = text ? text + strspn(text, " \t") : ""; *text; text++) {
        fputc(*text == '\t' || *text == '\n' ? ' ' : *text, out);
    }
    if (desc->where.line) {
        fprintf(out, " (%s:%u)", desc->where.file, desc->where.line);
    }
}
