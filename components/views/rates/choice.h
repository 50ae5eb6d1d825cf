/* The counters that a view's patterns choose, among those of its core and of what cores share. */
#ifndef VIEWS_RATES_CHOICE_H
#define VIEWS_RATES_CHOICE_H

#include <corewire/model.h>

typedef struct choice {
    cw_component *view;
    cw_words names;
    CW_LIST(size_t) places; /* among all the model's counters */
} choice;

/* From `start`. A pattern that the user gave must match something. */
void choice_init(choice *self, cw_component *view, const cw_words *patterns);
void choice_read(const choice *self, uint64_t *values);

#endif
