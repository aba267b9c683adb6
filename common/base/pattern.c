#include "base/pattern.h"
#include "base/log.h"

#include <ctype.h>

static const char separators[] = ",\n";
static const char blanks[] = " \t\r";

const char *pattern_read_name(const char *text, Buf *like)
{
    bool quoted = false;

    like->len = 0;
    for (; *text && (quoted || !strchr(",\n. \t\r", *text)); text++) {
        const uint8_t c = (uint8_t) *text;

        if (c == '"' && !(quoted && text[1] == '"')) {
            quoted = !quoted;
        } else if (!quoted && (c == '*' || c == '?')) {
            buf_put_u8(like, c == '*' ? '%' : '_');
        } else {
            if (strchr("%_\\", c))
                buf_put_u8(like, '\\');
            buf_put_u8(like, quoted ? c : (uint8_t) tolower(c));
            text += c == '"';
        }
    }
    return quoted || like->len == 0 ? NULL : text;
}

const char *pattern_read_table(const char *start, Buf *schema, Buf *table)
{
    const char *text = pattern_read_name(start, table);

    schema->len = 0;
    if (text && *text == '.') {
        buf_put(schema, table->data, table->len);
        text = pattern_read_name(text + 1, table);
    } else {
        buf_put_u8(schema, '%');
    }

    if (text)
        text += strspn(text, blanks);
    if (!text || !strchr(separators, *text))
        die_hint(PGS_EXIT_USAGE,
                 "Write it as table or schema.table, with * and ? as wildcards and double quotes "
                 "around unusual names; put commas between patterns.",
                 "invalid table pattern: %.*s", (int) strcspn(start, separators), start);
    return text;
}

const char *pattern_next(const char *list)
{
    list += strspn(list, ",\n \t\r");
    return *list ? list : NULL;
}

static const char *next_character(const char *text)
{
    do
        text++;
    while (((uint8_t) *text & 0xc0) == 0x80);
    return text;
}

bool pattern_matches(const char *like, const char *name)
{
    const char *after_wildcard = NULL; /* where to try again, with the last % taking more */
    const char *taken_up_to = NULL;

    while (*name) {
        const bool escaped = *like == '\\';

        if (*like == '%') {
            after_wildcard = ++like;
            taken_up_to = name;
        } else if (*like == '_') {
            like++;
            name = next_character(name);
        } else if (like[escaped] == *name) {
            like += 1 + escaped;
            name++;
        } else if (after_wildcard) {
            like = after_wildcard;
            name = taken_up_to = next_character(taken_up_to);
        } else {
            return false;
        }
    }
    return like[strspn(like, "%")] == '\0';
}

char *pattern_only_match(const char *like)
{
    Buf name = {0};

    for (; *like; like++) {
        if (*like == '%' || *like == '_') {
            buf_free(&name);
            return NULL;
        }
        like += *like == '\\';
        buf_put_u8(&name, (uint8_t) *like);
    }
    return buf_str(&name);
}
