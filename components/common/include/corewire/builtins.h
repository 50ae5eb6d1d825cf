/* The components that ship with corewire, for cw_registry_new. */
#ifndef COREWIRE_BUILTINS_H
#define COREWIRE_BUILTINS_H

#include <corewire/component.h>

CW_BEGIN_DECLS

extern const cw_type *const cw_builtin_types[];

CW_END_DECLS
#endif
