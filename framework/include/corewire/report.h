/* Results without the views that a program has added for its own use. */
#ifndef COREWIRE_REPORT_H
#define COREWIRE_REPORT_H

#include <corewire/model.h>

CW_BEGIN_DECLS

/* cw_model_report and cw_model_json, as if no component had one of the `hidden` types. */
void cw_model_report_without(cw_model *model, cw_words hidden, FILE *out);
struct json_t *cw_model_json_without(cw_model *model, cw_words hidden);

bool cw_is_hidden(const cw_type *type, cw_words hidden);

CW_END_DECLS
#endif
