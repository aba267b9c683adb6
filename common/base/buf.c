#include "base/buf.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

enum {
    SMALLEST_CAPACITY = 256,
    LARGEST_SLACK = 1 << 20, /* doubling stops here, so that a huge row costs only its size */
};

void buf_grow(Buf *buf, size_t more)
{
    const size_t needed = buf->len + more + 1;

    buf->cap = MAX(needed + MIN(needed, LARGEST_SLACK), SMALLEST_CAPACITY);
    buf->data = xrealloc(buf->data, buf->cap);
}

void buf_free(Buf *buf)
{
    free(buf->data);
    *buf = (Buf){0};
}

void buf_reset(Buf *buf, size_t keep)
{
    if (buf->cap > keep)
        buf_free(buf);
    buf->len = 0;
}

void buf_consume(Buf *buf, size_t len)
{
    buf->len -= len;
    if (buf->len > 0 && len > 0)
        memmove(buf->data, buf->data + len, buf->len);
}

void bytes_discard(Bytes spent)
{
    const size_t page = (size_t) sysconf(_SC_PAGESIZE);
    const size_t before = -(uintptr_t) spent.data % page;

    if (spent.len >= before + page)
        madvise(UNCONST(spent.data + before), (spent.len - before) / page * page, MADV_DONTNEED);
}

void buf_move_in(Buf *buf, Bytes spent)
{
    buf_reserve(buf, spent.len);
    for (; spent.len >= DISCARD_SIZE; spent.len -= DISCARD_SIZE, spent.data += DISCARD_SIZE) {
        buf_put(buf, spent.data, DISCARD_SIZE);
        bytes_discard((Bytes){spent.data, DISCARD_SIZE});
    }
    buf_put(buf, spent.data, spent.len);
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvsprintf(format, args);
    va_end(args);

    buf_puts(buf, text);
    free(text);
}

char *buf_str(Buf *buf)
{
    *buf_reserve(buf, 1) = '\0';
    return (char *) buf->data;
}
