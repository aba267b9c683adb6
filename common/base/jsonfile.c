#include "base/jsonfile.h"

#include "base/log.h"
#include "base/textfile.h"

#define BLANKS " \t\r\n"
#define HINT_OBJECT "Write it as {\"name\": \"value\", ...}."

json_t *jsonfile_read_object(const char *path, const char *what)
{
    Buf file = textfile_read(path, what);
    const char *text = buf_str(&file);
    json_error_t error;

    if (!text[strspn(text, BLANKS)])
        die_hint(PGS_EXIT_USAGE, HINT_OBJECT, "%s \"%s\" is empty", what, path);

    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!root) {
        /* jansson quotes the text at fault, which could be a password. */
        char *quotation = strstr(error.text, " near ");
        if (quotation)
            *quotation = '\0';
        die_hint(PGS_EXIT_USAGE, HINT_OBJECT, "invalid JSON in %s \"%s\" at line %d, column %d: %s",
                 what, path, error.line, error.column, error.text);
    }
    if (!json_is_object(root))
        die_hint(PGS_EXIT_USAGE, HINT_OBJECT, "%s \"%s\" does not hold a JSON object", what, path);
    buf_free(&file);
    return root;
}
