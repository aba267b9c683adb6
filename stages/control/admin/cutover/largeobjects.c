/* Large objects move a piece at a time. They keep their OIDs, by which the rows refer to them. */
#include "carry.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "store/cutovers.h"

#define PIECE "1048576"

/* Of the object `m.oid`. */
#define DIGEST                                                                                     \
    "(WITH RECURSIVE piece (at, size, hash) AS (SELECT 0::int8, " PIECE ", ''::bytea UNION ALL"    \
    "  SELECT at + length(data), length(data), sha256(hash || data)"                               \
    "  FROM piece, lo_get(m.oid, at, " PIECE ") data WHERE size = " PIECE ")"                      \
    " SELECT encode(hash, 'hex') FROM piece WHERE size < " PIECE ")"

static const char list_sql[] =
    "SELECT m.oid, m.oid::text, CASE WHEN NOT pg_has_role(lomowner, 'USAGE')"
    "  AND current_setting('lo_compat_privileges') = 'off'"
    "  AND NOT EXISTS (SELECT FROM aclexplode(lomacl) WHERE privilege_type = 'SELECT'"
    "   AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END)"
    "  THEN format('GRANT SELECT ON LARGE OBJECT %s TO %I', m.oid, current_user) END"
    " FROM pg_largeobject_metadata m";

/* The owner comes last, since only the owner may do the rest. */
static const char trimmings_sql[] =
    "SELECT format('COMMENT ON LARGE OBJECT %s IS %L', $1::oid, comment)"
    "  FROM obj_description($1, 'pg_largeobject') comment WHERE comment IS NOT NULL"
    " UNION ALL SELECT format('GRANT %s ON LARGE OBJECT %s TO %s %s', privilege_type, oid,"
    "   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,"
    "   CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)"
    "  FROM pg_largeobject_metadata, aclexplode(lomacl) WHERE oid = $1 AND grantee <> lomowner"
    " UNION ALL SELECT format('ALTER LARGE OBJECT %s OWNER TO %s', oid, lomowner::regrole)"
    "  FROM pg_largeobject_metadata WHERE oid = $1";

static char *digest(Conn *conn, const char *oid)
{
    return query_text(conn, "SELECT " DIGEST " FROM pg_largeobject_metadata m WHERE oid = $1",
                      PARAMS(oid));
}

/* In binary, and returns its size. */
static int copy_piece(Conn *source, Conn *target, const char *oid, uint64_t at)
{
    const NumberText offset = number_text(at);
    const char *values[] = {oid, offset.text, NULL};
    PGresult *piece = PQexecParams(source->pg, "SELECT lo_get($1, $2, " PIECE ")", 2, NULL, values,
                                   NULL, NULL, 1);

    if (!result_is_ok(piece))
        error_die(source, piece, "read large object %s", oid);

    const int size = PQgetlength(piece, 0, 0);
    values[2] = PQgetvalue(piece, 0, 0);
    PGresult *put = PQexecParams(target->pg, "SELECT lo_put($1, $2, $3)", 3, NULL, values,
                                 (const int[]){0, 0, size}, (const int[]){0, 0, 1}, 0);
    if (!result_is_ok(put))
        error_die(target, put, "write large object %s", oid);
    PQclear(put);
    PQclear(piece);
    return size;
}

/* As in the first copy, a role that the target lacks is worth one warning. */
static void try_trimming(Cutover *cutover, const char *statement)
{
    static bool warned;
    char *sql = xsprintf("SAVEPOINT trimming; %s", statement);
    PGresult *result = query_try(cutover->target, sql, NO_PARAMS);

    if (!result_is_ok(result)) {
        if (!warned)
            findings_add(
                &cutover->findings, GRADE_WARN,
                xsprintf("copied, but left out some owners or grants: %s",
                         error_message(cutover->target, result)),
                xsprintf("Mend that, then run %s on the target, and the like.", statement));
        warned = true;
        query_run(cutover->target, "ROLLBACK TO trimming", NO_PARAMS);
    }
    PQclear(result);
    free(sql);
}

static void overwrite(Cutover *cutover, Conn *frozen, const char *oid)
{
    const int whole_piece = (int) strtol(PIECE, NULL, 10);
    PGresult *trimmings = query(frozen, trimmings_sql, PARAMS(oid));

    query_run(cutover->target, "SELECT lo_unlink(oid) FROM pg_largeobject_metadata WHERE oid = $1",
              PARAMS(oid));
    query_run(cutover->target, "SELECT lo_create($1)", PARAMS(oid));
    for (uint64_t at = 0; copy_piece(frozen, cutover->target, oid, at) == whole_piece;)
        at += (uint64_t) whole_piece;
    for (int row = 0; row < PQntuples(trimmings); row++)
        try_trimming(cutover, PQgetvalue(trimmings, row, 0));
    PQclear(trimmings);
}

static bool carry(Cutover *cutover, Conn *frozen, const Item *item)
{
    return carry_replace(cutover, frozen, &large_objects, item, overwrite);
}

/* One that has been written to on the target stays. */
static void prune(Cutover *cutover, const Items *items)
{
    Buf kept = {0};

    for (size_t i = 0; i < items->count; i++)
        buf_printf(&kept, "%s,", items->items[i].name);
    cutovers_prune_carried(cutover->target, large_objects.noun, buf_str(&kept),
                           "SELECT CASE WHEN " DIGEST " = target_digest THEN lo_unlink(m.oid) END"
                           " FROM gone JOIN pg_largeobject_metadata m ON m.oid = name::oid");
    buf_free(&kept);
}

const CarriedKind large_objects = {
    .topic = TOPIC_LARGE_OBJECTS,
    .noun = "large object",
    .verb = "copied",
    .whole_only = true,
    .list_sql = list_sql,
    .digest_sql = DIGEST,
    .digest = digest,
    .carry = carry,
    .prune = prune,
};
