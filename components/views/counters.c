/* Prints every counter of its core, and of whatever the cores share, with what it means. */
#include <corewire/model.h>

#include <inttypes.h>

enum { VALUE_COLUMN = 40, VALUE_WIDTH = 14 };

typedef struct counters {
    cw_component base;
    FILE *out;
} counters;

static void print_bins(const cw_histogram *histogram, FILE *out) {
    for (size_t i = 0; i < histogram->bins.count; i++) {
        if (histogram->bins.at[i]) {
            fprintf(out, "  %-*zu %*" PRIu64 "\n", VALUE_COLUMN - 2, i, VALUE_WIDTH,
                    histogram->bins.at[i]);
        }
    }
}

static void print(void *context, const cw_stat *stat) {
    const counters *self = context;
    const cw_core *core = stat->owner->core;
    if (core != self->base.core && core->input && self->base.core->input) {
        return;
    }
    int used = fprintf(self->out, "%s.%s ", stat->owner->name, stat->name);
    int width = CW_MAX(VALUE_COLUMN + 1 + VALUE_WIDTH - used, 0);
    if (stat->type == CW_COUNTER_HISTOGRAM) {
        fprintf(self->out, "%*s", width, "");
    } else if (stat->type == CW_COUNTER_REAL) {
        fprintf(self->out, "%*.3f", width, stat->real);
    } else {
        fprintf(self->out, "%*" PRIu64, width, stat->count);
    }
    fprintf(self->out, "  %s\n", stat->help ? stat->help : "");
    if (stat->type == CW_COUNTER_HISTOGRAM) {
        print_bins(stat->histogram, self->out);
    }
}

static void report(void *state, FILE *out) {
    counters *self = state;
    self->out = out;
    fputs("\nCounters:\n", out);
    cw_model_stats(self->base.model, print, self);
}

CW_TYPE(counters, counters, .kind = "view", .help = "every counter, with its meaning",
        .place = CW_PLACE_END, .report = report);
