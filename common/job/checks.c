#include "job/checks.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "source/keyless.h"
#include "source/publication.h"
#include "source/trigger.h"

#define RESTART ", then restart the %s."

/* Here and for the target, $1 is what the user calls the server. */
static const Check source_server_checks[] = {
    {TOPIC_WAL_LEVEL, GRADE_FAIL,
     "SELECT format('wal_level is \"%s\" on the %s, and must be \"logical\"', setting, $1::text),"
     "  format('Run ALTER SYSTEM SET wal_level = logical" RESTART "', $1)"
     " FROM pg_settings WHERE name = 'wal_level' AND setting <> 'logical'"},

    {TOPIC_SENDERS, GRADE_FAIL,
     "SELECT format('the %s has no free WAL sender', $1::text),"
     "  format('Run ALTER SYSTEM SET max_wal_senders = %s" RESTART "', allowed + 4, $1)"
     " FROM CAST(current_setting('max_wal_senders') AS int) allowed"
     " WHERE allowed <= (SELECT count(*) FROM pg_stat_replication)"},

    {TOPIC_VERSION, GRADE_FAIL,
     "SELECT format('the %s is a standby, which can be decoded only from PostgreSQL 16', $1::text),"
     "  format('Use its primary as the %s.', $1)"
     " WHERE pg_is_in_recovery() AND current_setting('server_version_num')::int < 160000"},
};

/*
 * $1 is the publication, or NULL for the job's own, and $2 lists the tables. `member` has them, and
 * `leaf` those that hold their rows; `key` is the columns of a replica identity, empty for FULL. $3
 * says whether the job may set FULL, and $4 lists the tables on which some job has. $5 is
 * what the user calls the server.
 */
#define TABLES                                                                                     \
    "WITH class AS NOT MATERIALIZED (SELECT c.*, c.oid::regclass AS name,"                         \
    "   format('%s.%s', nspname, relname) AS label, CASE relreplident WHEN 'f' THEN '{}' ELSE"     \
    "   (SELECT array_agg(attname ORDER BY attname) FROM pg_index JOIN pg_attribute"               \
    "     ON attrelid = c.oid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])"               \
    "    WHERE indrelid = c.oid AND indimmediate AND indisvalid"                                   \
    "     AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)"      \
    "   END AS key FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace),"                  \
    " member AS (SELECT * FROM class WHERE oid = ANY (string_to_array($2, ',')::oid[])),"          \
    " leaf AS (SELECT oid AS root, * FROM member WHERE relkind = 'r' UNION ALL"                    \
    "   SELECT m.oid, c.* FROM member m, pg_partition_tree(m.oid) t"                               \
    "    JOIN class c ON c.oid = t.relid WHERE m.relkind = 'p' AND c.relkind = 'r'),"              \
    " needs AS (SELECT $1::text IS NULL AS own, $3::bool AS lends, $4::text AS lent,"              \
    "  $5::text AS side, coalesce((SELECT pubupdate OR pubdelete"                                  \
    "   FROM pg_publication WHERE pubname = $1), true) AS identity) "

#define GETS_FULL                                                                                  \
    "(lends AND pg_has_role(relowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_attribute"           \
    " WHERE attrelid = leaf.oid AND attgenerated = 'v' AND NOT attisdropped))"

static const Check source_table_checks[] = {
    {TOPIC_IDENTITY, GRADE_ADVICE,
     TABLES "SELECT format('table \"%s\" has no key, so pgs %s REPLICA IDENTITY FULL on it until "
            "cleanup', label, CASE WHEN key IS NULL THEN 'will set' ELSE 'has set' END),"
            "  'Its updates and deletes log the whole old row. Give it a primary key to avoid "
            "that, or use --keyless refuse.' FROM leaf, needs WHERE (key IS NULL AND " GETS_FULL ")"
            " OR (key = '{}' AND oid = ANY (string_to_array(lent, ',')::oid[])) ORDER BY label"},

    {TOPIC_IDENTITY, GRADE_FAIL,
     TABLES "SELECT format('table \"%s\" has no replica identity, so its updates and deletes would "
            "fail on the %s', label, side),"
            "  format('Give it a primary key that is not deferrable, run ALTER TABLE %s REPLICA "
            "IDENTITY FULL, or leave it out.', name)"
            " FROM leaf, needs WHERE identity AND key IS NULL AND NOT " GETS_FULL
            " ORDER BY label"},

    {TOPIC_IDENTITY, GRADE_FAIL,
     TABLES "SELECT format('the partitions of \"%s\" do not share a replica identity', m.label),"
            "  'Give them all the same REPLICA IDENTITY, or turn off publish_via_partition_root.'"
            " FROM member m JOIN leaf l ON l.root = m.oid AND l.oid <> m.oid, needs WHERE identity"
            " GROUP BY m.label, m.key HAVING count(DISTINCT l.key) > 1"
            "  AND NOT coalesce(m.key <> '{}' AND bool_and(l.key IN (m.key, '{}')), false)"},

    {TOPIC_IDENTITY, GRADE_FAIL,
     TABLES
     "SELECT format('the replica identity of table \"%s\" includes generated column \"%s\", "
     "which this server cannot publish', label, attname),"
     "  format('Run ALTER TABLE %s REPLICA IDENTITY USING INDEX with a unique index on other "
     "columns, or leave the table out.', name)"
     " FROM leaf JOIN pg_attribute ON attrelid = oid AND NOT attisdropped, needs"
     " WHERE identity AND CASE WHEN current_setting('server_version_num')::int < 180000"
     "  THEN attgenerated <> '' AND attname = ANY (key)"
     "  ELSE attgenerated = 'v' AND key = '{}' END"},

    {TOPIC_SOURCE_PRIVILEGES, GRADE_FAIL,
     TABLES "SELECT format('role \"%s\" may not read table \"%s\"', current_user, label),"
            "  format('Run GRANT USAGE ON SCHEMA %s TO %I; GRANT SELECT ON %s TO %2$I on the "
            "%4$s.', relnamespace::regnamespace, current_user, name, $5)"
            " FROM member WHERE NOT (has_table_privilege(oid, 'SELECT')"
            "  AND has_schema_privilege(relnamespace, 'USAGE')) ORDER BY label"},

    {TOPIC_SOURCE_PRIVILEGES, GRADE_FAIL,
     TABLES "SELECT format('row security would hide rows of table \"%s\" from the copy', label),"
            "  format('Run ALTER ROLE %I BYPASSRLS on the %s.', current_user, $5)"
            " FROM member WHERE row_security_active(oid) ORDER BY label"},

    {TOPIC_SOURCE_PRIVILEGES, GRADE_FAIL,
     TABLES "SELECT format('role \"%s\" may not publish table \"%s\", which it does not own',"
            "   current_user, label),"
            "  format('Have its owner run CREATE PUBLICATION, and name that with --publication; or "
            "run GRANT %s TO %I.', relowner::regrole, current_user)"
            " FROM member, needs WHERE own AND NOT pg_has_role(relowner, 'USAGE') ORDER BY label"},

    {TOPIC_SOURCE_PRIVILEGES, GRADE_FAIL,
     TABLES "SELECT format('role \"%s\" may not create a publication', current_user),"
            "  format('Run GRANT CREATE ON DATABASE %I TO %I on the %s, or use --publication.',"
            "   current_database(), current_user, side)"
            " FROM needs WHERE own AND NOT has_database_privilege(current_database(), 'CREATE')"},

    {TOPIC_PUBLICATION, GRADE_WARN,
     TABLES
     "SELECT format('publication \"%s\" leaves out some kinds of change, so the target will "
     "drift', pubname), format('Run ALTER PUBLICATION %I SET (publish = ''insert, update, delete, "
     "truncate''), unless that is meant.', pubname) FROM pg_publication WHERE pubname = $1"
     " AND NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate)"},

    {TOPIC_PUBLICATION, GRADE_FAIL,
     TABLES "SELECT 'cannot create a publication on a standby',"
            "  'Run CREATE PUBLICATION on its primary, and name that with --publication.'"
            " FROM needs WHERE own AND pg_is_in_recovery()"},

    {TOPIC_PUBLICATION, GRADE_FAIL,
     TABLES "SELECT format('publication \"%s\" does not exist on the %s', $1, side),"
            "  format('Run CREATE PUBLICATION %I FOR TABLE ..., or leave out --publication.', $1)"
            " FROM needs WHERE NOT own"
            "  AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $1)"},
};

static const Check target_server_checks[] = {
    {TOPIC_TARGET, GRADE_FAIL,
     "SELECT format('the %s is a standby, and cannot be written to', $1::text),"
     "  'Use its primary, or promote it.' WHERE pg_is_in_recovery()"},

    {TOPIC_TARGET_PRIVILEGES, GRADE_FAIL,
     "SELECT format('role \"%s\" may not create schema \"pgs\" for the job''s state', "
     "current_user),"
     "  format('Run GRANT CREATE ON DATABASE %I TO %I on the %s.', current_database(),"
     "   current_user, $1::text)"
     " WHERE to_regnamespace('pgs') IS NULL"
     "  AND NOT has_database_privilege(current_database(), 'CREATE')"},
};

void checks_run(Findings *findings, Conn *conn, const Check *checks, size_t count, Params params)
{
    for (const Check *check = checks; check < checks + count; check++) {
        findings_on(findings, check->topic);
        findings_query(findings, check->grade, conn, check->sql, params);
    }
}

/* A managed server gives the right in its own way. Any use of a slot asks for it first of all. */
static void check_may_replicate(Findings *findings, Conn *source)
{
    findings_on(findings, TOPIC_SOURCE_PRIVILEGES);
    if (query_is_true(
            source, "SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user",
            NO_PARAMS))
        return;

    PGresult *result = query_rehearse(source, "SELECT pg_replication_slot_advance('', '0/0')");
    if (error_is(result, "42501"))
        findings_query(
            findings, GRADE_FAIL, source,
            "SELECT format('role \"%s\" may not replicate from the %s', current_user, $1::text),"
            "  format('Run ALTER ROLE %I REPLICATION on the %s.', current_user, $1)",
            PARAMS(conn_side(source)));
    PQclear(result);
}

void check_source_server(Findings *findings, Conn *source)
{
    checks_run(findings, source, source_server_checks, LENGTH(source_server_checks),
               PARAMS(conn_side(source)));
    check_may_replicate(findings, source);
    trigger_check(findings, source);

    findings_on(findings, TOPIC_SLOTS);
    findings_query(
        findings, GRADE_FAIL, source,
        "SELECT format('the %s has no free replication slot', $2::text),"
        "  format('Drop an unused slot, or run ALTER SYSTEM SET max_replication_slots = %s" RESTART
        "', allowed + 4, $2)"
        " FROM CAST(current_setting('max_replication_slots') AS int) allowed WHERE"
        "  allowed <= (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1)",
        PARAMS(conn_job(source), conn_side(source)));

    if (setting_is_on(source->settings, SET_FAILOVER) && source->version < 170000)
        findings_add(findings, GRADE_FAIL, xstrdup("failover slots need PostgreSQL 17 or later"),
                     xstrdup("Leave out --failover."));

    findings_on(findings, TOPIC_PUBLICATION);
    if (!setting_given(source->settings, SET_PUBLICATION) && !publication_made_for_job(source))
        findings_query(
            findings, GRADE_FAIL, source,
            "SELECT format('publication \"%s\" exists, and is not the job''s own', pubname),"
            "  'Name it with --publication to use it, or choose another --job.'"
            " FROM pg_publication WHERE pubname = $1::text",
            PARAMS(conn_job(source)));
}

void check_source_tables(Findings *findings, Conn *source, const char *publication,
                         const char *tables)
{
    const bool lends = (!publication || publication_is_own(source)) && keyless_is_allowed(source);
    OidMap lent = keyless_read_lent(source);
    Buf oids = {0};

    for (size_t i = 0; i < lent.count; i++)
        sql_list_oid(&oids, lent.entries[i].oid);
    checks_run(findings, source, source_table_checks, LENGTH(source_table_checks),
               PARAMS(publication, tables, lends ? "t" : "f", buf_str(&oids), conn_side(source)));
    buf_free(&oids);
    oidmap_clear(&lent, free);
}

/* A lock that one session holds and the other cannot get shows that they share a database. */
static bool is_same_database(Conn *target, Conn *source)
{
    char *key = query_text(source,
                           "SELECT key FROM CAST(random() * 2 ^ 62 AS int8) key,"
                           " pg_advisory_lock(key)",
                           NO_PARAMS);
    const bool same = !query_is_true(target, "SELECT pg_try_advisory_xact_lock($1)", PARAMS(key));

    query_run(source, "SELECT pg_advisory_unlock($1)", PARAMS(key));
    free(key);
    return same;
}

bool check_target_server(Findings *findings, Conn *target, Conn *source)
{
    checks_run(findings, target, target_server_checks, LENGTH(target_server_checks),
               PARAMS(conn_side(target)));

    findings_on(findings, TOPIC_TARGET_PRIVILEGES);
    PGresult *result = query_rehearse(target, "SET session_replication_role = replica");
    if (error_is(result, "42501"))
        findings_query(findings, GRADE_FAIL, target,
                       "SELECT format('role \"%s\" may not set session_replication_role on the "
                       "%s', current_user, $1::text), format($2, current_user)",
                       PARAMS(conn_side(target),
                              target->version >= 150000
                                  ? "Run GRANT SET ON PARAMETER session_replication_role TO %I."
                                  : "Before PostgreSQL 15 this takes ALTER ROLE %I SUPERUSER."));
    PQclear(result);

    findings_on(findings, TOPIC_TARGET);
    const bool same = source && is_same_database(target, source);
    if (same)
        findings_add(findings, GRADE_FAIL, xstrdup("the source and the target are one database"),
                     xstrdup("Check --source and --target."));
    return !same;
}
