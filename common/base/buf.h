/* A growing run of bytes. `Buf b = {0}` is an empty one. Integers are written big-endian. */
#ifndef PGS_BASE_BUF_H
#define PGS_BASE_BUF_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/mem.h"

typedef struct {
    uint8_t *data;
    size_t len;
    size_t cap;
} Buf;

/* Bytes that belong to someone else. */
typedef struct {
    const uint8_t *data;
    size_t len;
} Bytes;

enum {
    DISCARD_SIZE = 4 << 20 /* less is not worth giving back */
};

void buf_grow(Buf *buf, size_t more);
void buf_free(Buf *buf);

/* Empties the buffer, and gives its memory back if a large row took it past `keep` bytes. */
void buf_reset(Buf *buf, size_t keep);

/* Removes the first `len` bytes. */
void buf_consume(Buf *buf, size_t len);

/*
 * For bytes that will not be read again, so that a huge row is never held twice. The first gives
 * their whole pages back to the system. The second copies them, and does that as it goes.
 */
void bytes_discard(Bytes spent);
void buf_move_in(Buf *buf, Bytes spent);

void buf_printf(Buf *buf, const char *format, ...) PRINTF(2, 3);

/* The contents as a C string, valid until the buffer next changes. */
char *buf_str(Buf *buf);

static inline Bytes buf_bytes(const Buf *buf)
{
    return (Bytes){buf->data, buf->len};
}

/* Makes room for `more` bytes, and returns where they would start. */
static inline uint8_t *buf_reserve(Buf *buf, size_t more)
{
    if (more >= buf->cap - buf->len)
        buf_grow(buf, more);
    return buf->data + buf->len;
}

/* Lengthens the buffer by `len` bytes for the caller to fill. */
static inline uint8_t *buf_extend(Buf *buf, size_t len)
{
    uint8_t *start = buf_reserve(buf, len);
    buf->len += len;
    return start;
}

static inline void buf_put(Buf *buf, const void *data, size_t len)
{
    if (len > 0)
        memcpy(buf_extend(buf, len), data, len);
}

static inline void buf_puts(Buf *buf, const char *text)
{
    buf_put(buf, text, strlen(text));
}

/* Writes the string with its terminating NUL. */
static inline void buf_put_string(Buf *buf, const char *text)
{
    buf_put(buf, text, strlen(text) + 1);
}

static inline void store_u32(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t) (value >> 24);
    at[1] = (uint8_t) (value >> 16);
    at[2] = (uint8_t) (value >> 8);
    at[3] = (uint8_t) value;
}

static inline uint16_t load_u16(const uint8_t *at)
{
    return (uint16_t) (at[0] << 8 | at[1]);
}

static inline uint32_t load_u32(const uint8_t *at)
{
    return (uint32_t) at[0] << 24 | (uint32_t) at[1] << 16 | (uint32_t) at[2] << 8 | at[3];
}

static inline void buf_put_u8(Buf *buf, uint8_t value)
{
    *buf_extend(buf, 1) = value;
}

static inline void buf_put_u16(Buf *buf, uint16_t value)
{
    uint8_t *at = buf_extend(buf, 2);
    at[0] = (uint8_t) (value >> 8);
    at[1] = (uint8_t) value;
}

static inline void buf_put_u32(Buf *buf, uint32_t value)
{
    store_u32(buf_extend(buf, 4), value);
}

static inline void buf_put_u64(Buf *buf, uint64_t value)
{
    buf_put_u32(buf, (uint32_t) (value >> 32));
    buf_put_u32(buf, (uint32_t) value);
}

/* Two lowercase digits for each byte. */
static inline void buf_put_hex(Buf *buf, Bytes bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";
    uint8_t *at = buf_extend(buf, 2 * bytes.len);

    for (size_t i = 0; i < bytes.len; i++) {
        *at++ = digits[bytes.data[i] >> 4];
        *at++ = digits[bytes.data[i] & 0xf];
    }
}

/* Writes the bytes after their length as a u32. */
static inline void buf_put_sized(Buf *buf, Bytes bytes)
{
    buf_put_u32(buf, (uint32_t) bytes.len);
    buf_put(buf, bytes.data, bytes.len);
}

#endif
