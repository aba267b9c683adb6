/*
 * With an empty search_path a server prints every name with its schema, and quotes it in just one
 * way. So a name can be looked up by its text.
 */
#include "schema/rename.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/mem.h"
#include "rules/rules.h"
#include "schema/description.h"

#define TEMPORARY "pg_temp."

static size_t quoted_length(const char *text)
{
    size_t len = 1;

    while (text[len] && (text[len] != *text || text[len + 1] == *text))
        len += text[len] == *text ? 2 : 1;
    return len + (text[len] != '\0');
}

static size_t word_length(const char *text)
{
    size_t len = 0;

    if (*text == '"')
        return quoted_length(text);
    while (isalnum((unsigned char) text[len]) || text[len] == '_' || (uint8_t) text[len] >= 0x80)
        len++;
    return len;
}

/* A word with any ".word" that follows it, a string, or a single character. */
static size_t token_length(const char *text)
{
    size_t len = word_length(text);

    if (len > 0)
        return text[len] == '.' ? len + 1 + word_length(text + len + 1) : len;
    if (*text == '\'')
        return quoted_length(text);
    if (*text != '$' || text[len = 1 + word_length(text + 1)] != '$')
        return 1;

    const char *end = memmem(text + len + 1, strlen(text + len + 1), text, len + 1);
    return end ? (size_t) (end - text) + len + 1 : 1;
}

static const char *look_up(const json_t *names, const char *text, size_t len)
{
    char *key = xsprintf("%.*s", (int) len, text);
    const char *found = json_string_value(json_object_get(names, key));

    free(key);
    return found;
}

/* A table that a query names goes by the last part of that name in the rest of the query. */
static json_t *find_aliases(const json_t *names, const char *text)
{
    json_t *aliases = json_object();

    for (size_t len = 0; *text; text += len) {
        const char *landed = look_up(names, text, len = token_length(text));
        const size_t skip = word_length(text) + 1;

        if (landed && skip < len) {
            char *alias = xsprintf("%.*s", (int) (len - skip), text + skip);

            field_set(aliases, alias, landed + word_length(landed) + 1);
            free(alias);
        }
    }
    return aliases;
}

static void put_name(Buf *out, const json_t *names, const json_t *aliases, Bytes name)
{
    const char *text = (const char *) name.data;
    const size_t first = word_length(text);
    const char *landed = look_up(names, text, name.len);

    if (landed)
        buf_puts(out, landed);
    else if (first < name.len && (landed = look_up(aliases, text, first)) != NULL)
        buf_printf(out, "%s%.*s", landed, (int) (name.len - first), text + first);
    else if (strncmp(text, TEMPORARY, strlen(TEMPORARY)) == 0 &&
             (landed = look_up(aliases, text + first + 1, name.len - first - 1)) != NULL)
        buf_printf(out, TEMPORARY "%s", landed);
    else
        buf_put(out, text, name.len);
}

static char *edit(const char *text, void *names)
{
    const bool is_of_extension = strstr(text, "EXTENSION ") != NULL;
    json_t *aliases = find_aliases(names, text);
    Buf out = {0};

    for (size_t len = 0; *text; text += len) {
        const char *landed = NULL;

        len = token_length(text);
        if (strncmp(text, "SCHEMA ", strlen("SCHEMA ")) == 0 && !is_of_extension)
            len += 1 + word_length(text + len + 1);
        if (*text == '\'' && len > 2 && strncmp(text + len, "::reg", strlen("::reg")) == 0 &&
            (landed = look_up(names, text + 1, len - 2)) != NULL)
            sql_put_literal(&out, landed);
        else
            put_name(&out, names, aliases, (Bytes){(const uint8_t *) text, len});
    }
    json_decref(aliases);
    return buf_str(&out);
}

static char *spell(Conn *conn, Landing name)
{
    PGresult *result = query_often(conn,
                                   "SELECT coalesce(quote_ident($1) || '.' || quote_ident($2),"
                                   " 'SCHEMA ' || quote_ident($1))",
                                   PARAMS(name.schema, name.table));
    char *text = result_copy(result, 0, 0);

    PQclear(result);
    return text;
}

/* A table's indexes and sequences go wherever it does. */
static Landing landing_of(const Rules *rules, const Catalog *catalog, const CatalogObject *object)
{
    if (object->rank == RANK_TABLE || object->rank == RANK_VIEW)
        return rules_landing(rules, object->schema, object->name);

    char *key = xsprintf("TABLE %s", object->relation ? object->relation : "");
    const CatalogObject *table = id_is_relation(object->id) ? catalog_find(catalog, key) : NULL;

    free(key);
    return (Landing){rules_landing(rules, object->schema, table ? table->name : NULL).schema,
                     object->name};
}

static void note_name(json_t *names, Conn *conn, Landing own, Landing landing)
{
    if (strcmp(landing.schema, own.schema) == 0 &&
        (!own.table || strcmp(landing.table, own.table) == 0))
        return;

    char *from = spell(conn, own);
    char *to = spell(conn, landing);

    field_set(names, from, to);
    free(to);
    free(from);
}

/* A constraint is in no schema, but its index, which has its name, is in its table's. */
static bool has_named_index(const CatalogObject *object)
{
    return !object->schema && object->rank == RANK_INDEX && object->restricts &&
           strcmp(object->restricts, "keys") == 0 && object->parent &&
           object->parent->rank == RANK_TABLE;
}

void rename_as_landed(Catalog *catalog, Conn *conn)
{
    const Rules *rules = rules_of(conn->settings);
    json_t *names = json_object();

    for (const CatalogObject *o = catalog->objects; o < catalog->objects + catalog->count; o++) {
        if (has_named_index(o))
            note_name(names, conn, (Landing){o->parent->schema, o->name},
                      (Landing){landing_of(rules, catalog, o->parent).schema, o->name});
        else if (o->schema && o->rank != RANK_COLUMN)
            note_name(names, conn, (Landing){o->schema, o->name}, landing_of(rules, catalog, o));
    }
    if (json_object_size(names) > 0)
        catalog_rewrite(catalog, edit, names);
    json_decref(names);
}
