/*
 * Checked reading of big-endian fields. Running out of bytes exits with PGS_EXIT_DAMAGED and
 * names the field. Results borrow from the bytes under the cursor.
 */
#ifndef PGS_BASE_CURSOR_H
#define PGS_BASE_CURSOR_H

#include "base/buf.h"
#include "base/log.h"

typedef struct {
    const uint8_t *pos;
    size_t left;
} Cursor;

static inline Cursor cursor_over(Bytes bytes)
{
    return (Cursor){bytes.data, bytes.len};
}

/* The one function that moves a cursor. */
static inline const uint8_t *cursor_take(Cursor *c, size_t len, const char *field)
{
    if (len > c->left)
        die(PGS_EXIT_DAMAGED, "malformed frame: %s needs %zu bytes, %zu remain", field, len,
            c->left);

    const uint8_t *start = c->pos;
    c->pos += len;
    c->left -= len;
    return start;
}

static inline uint8_t cursor_u8(Cursor *c, const char *field)
{
    return *cursor_take(c, 1, field);
}

static inline uint16_t cursor_u16(Cursor *c, const char *field)
{
    return load_u16(cursor_take(c, 2, field));
}

static inline uint32_t cursor_u32(Cursor *c, const char *field)
{
    return load_u32(cursor_take(c, 4, field));
}

static inline uint64_t cursor_u64(Cursor *c, const char *field)
{
    const uint8_t *at = cursor_take(c, 8, field);
    return (uint64_t) load_u32(at) << 32 | load_u32(at + 4);
}

/* A NUL-terminated string. */
static inline const char *cursor_string(Cursor *c, const char *field)
{
    return (const char *) cursor_take(c, strnlen((const char *) c->pos, c->left) + 1, field);
}

/* Bytes after their length as a u32. */
static inline Bytes cursor_sized(Cursor *c, const char *field)
{
    const uint32_t len = cursor_u32(c, field);
    return (Bytes){cursor_take(c, len, field), len};
}

static inline Bytes cursor_rest(Cursor *c)
{
    const size_t len = c->left;
    return (Bytes){cursor_take(c, len, "the rest"), len};
}

#endif
