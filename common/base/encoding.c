#include "base/encoding.h"

#include "base/mem.h"

static const struct {
    const char *postgres;
    const char *iconv;
} names[] = {
    {"UTF8", "UTF-8"},
    {"LATIN1", "ISO-8859-1"},
    {"LATIN2", "ISO-8859-2"},
    {"LATIN3", "ISO-8859-3"},
    {"LATIN4", "ISO-8859-4"},
    {"LATIN5", "ISO-8859-9"},
    {"LATIN6", "ISO-8859-10"},
    {"LATIN7", "ISO-8859-13"},
    {"LATIN8", "ISO-8859-14"},
    {"LATIN9", "ISO-8859-15"},
    {"LATIN10", "ISO-8859-16"},
    {"ISO_8859_5", "ISO-8859-5"},
    {"ISO_8859_6", "ISO-8859-6"},
    {"ISO_8859_7", "ISO-8859-7"},
    {"ISO_8859_8", "ISO-8859-8"},
    {"KOI8R", "KOI8-R"},
    {"KOI8U", "KOI8-U"},
    {"WIN866", "CP866"},
    {"WIN874", "CP874"},
    {"WIN1250", "CP1250"},
    {"WIN1251", "CP1251"},
    {"WIN1252", "CP1252"},
    {"WIN1253", "CP1253"},
    {"WIN1254", "CP1254"},
    {"WIN1255", "CP1255"},
    {"WIN1256", "CP1256"},
    {"WIN1257", "CP1257"},
    {"WIN1258", "CP1258"},
    {"EUC_CN", "EUC-CN"},
    {"EUC_JP", "EUC-JP-MS"},
    {"EUC_JIS_2004", "EUC-JISX0213"},
    {"EUC_KR", "EUC-KR"},
    {"EUC_TW", "EUC-TW"},
};

size_t utf8_width(const uint8_t *bytes, size_t left)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (bytes[0] < 0x80)
        return 1;

    const size_t width = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || width > left)
        return 0;

    uint32_t point = bytes[0] & (0x7fU >> width);
    for (size_t i = 1; i < width; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[width] || point > 0x10ffff || surrogate ? 0 : width;
}

bool utf8_is_valid(Bytes text)
{
    for (size_t at = 0, width = 0; at < text.len; at += width) {
        width = utf8_width(text.data + at, text.len - at);
        if (width == 0)
            return false;
    }
    return true;
}

bool encoding_open(const char *encoding, iconv_t *converter)
{
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (strcmp(names[i].postgres, encoding) == 0) {
            *converter = iconv_open("UTF-8", names[i].iconv);
            return (intptr_t) *converter != -1;
        }
    }
    return false;
}

bool encoding_convert(iconv_t converter, Bytes text, Buf *out)
{
    /* iconv() takes a pointer to non-const input that it never writes through. */
    union {
        const uint8_t *given;
        char *passed;
    } from = {text.data};
    size_t room = text.len * 4;
    char *to = (char *) buf_reserve(out, room);

    /* The second call gives up a letter held back in case an accent follows. */
    if (iconv(converter, &from.passed, &text.len, &to, &room) == (size_t) -1 ||
        iconv(converter, NULL, NULL, &to, &room) == (size_t) -1)
        return false;
    out->len = (size_t) ((uint8_t *) to - out->data);
    return true;
}

char *encoding_for_display(const char *encoding, const char *text)
{
    const Bytes bytes = {(const uint8_t *) text, strlen(text)};
    iconv_t converter = NULL;
    Buf out = {0};

    if (!encoding || utf8_is_valid(bytes) || !encoding_open(encoding, &converter))
        return xstrdup(text);
    if (!encoding_convert(converter, bytes, &out))
        buf_puts(&out, text);
    iconv_close(converter);
    return buf_str(&out);
}

size_t utf8_marks_length(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t len = 0;

    while (strncmp(text + len, mark, strlen(mark)) == 0)
        len += strlen(mark);
    return len;
}
