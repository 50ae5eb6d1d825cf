/* The counters that a view's patterns choose, among those of its core and of what cores share. */
#ifndef COREWIRE_COUNTER_CHOICE_H
#define COREWIRE_COUNTER_CHOICE_H

#include <corewire/model.h>

CW_BEGIN_DECLS

typedef struct cw_counter_choice {
    cw_component *view;
    cw_words names;
    CW_LIST(size_t) places; /* among all the model's counters */
} cw_counter_choice;

/* From `start`. A pattern that the user gave must match something. */
void cw_counter_choice_init(cw_counter_choice *self, cw_component *view, const cw_words *patterns);
void cw_counter_choice_read(const cw_counter_choice *self, uint64_t *values);

CW_END_DECLS
#endif
