#include "jsonfile.h"

#include "mem.h"
#include "textfile.h"

#define BLANKS " \t\r\n"
#define HINT_COMMENT "JSON has no comments; remove it."
#define HINT_QUOTES "Put names and text in straight double quotes."
#define HINT_OBJECT "Write it as {\"name\": \"value\", ...}."

/* What people put in that JSON does not have, by how it starts. */
static const char *const strays[][2] = {
    {"//", HINT_COMMENT},
    {"/*", HINT_COMMENT},
    {"#", HINT_COMMENT},
    {"'", HINT_QUOTES},
    {"\u2018", HINT_QUOTES},
    {"\u201c", HINT_QUOTES},
    {"\u201e", HINT_QUOTES},
    {"\u00a0", "Replace the no-break space with a plain one."},
    {"`", "Remove the backticks around the JSON."},
};

/* A hint on the first such mistake that starts before `end`, or NULL. */
static const char *explain(const char *text, const char *end)
{
    bool quoted = false;

    for (const char *at = text; at < end && *at; at++) {
        if (*at == '"')
            quoted = !quoted;
        if (quoted && *at == '\\' && (!*++at || !strchr("\"\\/bfnrtu", *at)))
            return "Write each backslash twice.";
        if (quoted)
            continue;

        const int next = *at == ',' ? at[1 + strspn(at + 1, BLANKS)] : '\0';
        if (next == '}' || next == ']')
            return "Remove the comma after the last item.";
        for (size_t i = 0; i < LENGTH(strays); i++) {
            if (strncmp(at, strays[i][0], strlen(strays[i][0])) == 0)
                return strays[i][1];
        }
    }
    return NULL;
}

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
        die_hint(PGS_EXIT_USAGE, explain(text, text + error.position),
                 "invalid JSON in %s \"%s\" at line %d, column %d: %s", what, path, error.line,
                 error.column, error.text);
    }
    if (!json_is_object(root))
        die_hint(PGS_EXIT_USAGE, HINT_OBJECT, "%s \"%s\" does not hold a JSON object", what, path);
    buf_free(&file);
    return root;
}
