#include "pg/halving.h"

#include "pg/query.h"

#define NAME "(?:(?:\"[^\"]*\")+|[a-z0-9_]+)"

static const char halving_sql[] =
    "SELECT format('CREATE UNIQUE INDEX %s ON %s (%s)', m[2], m[1], m[4]),"
    "  format('ALTER TABLE ONLY %s ADD CONSTRAINT %s %s USING INDEX %2$s', m[1], m[2], m[3])"
    " FROM regexp_match($1, '^ALTER TABLE ONLY (" NAME "[.]" NAME ")\\s+ADD CONSTRAINT (" NAME ")"
    " (PRIMARY KEY|UNIQUE) [(](" NAME "(?:, " NAME ")*)[)];\\s*$') m"
    " WHERE (SELECT relkind FROM pg_class WHERE oid = to_regclass(m[1])) = 'r'";

KeyHalves key_halve(Conn *conn, const char *sql)
{
    PGresult *result = query_often(conn, halving_sql, PARAMS(sql));
    KeyHalves halves = {0};

    if (PQntuples(result) > 0)
        halves = (KeyHalves){result_copy(result, 0, 0), result_copy(result, 0, 1)};
    PQclear(result);
    return halves;
}
