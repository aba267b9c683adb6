/* Base64, with the standard alphabet and padding. */
#ifndef PGS_BASE_BASE64_H
#define PGS_BASE_BASE64_H

#include "base/buf.h"

void base64_put(Buf *out, Bytes bytes);

/* Appends what the text stands for; false if it is not base64. */
bool base64_decode(const char *text, Buf *out);

#endif
