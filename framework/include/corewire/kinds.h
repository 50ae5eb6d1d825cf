/* The generic kinds of instruction, by which one timing table serves every instruction set. */
#ifndef COREWIRE_KINDS_H
#define COREWIRE_KINDS_H

#include <corewire/base.h>

CW_BEGIN_DECLS

enum { CW_KIND_COUNT = 22 };
extern const char *const cw_kinds[CW_KIND_COUNT];

/* The entry of cw_kinds that is `name` in any case, or NULL. */
const char *cw_kind_find(const char *name);

CW_END_DECLS
#endif
