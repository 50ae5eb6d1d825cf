#include <corewire/windows.h>

#include <string.h>

enum { NAMED = 8, FRAME = 2 * CW_WINDOW_PART };

static const char *const names[3 * NAMED] = {"o0", "o1", "o2", "o3", "o4", "o5", "sp", "o7",
                                             "l0", "l1", "l2", "l3", "l4", "l5", "l6", "l7",
                                             "i0", "i1", "i2", "i3", "i4", "i5", "fp", "i7"};

cw_register_window *cw_window_of(const cw_core *core) {
    const cw_isa *isa = core->isa;
    if (!isa || strncmp(isa->name, "sparc", strlen("sparc")) != 0) {
        return NULL;
    }
    cw_register_window *window = CW_NEW(core->arena, cw_register_window, 1);
    window->hidden = isa->register_count;
    for (size_t reg = 1; reg < isa->register_count; reg++) {
        const cw_register *named = &isa->registers[reg];
        for (size_t i = 0; i < CW_COUNT(names) && !named->sub_count; i++) {
            if (strcmp(named->name + (named->name[0] == '%'), names[i]) == 0) {
                uint16_t *part = window->places + i / NAMED * CW_WINDOW_PART;
                part[i % NAMED] = (uint16_t)reg;
                part[NAMED + i % NAMED / 2] = named->super_count ? named->supers[0] : 0;
            }
        }
    }
    return window;
}

void cw_window_move(const cw_register_window *window, const cw_desc *desc, void *table,
                    size_t entry_size) {
    char *entries = table;
    char *frame = entries + window->hidden * entry_size;
    char *older = frame + FRAME * entry_size;
    size_t rest = (CW_WINDOW_HIDDEN - FRAME) * entry_size;
    bool saves = desc->flags & CW_WINDOW_SAVE;
    if (saves) {
        memmove(older, frame, rest);
    }
    for (size_t i = 0; i < CW_WINDOW_PART; i++) {
        char *out = entries + window->places[i] * entry_size;
        char *local = entries + window->places[CW_WINDOW_PART + i] * entry_size;
        char *in = entries + window->places[FRAME + i] * entry_size;
        char *hidden_local = frame + 2 * i * entry_size;
        char *hidden_in = hidden_local + entry_size;
        if (saves) {
            memcpy(hidden_local, local, entry_size);
            memcpy(hidden_in, in, entry_size);
            memmove(in, out, entry_size);
            memset(local, 0, entry_size);
            memset(out, 0, entry_size);
        } else {
            memmove(out, in, entry_size);
            memcpy(local, hidden_local, entry_size);
            memcpy(in, hidden_in, entry_size);
        }
    }
    if (!saves) {
        memmove(frame, older, rest);
        memset(frame + rest, 0, FRAME * entry_size);
    }
}
