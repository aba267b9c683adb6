#include "rules/paths.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* Where a value stands. */
typedef struct {
    uint64_t awaited; /* a bit for each of the rule's steps that could come next */
    const Rule *mask; /* for it and all inside it, or NULL */
    bool is_object;
} Level;

static bool is_among(uint8_t c, const char *set)
{
    while (*set && (uint8_t) *set != c)
        set++;
    return *set != '\0';
}

static size_t token_length(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *next = at + 1;

    if (*at == '"') {
        while (next < end && *next != '"')
            next += *next == '\\' && next + 1 < end ? 2 : 1;
        return (size_t) (next - at) + (next < end);
    }
    while ((isalnum(*at) || *at == '-') && next < end && (isalnum(*next) || is_among(*next, "+-.")))
        next++;
    return (size_t) (next - at);
}

/* A string's text, until the next call. One with an escape that is no character stays as written.
 */
static Bytes unquote(Bytes token)
{
    static json_t *decoded;
    const Bytes inside = {token.data + 1, token.len - MIN(token.len, 2)};

    if (!memchr(inside.data, '\\', inside.len))
        return inside;
    json_decref(decoded);
    decoded =
        json_loadb((const char *) token.data, token.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    return decoded
               ? (Bytes){(const uint8_t *) json_string_value(decoded), json_string_length(decoded)}
               : inside;
}

static void put_quoted(Buf *out, Bytes text)
{
    buf_put_u8(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ')
            buf_printf(out, "\\u%04x", text.data[i]);
        else if (is_among(text.data[i], "\"\\"))
            buf_printf(out, "\\%c", text.data[i]);
        else
            buf_put_u8(out, text.data[i]);
    }
    buf_put_u8(out, '"');
}

/* The level under a key; or with `key` NULL in an array, which a path need not mention. */
static Level descend(const Rule *rule, Level level, const Bytes *key)
{
    Level below = {.awaited = key ? 0 : level.awaited, .mask = level.mask};

    for (size_t i = 0; i < rule->step_count; i++) {
        const PathStep *step = &rule->steps[i];

        if (!(level.awaited >> i & 1) ||
            (step->key && !(key && key->len == strlen(step->key) &&
                            memcmp(key->data, step->key, key->len) == 0)))
            continue;
        if (step->mask)
            below.mask = step->mask;
        else
            below.awaited |= UINT64_C(2) << i;
    }
    return below;
}

static bool is_small_integer(Bytes token)
{
    for (size_t i = token.data[0] == '-'; i < token.len; i++) {
        if (!isdigit(token.data[i]))
            return false;
    }
    return token.len <= 18;
}

static void put_scalar(Buf *out, const Rule *rule, const Rule *mask, Bytes token,
                       PathMasker *masker)
{
    static Buf text;
    const uint8_t first = token.data[0];

    if (mask->action == RULE_NULL || first == 'n') {
        buf_puts(out, "null");
    } else if (mask->action == RULE_CONSTANT) {
        buf_puts(out, mask->constant);
    } else if (first == 't' || first == 'f') {
        buf_put(out, token.data, token.len);
    } else if (is_small_integer(token)) {
        masker(out, rule, mask, token, true);
    } else {
        masker(&text, rule, mask, first == '"' ? unquote(token) : token, false);
        put_quoted(out, buf_bytes(&text));
        buf_reset(&text, BUFSIZ);
    }
}

/* The length of the object or array that starts there. */
static size_t container_length(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *at = start;

    for (size_t depth = 0; at < end && (at == start || depth > 0); at += token_length(at, end))
        depth = depth + is_among(*at, "{[") - is_among(*at, "}]");
    return (size_t) (at - start);
}

void paths_put(Buf *out, const Rule *rule, Bytes document, PathMasker *masker)
{
    const uint8_t *end = document.data + document.len;
    Level *open = NULL;
    size_t depth = 0;
    Level here = {0};
    bool at_key = false;

    for (size_t i = 0; i < rule->step_count; i++)
        here.awaited |= (uint64_t) (i == 0 || rule->steps[i - 1].mask) << i;

    for (Bytes token = {document.data, 0}; token.data < end; token.data += token.len) {
        const uint8_t first = token.data[0];
        const bool opens = first == '{' || first == '[';

        token.len = token_length(token.data, end);
        if (opens && here.mask &&
            (here.mask->action == RULE_NULL || here.mask->action == RULE_CONSTANT)) {
            token.len = container_length(token.data, end);
        } else if (opens || at_key || !here.mask || is_among(first, "}],: \t\r\n")) {
            buf_put(out, token.data, token.len);
            if (opens)
                *APPEND(open, depth) = (Level){here.awaited, here.mask, first == '{'};
            if (depth > 0 && (opens || first == ',')) {
                at_key = open[depth - 1].is_object;
                here = descend(rule, open[depth - 1], NULL);
            } else if (depth > 0 && at_key && first == '"') {
                const Bytes key = unquote(token);

                here = descend(rule, open[depth - 1], &key);
                at_key = false;
            } else if (depth > 0 && (first == '}' || first == ']')) {
                depth--;
            }
            continue;
        }
        put_scalar(out, rule, here.mask, token, masker);
    }
    free(open);
}
