#include "json.h"

#include "encoding.h"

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

void json_put_string(Buf *out, const char *text, size_t len)
{
    const uint8_t *bytes = (const uint8_t *) text;
    size_t copied = 0;

    buf_put_u8(out, '"');
    for (size_t at = 0; at < len;) {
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
