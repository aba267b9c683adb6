#include "store/shards.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"

enum {
    TEXT_OID = 25
};

const char *shard_text(const Conn *target)
{
    return target->shard ? target->shard : setting_text(target->settings, SET_SHARD);
}

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

Shard shard_of(const Conn *target)
{
    const char *text = shard_text(target);
    Shard shard = {0};

    if (!text)
        return shard;

    const size_t name_len = strcspn(text, "=");
    const char *value = text + name_len + (text[name_len] == '=');

    if (name_len == 0 || name_len >= SHARD_TEXT_SIZE || !*value ||
        strlen(value) >= SHARD_TEXT_SIZE || !is_printable(text))
        die_hint(PGS_EXIT_USAGE,
                 "Give a column and a value, as in region=east, of up to 63 ASCII characters each.",
                 "invalid value for --shard: it is not NAME=VALUE");
    memcpy(shard.column, text, name_len);
    memcpy(shard.value, value, strlen(value) + 1);
    return shard;
}

void shard_adopt(Conn *target, const char *stored)
{
    const char *given = setting_text(target->settings, SET_SHARD);

    if (given && (!stored || strcmp(given, stored) != 0))
        die_hint(PGS_EXIT_USAGE, "Leave out --shard, or give this shard a --job of its own.",
                 "cannot change the shard of job \"%s\": it began with %s", conn_job(target),
                 stored ? stored : "none");
    free(target->shard);
    target->shard = stored ? xstrdup(stored) : NULL;
}

char *shard_condition(const Conn *target)
{
    const Shard shard = shard_of(target);
    Buf sql = {0};

    if (!*shard.column)
        return xstrdup("true");
    sql_put_name(&sql, shard.column);
    buf_puts(&sql, " = ");
    sql_put_literal(&sql, shard.value);
    return buf_str(&sql);
}

char *shard_rows(const Conn *target, const char *scan)
{
    char *condition = shard_condition(target);
    char *rows = xsprintf("%s WHERE %s", scan, condition);

    free(condition);
    return rows;
}

bool shard_widen(const Conn *target, Relation *relation)
{
    const Shard shard = shard_of(target);
    const bool keyed = relation_has_key(relation);

    if (!*shard.column)
        return true;
    if (relation_column(relation, shard.column) >= 0)
        return false;
    relation->columns =
        xrealloc(relation->columns, (relation->column_count + 1) * sizeof *relation->columns);
    relation->columns[relation->column_count++] =
        (Column){xstrdup(shard.column), keyed, TEXT_OID, -1, xstrdup(""), xstrdup("")};
    return true;
}
