#include "pg/patterns.h"

#include <ctype.h>
#include <stdlib.h>

#include "mem.h"
#include "pg/query.h"

static const char separators[] = ",\n";
static const char blanks[] = " \t\r";

/* Turns one name into a pattern for LIKE, and returns what follows it. */
static const char *read_name(const char *text, Buf *like)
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

/* Returns what follows the pattern. */
static const char *read_pattern(const char *start, Buf *schema, Buf *table)
{
    const char *text = read_name(start, table);

    schema->len = 0;
    if (text && *text == '.') {
        buf_put(schema, table->data, table->len);
        text = read_name(text + 1, table);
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

char *patterns_match(Conn *conn, const char *patterns, ExitCode code)
{
    Buf schema = {0};
    Buf table = {0};
    Buf oids = {0};

    for (const char *at = patterns; *(at += strspn(at, ",\n \t\r"));) {
        const char *end = read_pattern(at, &schema, &table);
        char *found = query_text(
            conn,
            "SELECT string_agg(member::text, ',')"
            " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,"
            "  LATERAL (SELECT c.oid UNION SELECT relid::oid FROM pg_partition_tree(c.oid)"
            "           WHERE c.relkind = 'p') AS tree (member)"
            " WHERE n.nspname LIKE $1 AND c.relname LIKE $2 AND " SQL_IS_USER_TABLE,
            PARAMS(buf_str(&schema), buf_str(&table)));

        if (found)
            buf_printf(&oids, "%s%s", oids.len > 0 ? "," : "", found);
        else if (code != PGS_EXIT_OK)
            die_hint(code,
                     "Check the spelling; a name with capitals needs double quotes. Unlogged "
                     "tables and views cannot be replicated.",
                     "no table on the %s matches %.*s", conn_side(conn), (int) (end - at), at);
        free(found);
        at = end;
    }
    buf_free(&schema);
    buf_free(&table);
    return buf_str(&oids);
}
