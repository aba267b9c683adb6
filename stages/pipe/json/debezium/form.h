/* The form that a column's values take, and pieces that several forms share. */
#ifndef PGS_JSON_FORM_H
#define PGS_JSON_FORM_H

#include "cli/dialect.h"
#include "format/notes.h"
#include "format/tuple.h"

typedef struct Mapping Mapping;

/* `text` is that of one value or element, and ends with a NUL. False if it has no such form. */
typedef bool Converter(Buf *out, const Mapping *mapping, const char *text);

struct Mapping {
    Converter *convert; /* NULL for a string of the text as it is */
    const char *type;   /* Connect's, as the members of a schema before "optional" */
    const char *name;   /* of the logical type, or NULL */
    const char *zero;   /* the text of the value that stands in for one that was not sent */
    const Dialect *dialect;
    ValueNote column;
};

/* Connect's own form of bytes. */
void put_as_base64(Buf *out, Bytes bytes);

/* Appends the bytes of pairs of hexadecimal digits; false if the text is anything else. */
bool take_hex(Buf *out, const char *text);

#endif
