/*
 * A row's values: a u16 count, then for each value an i32 length and that many bytes. This is
 * also a row of binary COPY, with one addition, the length that stands for an unchanged value.
 */
#ifndef PGS_FORMAT_TUPLE_H
#define PGS_FORMAT_TUPLE_H

#include "base/cursor.h"

enum {
    VALUE_NULL = -1,
    VALUE_UNCHANGED = -2, /* stored out of line and not touched, so the source did not send it */
    MAX_COLUMNS = 1664,
};

/* What binary COPY puts before its rows: a signature, no flags and no extension. */
#define COPY_BINARY_HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"

enum {
    COPY_BINARY_HEADER_SIZE = sizeof COPY_BINARY_HEADER - 1,
    COPY_BINARY_TRAILER = UINT16_MAX, /* in place of a row's count of values */
};

typedef struct {
    const uint8_t *data;
    int32_t len; /* or VALUE_NULL, or VALUE_UNCHANGED */
} Value;

/* Reads the tuple at the cursor, which must have `count` values. */
static inline void tuple_read(Cursor *c, Value *values, size_t count)
{
    if (cursor_u16(c, "a row's column count") != count)
        die(PGS_EXIT_DAMAGED, "malformed frame: a row does not have its table's %zu columns",
            count);

    for (size_t i = 0; i < count; i++) {
        const int32_t len = (int32_t) cursor_u32(c, "a value's length");
        const size_t size = len == VALUE_NULL || len == VALUE_UNCHANGED ? 0 : (uint32_t) len;
        values[i] = (Value){cursor_take(c, size, "a value"), len};
    }
}

static inline void tuple_split(Bytes tuple, Value *values, size_t count)
{
    Cursor c = cursor_over(tuple);
    tuple_read(&c, values, count);
}

static inline void value_put(Buf *out, Value value)
{
    buf_put_u32(out, (uint32_t) value.len);
    if (value.len > 0)
        buf_put(out, value.data, (size_t) value.len);
}

static inline bool value_equal(Value a, Value b)
{
    return a.len == b.len && (a.len <= 0 || memcmp(a.data, b.data, (size_t) a.len) == 0);
}

#endif
