/*
 * SQL as pg_dump writes it: keywords in capitals, other names in lowercase or quotes, and every
 * object with its schema. The inside of a literal such as 's.t'::regclass is read as SQL too.
 */
#ifndef PGS_FILTER_TOKENS_H
#define PGS_FILTER_TOKENS_H

#include "base/buf.h"

typedef struct {
    const char *start; /* in the SQL */
    size_t len;
    char *name; /* a word or a quoted name, without the quotes; NULL for anything else */
    bool in_literal;
} Token;

typedef struct {
    Token *items;
    size_t count;
    size_t referenced; /* where a foreign key turns to the other table, or else the count */
} Tokens;

Tokens tokens_read(const char *sql);
void tokens_free(Tokens *tokens);

/* True if there is a token at `index`, and it is spelled just so. */
bool token_is(const Tokens *tokens, size_t index, const char *text);

/* The index of the first token from `index` on that is spelled so, or the count. */
size_t token_find(const Tokens *tokens, size_t index, const char *text);

/* True if "name.name" starts at `index`: a schema and its object, or an alias and its column. */
bool token_starts_pair(const Tokens *tokens, size_t index);

/*
 * True if the token may be a column of the table whose schema and name start at token `table`, and
 * is not, for example, a type, a function or another table's column of the same name.
 */
bool token_may_be_column(const Tokens *tokens, size_t index, size_t table);

/*
 * For a copy of the SQL that has come as far as `copied_to`: if the token has another name, appends
 * the text up to it and then this name, and moves past it.
 */
void token_rename(Buf *sql, const char **copied_to, const Token *token, const char *name);

#endif
