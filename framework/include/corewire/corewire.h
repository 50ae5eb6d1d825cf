/* The whole framework in one header. */
#ifndef COREWIRE_COREWIRE_H
#define COREWIRE_COREWIRE_H

#include <corewire/model.h>

#endif
