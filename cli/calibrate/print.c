/* A model's figures beside the reference. */
#include "cli/calibrate/calibrate.h"

#include <jansson.h>
#include <math.h>

static double error_of(const figure *model, const figure *reference) {
    return model->known && reference->known ? model->cycles / reference->cycles - 1 : NAN;
}

static void print_cycles(const figure *shown) {
    if (shown->known) {
        printf(" %9.2f%c", shown->cycles, shown->unsteady ? '~' : ' ');
    } else {
        printf(" %9s ", "-");
    }
}

static void print_error(double error) {
    if (isnan(error)) {
        printf(" %8s", "-");
    } else {
        printf(" %+7.1f%%", round(1000 * error) / 10 + 0.0);
    }
}

void calibrate_print_table(const suite *all, const figure *before, const figure *after) {
    printf("%-24s %9s  %9s  %8s%s  Cycles for each\n", "Item", "Model", "Reference", "Error",
           after ? "    Fitted     Error" : "");
    bool unsteady = false;
    for (size_t i = 0; i < probe_count; i++) {
        const figure *reference = &all->reference[i];
        if (!probes[i].patterns[all->isa]) {
            continue;
        }
        printf("%-24s", probes[i].name);
        print_cycles(&before[i]);
        print_cycles(reference);
        print_error(error_of(&before[i], reference));
        if (after) {
            print_cycles(&after[i]);
            print_error(error_of(&after[i], reference));
        }
        const char *why_not = before[i].why_not ? before[i].why_not : reference->why_not;
        printf(why_not ? "  %s (%s)\n" : "  %s\n", probes[i].per, why_not);
        unsteady |= reference->unsteady;
    }
    if (unsteady) {
        printf("\n~ Unsteady: the core was shared, or repeats differ by over %g%%. Nothing is "
               "fitted to it.\n",
               100 * NATIVE_STEADY);
    }
}

static json_t *number(bool known, double value) { return known ? json_real(value) : json_null(); }

void calibrate_print_json(const suite *all, const figure *before, const figure *after) {
    json_t *items = json_object();
    for (size_t i = 0; i < probe_count; i++) {
        const figure *reference = &all->reference[i];
        double error = error_of(&before[i], reference);
        if (probes[i].patterns[all->isa]) {
            json_object_set_new(
                items, probes[i].name,
                json_pack("{so so so sb so*}", "model", number(before[i].known, before[i].cycles),
                          "reference", number(reference->known, reference->cycles), "error",
                          number(!isnan(error), error), "unsteady", reference->unsteady, "fitted",
                          after ? number(after[i].known, after[i].cycles) : NULL));
        }
    }
    cli_print_json(json_pack("{ss so}", "isa", probe_isa_names[all->isa], "items", items));
}

void calibrate_print_csv(const figure *model) {
    puts("item,cycles,per");
    for (size_t i = 0; i < probe_count; i++) {
        if (model[i].known) {
            printf("%s,%.4f,%s\n", probes[i].name, model[i].cycles, probes[i].per);
        }
    }
}
