#include "sink/event.h"

#include <stdlib.h>

#define LEGAL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

Bytes event_take_line(Bytes *lines)
{
    const uint8_t *newline = memchr(lines->data, '\n', lines->len);
    const Bytes line = {lines->data, newline ? (size_t) (newline - lines->data) : lines->len};
    const size_t taken = line.len + (newline != NULL);

    *lines = (Bytes){lines->data + taken, lines->len - taken};
    return line;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static Bytes trimmed(const uint8_t *start, const uint8_t *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (Bytes){start, (size_t) (end - start)};
}

/* The JSON text before the next `stop` that is in no string and no brackets, and moves past that.
 */
static Bytes take_until(const uint8_t **at, const uint8_t *end, uint8_t stop)
{
    const uint8_t *start = *at;
    const uint8_t *c = start;
    bool quoted = false;

    for (int depth = 0; c < end && (quoted || depth > 0 || *c != stop); c++) {
        if (quoted && *c == '\\' && c + 1 < end)
            c++;
        else if (*c == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*c == '{' || *c == '[') - (*c == '}' || *c == ']');
    }
    *at = c + (c < end);
    return trimmed(start, c);
}

static bool equals(Bytes bytes, const char *text)
{
    return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

static Bytes unless_null(Bytes json)
{
    return equals(json, "null") ? (Bytes){0} : json;
}

static Bytes unquoted(Bytes json)
{
    return json.len >= 2 && json.data[0] == '"' ? (Bytes){json.data + 1, json.len - 2} : (Bytes){0};
}

static Lsn read_lsn(Bytes text)
{
    LsnText copy = {0};
    Lsn lsn = LSN_NONE;

    if (text.len > 0 && text.len < sizeof copy.text)
        memcpy(copy.text, text.data, text.len);
    return lsn_parse(copy.text, &lsn) ? lsn : LSN_NONE;
}

bool event_parse(Bytes line, Event *event)
{
    const Bytes object = trimmed(line.data, line.data + line.len);

    *event = (Event){0};
    if (object.len < 2 || object.data[0] != '{' || object.data[object.len - 1] != '}')
        return false;

    for (const uint8_t *at = object.data + 1, *end = object.data + object.len - 1; at < end;) {
        const Bytes name = take_until(&at, end, ':');

        if (equals(name, "\"value\"")) {
            event->value = unless_null(trimmed(at, end));
            return at < end && event->topic.len <= LONGEST_TOPIC;
        }

        const Bytes member = take_until(&at, end, ',');
        if (equals(name, "\"topic\""))
            event->topic = unquoted(member);
        else if (equals(name, "\"lsn\""))
            event->lsn = read_lsn(unquoted(member));
        else if (equals(name, "\"seq\""))
            event->seq = strtoull((const char *) member.data, NULL, 10);
        else if (equals(name, "\"key\""))
            event->key = unless_null(member);
    }
    return false;
}

size_t event_halve_lines(Bytes lines)
{
    const size_t middle = lines.len / 2;
    const uint8_t *newline = memchr(lines.data + middle, '\n', lines.len - 1 - middle);

    newline = newline ? newline : memrchr(lines.data, '\n', middle);
    return newline ? (size_t) (newline - lines.data) + 1 : 0;
}

/* Java's strings have two characters for one that takes four bytes. */
char *event_topic(const char *prefix, const char *schema, const char *table)
{
    char *name = xsprintf("%s%s%s%s%s", prefix, schema ? "." : "", schema ? schema : "",
                          table ? "." : "", table ? table : "");
    Buf topic = {0};

    for (const uint8_t *c = (const uint8_t *) name; *c; c++) {
        if (strchr(LEGAL, *c))
            buf_put_u8(&topic, *c);
        else if ((*c & 0xc0) != 0x80)
            buf_puts(&topic, *c >= 0xf0 ? "__" : "_");
    }
    topic.len = MIN(topic.len, LONGEST_TOPIC);
    free(name);
    return buf_str(&topic);
}
