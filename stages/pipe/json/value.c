#include "value.h"

#include <ctype.h>

#include "base/encoding.h"

/* NULL unless there is at least one. */
static const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *start = at;

    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

bool put_as_number(Buf *out, Value value)
{
    const uint8_t *end = value.data + value.len;
    const uint8_t *first = value.data + (value.len > 0 && value.data[0] == '-');
    const uint8_t *at = skip_digits(first, end);

    if (at && *first == '0' && at > first + 1)
        return false;
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at + 1 < end && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    if (at != end)
        return false;

    buf_put(out, value.data, (size_t) value.len);
    return true;
}

void put_as_boolean(Buf *out, Value value)
{
    buf_puts(out, value.len > 0 && value.data[0] == 't' ? "true" : "false");
}

/* In valid JSON, a byte that is not UTF-8 is within a string, and a line break is outside one. */
void put_as_json(Buf *out, Value value)
{
    const size_t len = (size_t) value.len;
    size_t copied = 0;

    for (size_t at = 0; at < len;) {
        const uint8_t byte = value.data[at];
        const size_t width = byte < 0x80 ? 1 : utf8_width(value.data + at, len - at);

        if (width > 0 && byte != '\n' && byte != '\r') {
            at += width;
            continue;
        }
        buf_put(out, value.data + copied, at - copied);
        buf_puts(out, width > 0 ? " " : "\\ufffd");
        copied = ++at;
    }
    buf_put(out, value.data + copied, len - copied);
}

bool is_json_null(Value value)
{
    for (int32_t i = 0; i < value.len; i++) {
        if (!isspace(value.data[i]))
            return value.data[i] == 'n';
    }
    return false;
}

void put_count(Buf *out, uint64_t count)
{
    char digits[20];
    size_t first = sizeof digits;

    do {
        digits[--first] = (char) ('0' + count % 10);
        count /= 10;
    } while (count > 0);
    buf_put(out, digits + first, sizeof digits - first);
}

void put_lsn(Buf *out, Lsn lsn)
{
    put_quoted(out, lsn_text(lsn).text);
}
