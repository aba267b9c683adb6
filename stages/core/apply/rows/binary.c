#include "binary.h"

#include "base/clock.h"
#include "base/mem.h"
#include "format/builtin.h"

enum {
    LONGEST_INTEGER = 18, /* in digits; any such number fits in 64 bits */
    LONGEST_NUMERIC = 1000,
    NUMERIC_GROUP = 4, /* decimal digits in one of numeric's own */
    NUMERIC_NEGATIVE = 0x4000,
    JSONB_VERSION = 1,
    DAYS_BEFORE_2000 = 730119, /* from January 1 of the year 1 */
};

static bool take_char(Cursor *text, char wanted)
{
    return text->left > 0 && *text->pos == (uint8_t) wanted && cursor_take(text, 1, "a value");
}

static size_t count_digits(const Cursor *text)
{
    size_t count = 0;

    while (count < text->left && text->pos[count] >= '0' && text->pos[count] <= '9')
        count++;
    return count;
}

/* Returns how many digits there were, or 0 if that is too many. */
static inline size_t take_digits(Cursor *text, int64_t *number)
{
    const uint8_t *digits = text->pos;
    const size_t most = MIN(text->left, LONGEST_INTEGER + 1);
    uint64_t sum = 0;
    size_t count = 0;

    for (; count < most && digits[count] >= '0' && digits[count] <= '9'; count++)
        sum = sum * 10 + (uint64_t) (digits[count] - '0');
    cursor_take(text, count, "a value");
    *number = (int64_t) sum;
    return count <= LONGEST_INTEGER ? count : 0;
}

/* Exactly that many digits, of a number from `least` to `most`. */
static inline bool take_number(Cursor *text, size_t width, int64_t least, int64_t most,
                               int64_t *number)
{
    return take_digits(text, number) == width && *number >= least && *number <= most;
}

static bool put_integer(Buf *out, Cursor *text, size_t size)
{
    const bool negative = take_char(text, '-');
    int64_t number = 0;

    if (take_digits(text, &number) == 0 || number > INT64_MAX >> (64 - 8 * size))
        return false;
    number = negative ? -number : number;
    if (size == 8)
        buf_put_u64(out, (uint64_t) number);
    else if (size == 4)
        buf_put_u32(out, (uint32_t) number);
    else
        buf_put_u16(out, (uint16_t) number);
    return true;
}

/* In days from the start of 2000. */
static bool take_date(Cursor *text, int64_t *days)
{
    static const int16_t before_month[] = {0,   31,  59,  90,  120, 151, 181,
                                           212, 243, 273, 304, 334, 365};
    int64_t year = 0;
    int64_t month = 0;
    int64_t day = 0;

    if (!take_number(text, 4, 1, 9999, &year) || !take_char(text, '-') ||
        !take_number(text, 2, 1, 12, &month) || !take_char(text, '-'))
        return false;

    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const int64_t past = year - 1;
    if (!take_number(text, 2, 1,
                     before_month[month] - before_month[month - 1] + (leap && month == 2), &day))
        return false;
    *days = past * 365 + past / 4 - past / 100 + past / 400 + before_month[month - 1] +
            (leap && month > 2) + day - 1 - DAYS_BEFORE_2000;
    return true;
}

static bool put_date(Buf *out, Cursor *text)
{
    int64_t days = 0;
    const bool valid = take_date(text, &days);

    buf_put_u32(out, (uint32_t) days);
    return valid;
}

static bool put_timestamp(Buf *out, Cursor *text)
{
    int64_t days = 0;
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    int64_t micros = 0;

    if (!take_date(text, &days) || !take_char(text, ' ') || !take_number(text, 2, 0, 23, &hour) ||
        !take_char(text, ':') || !take_number(text, 2, 0, 59, &minute) || !take_char(text, ':') ||
        !take_number(text, 2, 0, 59, &second))
        return false;
    if (take_char(text, '.')) {
        size_t width = take_digits(text, &micros);

        if (width == 0 || width > 6)
            return false;
        for (; width < 6; width++)
            micros *= 10;
    }
    second += ((days * 24 + hour) * 60 + minute) * 60;
    buf_put_u64(out, (uint64_t) (second * MICROS_PER_SECOND + micros));
    return true;
}

/* Groups of digits are counted from the point, so the first and the last are padded with zeros. */
static bool put_numeric(Buf *out, Cursor *text)
{
    const bool negative = take_char(text, '-');
    const size_t whole = count_digits(text);
    const uint8_t *digits = cursor_take(text, whole, "a value");
    const size_t scale = take_char(text, '.') ? count_digits(text) : 0;
    const size_t padding = (NUMERIC_GROUP - whole % NUMERIC_GROUP) % NUMERIC_GROUP;
    const size_t groups = (padding + whole + scale + NUMERIC_GROUP - 1) / NUMERIC_GROUP;

    cursor_take(text, scale, "a value");
    if (whole == 0 || whole + scale > LONGEST_NUMERIC)
        return false;

    buf_put_u16(out, (uint16_t) groups);
    buf_put_u16(out, (uint16_t) ((padding + whole) / NUMERIC_GROUP - 1));
    buf_put_u16(out, negative ? NUMERIC_NEGATIVE : 0);
    buf_put_u16(out, (uint16_t) scale);
    for (size_t place = 0; place < groups * NUMERIC_GROUP;) {
        int group = 0;

        for (const size_t end = place + NUMERIC_GROUP; place < end; place++) {
            const bool present = place >= padding && place - padding < whole + scale;
            const size_t at = place - padding + (place >= padding + whole); /* past the point */

            group = group * 10 + (present ? digits[at] - '0' : 0);
        }
        buf_put_u16(out, (uint16_t) group);
    }
    return true;
}

static bool put_hex_byte(Buf *out, Cursor *text)
{
    int byte = 0;

    for (int half = 0; half < 2; half++) {
        const uint8_t c = text->left > 0 ? cursor_u8(text, "a value") : 0;

        if ((c < '0' || c > '9') && (c < 'a' || c > 'f'))
            return false;
        byte = byte << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
    }
    buf_put_u8(out, (uint8_t) byte);
    return true;
}

static bool put_uuid(Buf *out, Cursor *text)
{
    for (const char *place = "xxxx-xx-xx-xx-xxxxxx"; *place; place++) {
        if (!(*place == '-' ? take_char(text, '-') : put_hex_byte(out, text)))
            return false;
    }
    return true;
}

static bool put_as_it_is(Buf *out, Cursor *text)
{
    const Bytes bytes = cursor_rest(text);

    buf_put(out, bytes.data, bytes.len);
    return true;
}

static bool put_body(Buf *out, uint32_t type, Cursor *text)
{
    switch (type) {
    case BOOL_OID:
        buf_put_u8(out, text->left > 0 && *text->pos == 't');
        return take_char(text, 't') || take_char(text, 'f');
    case INT2_OID:
        return put_integer(out, text, 2);
    case INT4_OID:
        return put_integer(out, text, 4);
    case INT8_OID:
        return put_integer(out, text, 8);
    case NUMERIC_OID:
        return put_numeric(out, text);
    case DATE_OID:
        return put_date(out, text);
    case TIMESTAMP_OID:
        return put_timestamp(out, text);
    case TIMESTAMPTZ_OID: /* sources print it in UTC */
        return put_timestamp(out, text) && take_char(text, '+') &&
               take_number(text, 2, 0, 0, &(int64_t){0});
    case UUID_OID:
        return put_uuid(out, text);
    case JSONB_OID:
        buf_put_u8(out, JSONB_VERSION);
        return put_as_it_is(out, text);
    case TEXT_OID:
    case VARCHAR_OID:
    case BPCHAR_OID:
    case JSON_OID:
        return put_as_it_is(out, text);
    default:
        return false;
    }
}

bool binary_put(Buf *out, uint32_t type, Value text)
{
    const size_t length_at = out->len;
    Cursor rest = {text.data, (size_t) MAX(text.len, 0)};

    buf_put_u32(out, (uint32_t) VALUE_NULL);
    if (text.len < 0)
        return text.len == VALUE_NULL;
    if (!put_body(out, type, &rest) || rest.left > 0)
        return false;
    store_u32(out->data + length_at, (uint32_t) (out->len - length_at - 4));
    return true;
}
