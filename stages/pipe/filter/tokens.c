#include "tokens.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/mem.h"

static bool is_word_byte(char c)
{
    return isalnum((unsigned char) c) || c == '_' || (uint8_t) c >= 0x80;
}

static const char *word_end(const char *at)
{
    while (is_word_byte(*at))
        at++;
    return at;
}

/* `at` is the opening quote. A doubled one stands for itself. */
static const char *quoted_end(const char *at, bool backslashes)
{
    const char quote = *at++;

    for (; *at && (*at != quote || at[1] == quote); at++)
        at += (*at == quote || (backslashes && *at == '\\')) && at[1];
    return at + (*at != '\0');
}

static const char *dollar_quoted_end(const char *at)
{
    const char *tag_end = word_end(at + 1);

    if (*tag_end != '$')
        return tag_end; /* a parameter */

    const size_t len = (size_t) (tag_end + 1 - at);
    const char *closing = memmem(at + len, strlen(at + len), at, len);
    return closing ? closing + len : at + strlen(at);
}

static const char *token_end(const char *at)
{
    if (at[0] == 'E' && at[1] == '\'')
        return quoted_end(at + 1, true);
    if (*at == '"' || *at == '\'')
        return quoted_end(at, false);
    if (*at == '$')
        return dollar_quoted_end(at);
    if (strncmp(at, "--", 2) == 0)
        return at + strcspn(at, "\n");
    return is_word_byte(*at) ? word_end(at) : at + 1;
}

static char *name_in(const Token *token)
{
    const char *last = token->start + token->len - 1;
    Buf name = {0};

    if (*token->start != '"')
        return word_end(token->start) > last ? xstrndup(token->start, token->len) : NULL;
    for (const char *c = token->start + 1; c < last; c++) {
        buf_put_u8(&name, (uint8_t) *c);
        c += *c == '"' || (*c == '\'' && token->in_literal);
    }
    return buf_str(&name);
}

Tokens tokens_read(const char *sql)
{
    const char *closing_quote = NULL; /* of the literal that is being read as SQL */
    Tokens tokens = {0};

    for (const char *at = sql, *end = NULL; *(at += strspn(at, " \t\r\n")); at = end) {
        end = token_end(at);
        if (closing_quote && at >= closing_quote) {
            closing_quote = NULL;
            end = at + 1;
        } else if (!closing_quote && *at == '\'' && strncmp(end, "::reg", 5) == 0) {
            closing_quote = end - 1;
            end = at + 1;
        }

        Token *token = APPEND(tokens.items, tokens.count);
        *token = (Token){at, (size_t) (end - at), NULL, closing_quote != NULL};
        token->name = name_in(token);
    }
    tokens.referenced = token_find(&tokens, token_find(&tokens, 0, "FOREIGN"), "REFERENCES");
    return tokens;
}

void tokens_free(Tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        free(tokens->items[i].name);
    free(tokens->items);
}

bool token_is(const Tokens *tokens, size_t index, const char *text)
{
    return index < tokens->count && tokens->items[index].len == strlen(text) &&
           memcmp(tokens->items[index].start, text, strlen(text)) == 0;
}

size_t token_find(const Tokens *tokens, size_t index, const char *text)
{
    while (index < tokens->count && !token_is(tokens, index, text))
        index++;
    return index;
}

bool token_starts_pair(const Tokens *tokens, size_t index)
{
    return index + 2 < tokens->count && tokens->items[index].name &&
           token_is(tokens, index + 1, ".") && tokens->items[index + 2].name &&
           !token_is(tokens, index - 1, ".");
}

/* A name of the user's or a type's, and no keyword, number or truth value. */
static bool is_name(const Tokens *tokens, size_t index)
{
    const Token *token = index < tokens->count ? &tokens->items[index] : NULL;

    return token && token->name &&
           (*token->start == '"' ||
            !(isupper((unsigned char) *token->start) || isdigit((unsigned char) *token->start) ||
              token_is(tokens, index, "true") || token_is(tokens, index, "false")));
}

static bool are_same_name(const Tokens *tokens, size_t a, size_t b)
{
    return is_name(tokens, a) && is_name(tokens, b) &&
           strcmp(tokens->items[a].name, tokens->items[b].name) == 0;
}

/* A column may come after its table's name or alias, or after a row of a trigger or rule. */
static bool qualifies(const Tokens *tokens, size_t index, size_t table)
{
    return are_same_name(tokens, index, table + 2) || are_same_name(tokens, index, table + 3) ||
           token_is(tokens, index, "new") || token_is(tokens, index, "old");
}

bool token_may_be_column(const Tokens *tokens, size_t index, size_t table)
{
    /* What follows one of these is a type or some other object. */
    static const char *const introducers[] = {
        ":",       ")",    "AS",    "COLLATE",    "CONSTRAINT", "INDEX",   "LANGUAGE", "POLICY",
        "RETURNS", "RULE", "SETOF", "TABLESPACE", "TO",         "TRIGGER", "USING"};

    if (!is_name(tokens, index) || tokens->items[index].in_literal || index == table + 2 ||
        token_is(tokens, index + 1, ".") || token_is(tokens, index + 1, "(") ||
        (index < tokens->referenced) != (table < tokens->referenced))
        return false;
    if (token_is(tokens, index - 1, "."))
        return !token_is(tokens, index - 3, ":") && qualifies(tokens, index - 2, table);

    /* After a name comes its type, its operator class or its alias, or more of a type's name. */
    if (is_name(tokens, index - 1))
        return false;
    for (size_t i = 0; i < LENGTH(introducers); i++) {
        if (token_is(tokens, index - 1, introducers[i]))
            return false;
    }

    /* That leaves an option, as in fillfactor='70', an argument's name and a date's field. */
    const Token *token = &tokens->items[index];
    return token->start[token->len] != '=' && strncmp(token->start + token->len, " =>", 3) != 0 &&
           !token_is(tokens, index - 2, "EXTRACT");
}

static void put_name(Buf *sql, const Token *token, const char *name)
{
    buf_put_u8(sql, '"');
    for (const char *c = name; *c; c++) {
        if (*c == '"' || (*c == '\'' && token->in_literal))
            buf_put_u8(sql, (uint8_t) *c);
        buf_put_u8(sql, (uint8_t) *c);
    }
    buf_put_u8(sql, '"');
}

void token_rename(Buf *sql, const char **copied_to, const Token *token, const char *name)
{
    if (strcmp(name, token->name) == 0)
        return;
    buf_put(sql, *copied_to, (size_t) (token->start - *copied_to));
    put_name(sql, token, name);
    *copied_to = token->start + token->len;
}
