/* For those who write JSON, with Jansson. */
#ifndef COREWIRE_JSON_H
#define COREWIRE_JSON_H

#include <corewire/base.h>

#include <jansson.h>

CW_BEGIN_DECLS

/* How every command dumps a value: 0.1 stays 0.1. */
#define CW_JSON_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* Jansson refuses text that is not UTF-8, and numbers that are not finite; these never fail. NULL
 * and such numbers become null, and the bytes above 127 of such text become '?'. */
json_t *cw_json_text(const char *text);
json_t *cw_json_real(double value);
json_t *cw_json_count(uint64_t value);
/* json_object_set_new, for a key that a user wrote. */
void cw_json_set(json_t *object, const char *key, json_t *value);

CW_END_DECLS
#endif
