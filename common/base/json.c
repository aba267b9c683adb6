#include "base/json.h"

#include "base/encoding.h"

static void put_escape(Buf *out, uint8_t byte)
{
    static const char plain[] = "\"\\\b\f\n\r\t";
    static const char escaped[] = "\"\\bfnrt";
    const char *known = byte ? strchr(plain, byte) : NULL;

    if (known) {
        buf_put_u8(out, '\\');
        buf_put_u8(out, (uint8_t) escaped[known - plain]);
    } else {
        buf_printf(out, "\\u%04x", byte < 0x80 ? byte : 0xfffdU);
    }
}

/* True if none of eight bytes is a control character, a quote, a backslash, or beyond ASCII. */
static bool are_plain(const uint8_t *bytes)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = 0;

    memcpy(&word, bytes, sizeof word);
    const uint64_t borrows =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return ((word | borrows) & ones * 0x80) == 0;
}

void json_put_string(Buf *out, const char *text, size_t len)
{
    const uint8_t *bytes = (const uint8_t *) text;
    size_t copied = 0;

    buf_put_u8(out, '"');
    for (size_t at = 0; at < len;) {
        if (len - at >= sizeof(uint64_t) && are_plain(bytes + at)) {
            at += sizeof(uint64_t);
            continue;
        }

        const uint8_t byte = bytes[at];
        const size_t width = byte < 0x80 ? 1 : utf8_width(bytes + at, len - at);

        if (width > 0 && byte >= ' ' && byte != '"' && byte != '\\') {
            at += width;
            continue;
        }
        buf_put(out, bytes + copied, at - copied);
        put_escape(out, byte);
        copied = ++at;
    }
    buf_put(out, bytes + copied, len - copied);
    buf_put_u8(out, '"');
}
