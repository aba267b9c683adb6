#include "jsonfile.h"

#include "textfile.h"

json_t *jsonfile_read_object(const char *path, const char *what)
{
    Buf text = textfile_read(path, what);
    json_error_t error;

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
