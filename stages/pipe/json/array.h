/* PostgreSQL's text of an array, as a JSON array. */
#ifndef PGS_JSON_ARRAY_H
#define PGS_JSON_ARRAY_H

#include "format/tuple.h"

/* Gets an element that is not NULL, and returns false if it cannot write that. */
typedef bool ElementWriter(Buf *out, const void *context, Value element);

/* Dimensions nest, and their bounds are dropped. False, with part of it written, on failure. */
bool put_as_array(Buf *out, Value value, uint32_t element_type, ElementWriter *put_element,
                  const void *context);

/* Appends what stands between the double quotes at `at`, and returns where they end. */
const uint8_t *take_quoted(Buf *out, const uint8_t *at, const uint8_t *end);

#endif
