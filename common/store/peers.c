#include "store/peers.h"

#include <stdlib.h>

#include "pg/query.h"
#include "store/state.h"

/* Each other shard `j` with root $2, a table being known by $3 too; and whether it is `alike`. */
#define PEERS                                                                                      \
    " FROM pgs.job j JOIN pgs.object r ON r.job = j.name AND r.id = r.family, LATERAL (SELECT"     \
    "  EXISTS (SELECT FROM pgs.object o WHERE o.family = r.id AND o.job = r.job"                   \
    "   AND o.applied @> $4 AND ($5::text IS NULL OR replace($5, ' NOT VALID', '')"                \
    "    = replace(o.applied->>'create', ' NOT VALID', '')))) AS found (alike)"                    \
    " WHERE j.name <> $1 AND j.shard IS NOT NULL AND r.applied IS NOT NULL"                        \
    "  AND (r.applied @> $2 OR r." SQL_BOUND_TO " = to_regclass($3))"

static PGresult *ask_peers(Conn *target, const char *sql, const json_t *root, const json_t *pattern,
                           const char *create, const char *awaited)
{
    json_t *names = json_pack("{sO* sO*}", "kind", json_object_get(root, "kind"), "handle",
                              json_object_get(root, "handle"));
    char *root_text = description_text(names);
    char *pattern_text = description_text(pattern);
    Params params = PARAMS(conn_job(target), root_text,
                           field_is(root, "kind", "TABLE") ? field_text(root, "handle") : NULL,
                           pattern_text, create, awaited);

    params.count -= !awaited;

    PGresult *result = query(target, sql, params);
    free(pattern_text);
    free(root_text);
    json_decref(names);
    return result;
}

Peers peers_count(Conn *target, const json_t *root, const json_t *pattern, const char *create)
{
    PGresult *result = ask_peers(
        target, "SELECT count(DISTINCT j.name), count(DISTINCT j.name) FILTER (WHERE alike)" PEERS,
        root, pattern, create, NULL);
    const Peers peers = {result_number(result, 0, 0), result_number(result, 0, 1)};

    PQclear(result);
    return peers;
}

char *peers_find_late(Conn *target, const json_t *root, const json_t *pattern, const char *sql)
{
    PGresult *result = ask_peers(target,
                                 "SELECT string_agg(DISTINCT '\"' || j.name || '\"', ', ')" PEERS
                                 " AND alike AND NOT j.awaited ? $6",
                                 root, pattern, NULL, sql);
    char *late = PQgetisnull(result, 0, 0) ? NULL : result_copy(result, 0, 0);

    PQclear(result);
    return late;
}

/* `awaited` maps each statement to whether it has been run. */
void peers_await(Conn *target, const json_t *statements)
{
    char *text = description_text(statements);

    query_run(target,
              "UPDATE pgs.job SET awaited = (SELECT jsonb_object_agg(sql, coalesce(awaited->sql,"
              "  'false')) FROM jsonb_array_elements_text($2) sql) WHERE name = $1",
              PARAMS(conn_job(target), text));
    free(text);
}

void peers_tell_done(Conn *target, const char *sql)
{
    query_run(target,
              "UPDATE pgs.job SET awaited = awaited || jsonb_build_object($2::text, true)"
              " WHERE name <> $1 AND awaited ? $2",
              PARAMS(conn_job(target), sql));
}

bool peers_have_done(Conn *target, const char *sql)
{
    return query_is_true(target, "SELECT awaited->$2 = 'true' FROM pgs.job WHERE name = $1",
                         PARAMS(conn_job(target), sql));
}

void peers_stop_waiting(Conn *target)
{
    query_run(target, "UPDATE pgs.job SET awaited = '{}' WHERE name = $1 AND awaited <> '{}'",
              PARAMS(conn_job(target)));
}
