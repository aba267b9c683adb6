/* What can be told of a column's type without the source's catalog. */
#ifndef PGS_JSON_TYPES_H
#define PGS_JSON_TYPES_H

#include "format/notes.h"
#include "format/relation.h"

/* What a type's text means to JSON. */
typedef enum {
    CLASS_TEXT,
    CLASS_BOOLEAN,
    CLASS_NUMBER,      /* a double can hold every value */
    CLASS_WIDE_NUMBER, /* it cannot */
    CLASS_BYTEA,
    CLASS_JSON,
} TypeClass;

TypeClass type_class(uint32_t oid);

/* The built-in type under a domain; for any other column, its own type. */
uint32_t type_base_oid(const Column *column);

/* It borrows from the column. Only a built-in type is known to be an array. */
ValueNote type_guess_value(const Column *column);

/* As pg_type and format_type() have it; for a domain, its base type's. Newly allocated. */
char *type_name(const Column *column);
char *type_sql_name(const Column *column);

#endif
