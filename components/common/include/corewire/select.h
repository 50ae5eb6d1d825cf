/* Select policies: which of the ready instructions issues first. */
#ifndef COREWIRE_SELECT_H
#define COREWIRE_SELECT_H

#include <corewire/core.h>

CW_BEGIN_DECLS

typedef struct cw_select_hooks {
    /* The lowest rank that has its units issues, and of equals the oldest. It is asked when the
     * instruction is ready, and again whenever `users`, the operands that wait for it, grows. */
    int64_t (*rank)(void *self, const cw_instr *instr, unsigned users);
} cw_select_hooks;

#define CW_SELECT_TYPE(name, state, hooks_, ...)                                                   \
    CW_TYPE(name, state, .kind = "select", .hooks = CW_HOOKS(cw_select_hooks, hooks_),             \
            .policy = true, __VA_ARGS__)

CW_END_DECLS
#endif
