#include "jsonfile.h"

#include <errno.h>
#include <stdio.h>

#include "buf.h"
#include "encoding.h"
#include "mem.h"

static Buf read_file(const char *path, const char *what)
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

/* JSON starts with an ASCII character, so the first two bytes give UTF-16 away. */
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

static void make_plain_utf8(Buf *text)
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
    if (text->len >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0)
        buf_consume(text, 3);
}

json_t *jsonfile_read_object(const char *path, const char *what)
{
    Buf text = read_file(path, what);
    json_error_t error;

    make_plain_utf8(&text);
    json_t *root = json_loadb(buf_str(&text), text.len, JSON_REJECT_DUPLICATES, &error);
    buf_free(&text);

    if (!root) {
        /* jansson quotes the text at fault, which could be a password. */
        char *quotation = strstr(error.text, " near ");
        if (quotation)
            *quotation = '\0';
        die(PGS_EXIT_USAGE, "invalid JSON in %s \"%s\" at line %d, column %d: %s", what, path,
            error.line, error.column, error.text);
    }
    if (!json_is_object(root))
        die_hint(PGS_EXIT_USAGE, "Write it as {\"name\": \"value\", ...}.",
                 "%s \"%s\" does not hold a JSON object", what, path);
    return root;
}
