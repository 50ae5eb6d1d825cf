/* A log for the Konata viewer, which the `pipeline` views of a model write as it runs. */
#ifndef COREWIRE_KANATA_H
#define COREWIRE_KANATA_H

#include <corewire/model.h>

CW_BEGIN_DECLS

typedef struct cw_kanata cw_kanata;

cw_kanata *cw_kanata_new(cw_arena *arena, FILE *out);
/* Before a model runs. It comes after any earlier one in the log, and must be freed first. */
void cw_kanata_follow(cw_kanata *log, cw_model *model);
/* Once the last model is freed. Returns the number of instructions in the log. */
uint64_t cw_kanata_finish(cw_kanata *log);

CW_END_DECLS
#endif
