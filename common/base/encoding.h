/* Text in PostgreSQL's server encodings, as UTF-8. */
#ifndef PGS_BASE_ENCODING_H
#define PGS_BASE_ENCODING_H

#include <iconv.h>
#include <stdbool.h>

#include "base/buf.h"

/* The length of the UTF-8 character at `bytes`, or 0 if there is no valid one. */
size_t utf8_width(const uint8_t *bytes, size_t left);

bool utf8_is_valid(Bytes text);

/* The length of the byte order marks that editors have put before the text. */
size_t utf8_marks_length(const char *text);

/* Opens a converter from the encoding of this PostgreSQL name; false if iconv has none. */
bool encoding_open(const char *encoding, iconv_t *converter);

/* Appends `text` as UTF-8; false if it holds a character that has no equivalent. */
bool encoding_convert(iconv_t converter, Bytes text, Buf *out);

/* A copy of `text`, converted if it is not UTF-8 already and `encoding` (or NULL) allows. */
char *encoding_for_display(const char *encoding, const char *text);

#endif
