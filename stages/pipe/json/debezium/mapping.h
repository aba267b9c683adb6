/* How Debezium writes the values of each type, and describes that to Kafka Connect. */
#ifndef PGS_JSON_MAPPING_H
#define PGS_JSON_MAPPING_H

#include "form.h"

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

#endif
