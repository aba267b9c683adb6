#include "base/textfile.h"

#include <errno.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/log.h"

#define HINT_UTF8 "Save the file as UTF-8."

static Buf read_bytes(const char *path, const char *what)
{
    FILE *file = fopen(path, "rbe");
    Buf text = {0};

    while (file && !feof(file) && !ferror(file))
        text.len += fread(buf_reserve(&text, BUFSIZ), 1, BUFSIZ, file);
    if (!file || ferror(file))
        die(PGS_EXIT_USAGE, "could not read %s \"%s\": %s", what, path, strerror(errno));
    (void) fclose(file);
    return text;
}

/* These files start with an ASCII character, so the first two bytes give UTF-16 away. */
static const char *utf16_flavour(const Buf *text)
{
    if (text->len < 2)
        return NULL;
    if (text->data[0] == 0xff || text->data[1] == 0)
        return "UTF-16LE";
    if (text->data[0] == 0xfe || text->data[0] == 0)
        return "UTF-16BE";
    return NULL;
}

/* Text that does not convert is left as it is. */
static void convert_utf16(Buf *text)
{
    const char *flavour = utf16_flavour(text);
    iconv_t converter = flavour ? iconv_open("UTF-8", flavour) : NULL;

    if (converter && (intptr_t) converter != -1) {
        Buf converted = {0};
        if (encoding_convert(converter, buf_bytes(text), &converted)) {
            text->len = 0;
            buf_put(text, converted.data, converted.len);
        }
        buf_free(&converted);
        iconv_close(converter);
    }
}

Buf textfile_read(const char *path, const char *what)
{
    Buf text = read_bytes(path, what);

    convert_utf16(&text);
    buf_consume(&text, utf8_marks_length(buf_str(&text)));

    for (size_t at = 0, line = 1; at < text.len;) {
        const size_t width = utf8_width(text.data + at, text.len - at);

        if (width == 0 || text.data[at] == '\0')
            die_hint(PGS_EXIT_USAGE, HINT_UTF8, "line %zu of %s \"%s\" is not UTF-8 or UTF-16 text",
                     line, what, path);
        line += text.data[at] == '\n';
        at += width;
    }
    return text;
}
