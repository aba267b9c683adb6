#include "job/advice.h"

#include <stdlib.h>

#include "base/mem.h"
#include "job/checks.h"
#include "job/counters.h"
#include "job/roles.h"
#include "pg/error.h"
#include "pg/patterns.h"
#include "source/publication.h"
#include "source/trigger.h"

/* One finding for all relations of a kind, naming the first few. */
#define NOT_CARRIED(condition, what, remedy)                                                       \
    "SELECT format('the stream does not carry " what ": %s%s', array_to_string(names[:5], ', '),"  \
    "  ' and ' || nullif(greatest(cardinality(names) - 5, 0), 0) || ' more'), '" remedy "'"        \
    " FROM (SELECT array_agg(c.oid::regclass::text ORDER BY nspname, relname) FROM pg_class c"     \
    "  JOIN pg_namespace n ON n.oid = relnamespace WHERE " condition " AND " SQL_IS_USER_SCHEMA    \
    ") AS found (names) WHERE names IS NOT NULL"

static const Check source_advice[] = {
    {TOPIC_WAL_LIMIT, GRADE_ADVICE,
     "SELECT 'max_slot_wal_keep_size is not set, so a stopped job can fill the source''s disk',"
     "  'Run ALTER SYSTEM SET max_slot_wal_keep_size = ''50GB'', or what the disk can spare, and "
     "SELECT pg_reload_conf().' WHERE current_setting('max_slot_wal_keep_size') = '-1'"},

    {TOPIC_WAL_LIMIT, GRADE_WARN,
     "SELECT format('max_slot_wal_keep_size is only %s, so a long copy or stop can lose the slot',"
     "  current_setting(name)), 'Raise it with ALTER SYSTEM to the WAL of several hours.'"
     " FROM pg_settings WHERE name = 'max_slot_wal_keep_size' AND setting::int BETWEEN 0 AND 1023"},

    {TOPIC_WAL_LIMIT, GRADE_ADVICE,
     "SELECT format('idle_replication_slot_timeout is %s, so a job that is stopped for longer "
     "loses "
     "its slot', timeout), 'Set it to the longest stop that the job is to survive, or to 0.'"
     " FROM current_setting('idle_replication_slot_timeout', true) timeout WHERE timeout <> '0'"},

    {TOPIC_TRANSACTIONS, GRADE_ADVICE,
     "SELECT format('process %s has had a transaction open for %s, and a new slot must wait for "
     "it', pid, date_trunc('second', now() - xact_start)),"
     "  format('Let it finish, or end it with SELECT pg_terminate_backend(%s).', pid)"
     " FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND xact_start < now() -"
     "  CASE state WHEN 'idle in transaction' THEN interval '1 s' ELSE interval '1 min' END"
     " UNION ALL SELECT format('transaction %L is prepared in database \"%s\", and a new slot must "
     "wait for it', gid, database), format('Run COMMIT PREPARED %L, or roll it back.', gid)"
     " FROM pg_prepared_xacts"},

    {TOPIC_NOT_CARRIED, GRADE_ADVICE,
     NOT_CARRIED("relkind = 'S' AND NOT has_table_privilege(c.oid, 'SELECT')",
                 "the values of sequences that the role may not read",
                 "Grant it SELECT on them. Until then they keep up only with the keys in rows.")},

    {TOPIC_NOT_CARRIED, GRADE_ADVICE,
     NOT_CARRIED("relkind = 'r' AND relpersistence = 'u'", "the rows of unlogged tables",
                 "\"pgs cutover\" copies them, if the job is of the whole database.")},

    {TOPIC_NOT_CARRIED, GRADE_ADVICE,
     NOT_CARRIED("relkind = 'm'", "the rows of materialized views",
                 "\"pgs cutover\" refreshes them.")},

    {TOPIC_NOT_CARRIED, GRADE_ADVICE,
     NOT_CARRIED("relkind = 'r' AND " SQL_IS_EXTENSION_CONFIG,
                 "rows that users add to tables of extensions",
                 "\"pgs cutover\" copies them, if the job is of the whole database.")},

    {TOPIC_NOT_CARRIED, GRADE_ADVICE,
     "SELECT format('the stream does not carry large objects, of which there are %s', count(*)),"
     "  '\"pgs cutover\" copies them, if the job is of the whole database.'"
     " FROM pg_largeobject_metadata HAVING count(*) > 0"},
};

/* Of the sequences that $1 names. */
static const char unsettable_sql[] =
    "SELECT format('role \"%s\" may not set sequence %s, which will fall behind', current_user, "
    "name),"
    "  format('Run GRANT SELECT, UPDATE ON SEQUENCE %s TO %I on the target.', name, current_user)"
    " FROM pg_sequence, CAST(seqrelid::regclass AS text) name WHERE name = ANY ($1::text[])"
    "  AND NOT (has_table_privilege(seqrelid, 'SELECT') AND has_table_privilege(seqrelid, "
    "'UPDATE'))";

static bool is_local(const Conn *conn)
{
    const char *address = PQhostaddr(conn->pg);
    return !*address || strncmp(address, "127.", 4) == 0 || strcmp(address, "::1") == 0;
}

void advise_on_connection(Findings *findings, const Conn *conn)
{
    findings_on(findings, TOPIC_TLS);
    if (!PQsslInUse(conn->pg) && !PQgssEncInUse(conn->pg) && !is_local(conn))
        findings_add(
            findings, GRADE_WARN,
            xsprintf("the connection to the %s is not encrypted", conn_side(conn)),
            xsprintf("Set ssl = on there, and add sslmode=verify-full to --%s.", conn_side(conn)));
}

void advise_on_source(Findings *findings, Conn *source)
{
    checks_run(findings, source, source_advice, LENGTH(source_advice), NO_PARAMS);
}

static void compare_encodings(Findings *findings, Conn *source, Conn *target)
{
    static const char locale_sql[] =
        "SELECT coalesce(j->>'datlocale', j->>'daticulocale', datcollate)"
        " FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()";
    const char *from = conn_server_encoding(source);
    const char *to = conn_server_encoding(target);
    char *source_locale = query_text(source, locale_sql, NO_PARAMS);
    char *target_locale = query_text(target, locale_sql, NO_PARAMS);

    findings_on(findings, TOPIC_ENCODING);
    if (strcmp(from, to) != 0 && (strcmp(to, "UTF8") != 0 || strcmp(from, "SQL_ASCII") == 0))
        findings_add(findings, GRADE_WARN,
                     xsprintf("the source is in %s and the target in %s, so some text may not fit",
                              from, to),
                     xsprintf("Make the target with CREATE DATABASE ... TEMPLATE template0 "
                              "ENCODING '%s'.",
                              from));
    if (strcmp(source_locale, target_locale) != 0)
        findings_add(findings, GRADE_ADVICE,
                     xsprintf("text sorts by locale \"%s\" on the source, and \"%s\" on the target",
                              source_locale, target_locale),
                     xstrdup("If the order matters, make the target with CREATE DATABASE ... "
                             "TEMPLATE template0 and the source's locale."));
    free(source_locale);
    free(target_locale);
}

/* A managed server's administrator may do more than the catalog says, so this tries. */
static PGresult *try_creating(Conn *target, const char *sql)
{
    char *script = xsprintf("CREATE SCHEMA pgs_trial; %s", sql);
    PGresult *result = query_rehearse(target, script);

    free(script);
    if (!result_is_ok(result) && !error_is(result, "25006"))
        return result;
    PQclear(result);
    return NULL;
}

static void compare_extensions(Findings *findings, Conn *source, Conn *target, Grade grade)
{
    char *names = query_text(source, "SELECT array_agg(extname) FROM pg_extension", NO_PARAMS);
    PGresult *missing =
        query(target,
              "SELECT wanted, wanted IN (SELECT name FROM pg_available_extensions),"
              "  format('CREATE EXTENSION %I', wanted) FROM unnest($1::text[]) wanted"
              " WHERE wanted NOT IN (SELECT extname FROM pg_extension)",
              PARAMS(names));

    findings_on(findings, TOPIC_EXTENSIONS);
    for (int row = 0; row < PQntuples(missing); row++) {
        const char *name = PQgetvalue(missing, row, 0);
        const char *create = PQgetvalue(missing, row, 2);

        if (!result_bool(missing, row, 1)) {
            findings_add(findings, grade,
                         xsprintf("extension \"%s\" is not available on the target", name),
                         xstrdup("Install its package on the target's host."));
            continue;
        }

        char *sql = xsprintf("%s SCHEMA pgs_trial CASCADE", create);
        PGresult *refusal = try_creating(target, sql);
        if (refusal)
            findings_add(findings, grade,
                         xsprintf("cannot create extension \"%s\" on the target: %s", name,
                                  error_text(refusal)),
                         xsprintf("Have a superuser run %s there.", create));
        PQclear(refusal);
        free(sql);
    }
    PQclear(missing);
    free(names);
}

static void compare_event_triggers(Findings *findings, Conn *source, Conn *target)
{
    char *names = query_text(source,
                             "SELECT string_agg(quote_ident(evtname), ', ' ORDER BY evtname)"
                             " FROM pg_event_trigger WHERE NOT evtname ^@ '" TRIGGER_SCHEMA "_'"
                             " AND " SQL_IS_NO_MEMBER("pg_event_trigger"),
                             NO_PARAMS);
    PGresult *refusal =
        names ? try_creating(target, "CREATE FUNCTION pgs_trial.f() RETURNS event_trigger"
                                     " LANGUAGE plpgsql AS 'BEGIN END'; CREATE EVENT TRIGGER"
                                     " pgs_trial ON sql_drop EXECUTE FUNCTION pgs_trial.f()")
              : NULL;

    findings_on(findings, TOPIC_NOT_CARRIED);
    if (refusal)
        findings_add(findings, GRADE_WARN,
                     xsprintf("the target's role may not create event triggers, so these will be "
                              "left out: %s",
                              names),
                     xstrdup("Have a superuser create them there before the cutover."));
    PQclear(refusal);
    free(names);
}

static bool creates_whole_schema(Conn *source, Conn *target, const char *tables)
{
    return publication_covers_database(source, tables) &&
           query_run(target,
                     "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
                     " WHERE " SQL_IS_USER_TABLE " LIMIT 1",
                     NO_PARAMS) == 0;
}

void advise_on_pair(Findings *findings, Conn *source, Conn *target, const char *tables)
{
    char *sequences =
        query_text(source, "SELECT array_agg(c.oid::regclass)" SQL_FROM_SEQUENCES, PARAMS(tables));

    findings_on(findings, TOPIC_VERSION);
    if (target->version / 10000 < source->version / 10000)
        findings_add(findings, GRADE_WARN,
                     xsprintf("the target runs PostgreSQL %d, which is older than the source's %d",
                              target->version / 10000, source->version / 10000),
                     xstrdup("If the schema uses what the target lacks, create the tables there "
                             "yourself."));

    roles_check(findings, source, target, tables);
    findings_on(findings, TOPIC_TARGET_PRIVILEGES);
    findings_query(findings, GRADE_WARN, target, unsettable_sql, PARAMS(sequences));
    compare_encodings(findings, source, target);

    /* Only then is an extension sure to be needed. */
    const bool whole = creates_whole_schema(source, target, tables);
    compare_extensions(findings, source, target, whole ? GRADE_FAIL : GRADE_WARN);
    if (whole)
        compare_event_triggers(findings, source, target);
    free(sequences);
}
