/* The conversions of the families of types that Debezium does not leave as text. */
#ifndef PGS_JSON_CONVERTERS_H
#define PGS_JSON_CONVERTERS_H

#include "form.h"

/* Each fills in the mapping if the column's type is of its family, and says whether it is. */
bool numbers_choose(Mapping *mapping);
bool times_choose(Mapping *mapping);
bool shapes_choose(Mapping *mapping);

/* The member "parameters" of a decimal's schema. */
void numbers_put_parameters(Buf *out, const Mapping *mapping);

/* As Java writes a double: never without a point or an exponent, and NaN in quotes. */
bool put_as_double(Buf *out, const char *text, size_t len);

#define TYPE(name) "\"type\":\"" name "\""
#define FIELD(type, optional, name) "{" type ",\"optional\":" optional ",\"field\":\"" name "\"}"
#define STRUCT(fields) TYPE("struct") ",\"fields\":[" fields "]"
#define MAP(keys, values, optional)                                                                \
    TYPE("map")                                                                                    \
    ",\"keys\":{" TYPE(keys) ",\"optional\":false},\"values\":{" TYPE(                             \
        values) ",\"optional\":" optional "}"

static inline bool mapping_set(Mapping *mapping, Converter *convert, const char *type,
                               const char *name, const char *zero)
{
    *mapping = (Mapping){convert, type, name, zero, mapping->dialect, mapping->column};
    return true;
}

#endif
