#include "array.h"

#include "format/builtin.h"

const uint8_t *take_quoted(Buf *out, const uint8_t *at, const uint8_t *end)
{
    for (at++; at < end && *at != '"'; at++) {
        at += *at == '\\' && at + 1 < end;
        buf_put_u8(out, *at);
    }
    return at + (at < end);
}

bool put_as_array(Buf *out, Value value, uint32_t element_type, ElementWriter *put_element,
                  const void *context)
{
    const uint8_t delimiter = element_type == BOX_OID ? ';' : ',';
    const uint8_t *end = value.data + value.len;
    const uint8_t *at = memchr(value.data, '{', (size_t) value.len);
    Buf element = {0};
    int32_t depth = 0;
    bool written = at != NULL;

    while (written && at < end) {
        if (*at == '{' || *at == '}' || *at == delimiter) {
            depth += (*at == '{') - (*at == '}');
            buf_put_u8(out, *at == '{' ? '[' : *at == '}' ? ']' : ',');
            at++;
            continue;
        }

        const bool quoted = *at == '"';

        element.len = 0;
        at = quoted ? take_quoted(&element, at, end) : at;
        for (; !quoted && at < end && *at != delimiter && *at != '}'; at++)
            buf_put_u8(&element, *at);
        if (strcmp(buf_str(&element), "NULL") == 0 && !quoted)
            buf_puts(out, "null");
        else
            written = put_element(out, context, (Value){element.data, (int32_t) element.len});
    }
    buf_free(&element);
    return written && depth == 0;
}
