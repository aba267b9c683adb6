/* How Debezium writes the values of each type, and describes that to Kafka Connect. */
#ifndef PGS_JSON_MAPPING_H
#define PGS_JSON_MAPPING_H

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

Mapping mapping_choose(const Dialect *dialect, ValueNote column);

/* For a value that is not NULL. False, with part of it written, if the format cannot hold it. */
bool mapping_put(Buf *out, const Mapping *mapping, Value value);

/* For a NOT NULL column that the old row lacks. */
void mapping_put_zero(Buf *out, const Mapping *mapping);

/* For an unchanged value that was not sent. False, with nothing written, if the type has none. */
bool mapping_put_placeholder(Buf *out, const Mapping *mapping);

/* The members of the column's schema, without braces. */
void mapping_put_schema(Buf *out, const Mapping *mapping, bool optional);

/* Bytes in the form that binary.handling.mode asks for. */
void mapping_put_binary(Buf *out, const Dialect *dialect, Bytes bytes);

/* Connect's own form of bytes. */
void put_as_base64(Buf *out, Bytes bytes);

/* Appends the bytes of pairs of hexadecimal digits; false if the text is anything else. */
bool take_hex(Buf *out, const char *text);

#endif
