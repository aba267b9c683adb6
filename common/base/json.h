/* Writing JSON text. */
#ifndef PGS_BASE_JSON_H
#define PGS_BASE_JSON_H

#include "base/buf.h"

/* Appends a quoted string. Bytes that are not UTF-8 become U+FFFD, so the result is valid. */
void json_put_string(Buf *out, const char *text, size_t len);

#endif
