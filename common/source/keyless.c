#include "source/keyless.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/stop.h"
#include "pg/error.h"
#include "pg/query.h"
#include "schema/sql.h"

/* Those who queue behind the request for a table's lock wait for no longer than this. */
#define LOCK_TIMEOUT "30ms"

#define JOBS_PUBLICATIONS                                                                          \
    " FROM pg_publication p, obj_description(p.oid, 'pg_publication') remark"                      \
    " WHERE remark ^@ 'Made by pgs ' AND pg_has_role(pubowner, 'USAGE')"                           \
    "  AND NOT pg_is_in_recovery()"                                                                \
    "  AND (pubname = $1 OR p.oid IN (SELECT prpubid FROM pg_publication_rel WHERE prrelid = $2))"

enum {
    PAUSE_MS = 300,
    TRIES_WHILE_PUBLISHED = 4,
};

/* Of keyless.sql. */
enum {
    FIELD_OID,
    FIELD_NAME,
    FIELD_ACTION,
    FIELD_MARK, /* for the ledger; NULL for none */
    FIELD_SQL,
    FIELD_WITHDRAWAL, /* NULL unless the table is published */
    FIELD_NEEDED_BY,
};

typedef struct {
    const PGresult *plan;
    int row;
} Task;

static const char *field(Task task, int column)
{
    return PQgetisnull(task.plan, task.row, column) ? NULL
                                                    : PQgetvalue(task.plan, task.row, column);
}

static bool task_is(Task task, const char *action)
{
    return strcmp(field(task, FIELD_ACTION), action) == 0;
}

bool keyless_is_allowed(Conn *source)
{
    if (setting_given(source->settings, SET_KEYLESS))
        return strcmp(setting_text(source->settings, SET_KEYLESS), "refuse") != 0;
    return !query_is_true(source,
                          "SELECT split_part(obj_description(oid, 'pg_publication'), E'\\n', 4)"
                          " ~ 'refuse' FROM pg_publication WHERE pubname = $1",
                          PARAMS(conn_job(source)));
}

void keyless_lock(Conn *source)
{
    query_run(source, "SELECT pg_advisory_lock(hashtext('pgs keyless'), 0)", NO_PARAMS);
}

void keyless_unlock(Conn *source)
{
    query_run(source, "SELECT pg_advisory_unlock(hashtext('pgs keyless'), 0)", NO_PARAMS);
}

/*
 * Begins a transaction, and returns the SQL that replaces the ledger's word for `key`. With `oid`
 * that goes for every job that has the table. A feed writes other lines under the same lock.
 */
static char *begin_entry(Conn *source, const char *key, const char *word, const char *oid)
{
    query_run(source, "BEGIN; SET LOCAL synchronous_commit = local", NO_PARAMS);
    query_run(source,
              "SELECT pg_advisory_xact_lock(hashtext('pgs record'), "
              "hashtext(pubname::text))" JOBS_PUBLICATIONS " ORDER BY p.oid",
              PARAMS(conn_job(source), oid));
    return query_text(
        source,
        "SELECT concat(string_agg(format('COMMENT ON PUBLICATION %I IS %L;', pubname, edited), '')"
        "  FILTER (WHERE edited <> rtrim(remark, E'\\n'))) FROM (SELECT pubname, remark,"
        "  rtrim(concat_ws(E'\\n', split_part(remark, E'\\n', 1), split_part(remark, E'\\n', 2),"
        "   split_part(remark, E'\\n', 3), (SELECT string_agg(word, ' ' ORDER BY word) FROM ("
        "    SELECT w FROM string_to_table(split_part(remark, E'\\n', 4), ' ') w"
        "    WHERE split_part(w, '=', 1) <> $3 UNION SELECT $4) AS words (word))), E'\\n') AS "
        "edited" JOBS_PUBLICATIONS ") AS jobs",
        PARAMS(conn_job(source), oid, key, word));
}

static void enter(Conn *source, const char *key, const char *word)
{
    char *entry = begin_entry(source, key, word, NULL);
    char *sql = xsprintf("%s COMMIT", entry);

    query_run(source, sql, NO_PARAMS);
    free(sql);
    free(entry);
}

void keyless_keep_setting(Conn *source)
{
    if (setting_given(source->settings, SET_KEYLESS))
        enter(source, "refuse", keyless_is_allowed(source) ? NULL : "refuse");
}

void keyless_enlist(Conn *source, const char *oid)
{
    char *word = xsprintf("%s=?", oid);

    enter(source, oid, word);
    free(word);
}

static bool is_first_complaint(Task task)
{
    static OidMap heard;

    return !oidmap_put(&heard, result_oid(task.plan, task.row, FIELD_OID), &heard);
}

/* The event trigger describes the table as it is altered, and must find it in the ledger then. */
static KeylessOutcome attempt(Conn *source, Task task, const char *mark, const char *change)
{
    const char *oid = field(task, FIELD_OID);
    const bool lending = mark && *mark != '?';
    char *word = mark ? xsprintf("%s=%s", oid, mark) : NULL;
    char *entry =
        begin_entry(source, oid, word, lending || (!mark && task_is(task, "restore")) ? oid : NULL);
    char *sql = xsprintf("SET LOCAL lock_timeout = '" LOCK_TIMEOUT "'; %s %s COMMIT",
                         lending ? entry : change, lending ? change : entry);
    PGresult *result = query_try(source, sql, NO_PARAMS);
    KeylessOutcome outcome = KEYLESS_DONE;

    if (error_is(result, "55P03") || error_is(result, "40P01") || error_is(result, "42P01"))
        outcome = KEYLESS_BUSY;
    else if (!result_is_ok(result) && error_is_transient(source, result))
        error_die(source, result, "change the replica identity of %s", field(task, FIELD_NAME));
    else if (!result_is_ok(result))
        outcome = KEYLESS_REFUSED;

    if (outcome == KEYLESS_REFUSED && is_first_complaint(task))
        log_full(LOG_WARNING, NULL, "Have its owner do that, or grant the job's role that role.",
                 "cannot change the replica identity of table %s: %s", field(task, FIELD_NAME),
                 error_message(source, result));
    if (outcome != KEYLESS_DONE)
        query_run(source, "ROLLBACK", NO_PARAMS);
    PQclear(result);
    free(sql);
    free(entry);
    free(word);
    return outcome;
}

static KeylessOutcome attempt_as_planned(Conn *source, Task task)
{
    return attempt(source, task, field(task, FIELD_MARK),
                   PQgetvalue(task.plan, task.row, FIELD_SQL));
}

/*
 * A published table that has lost its key refuses updates for as long as it stays so. Taking it
 * out of the publication waits for no reader or writer.
 */
static KeylessOutcome lend(Conn *source, Task task)
{
    const char *name = field(task, FIELD_NAME);
    const char *withdrawal = field(task, FIELD_WITHDRAWAL);
    KeylessOutcome outcome = KEYLESS_BUSY;

    for (int left = withdrawal ? TRIES_WHILE_PUBLISHED : 1; outcome == KEYLESS_BUSY && left > 0;
         left--)
        outcome = attempt_as_planned(source, task);

    if (outcome == KEYLESS_DONE)
        log_info("table %s has no key, so it has REPLICA IDENTITY FULL on the %s until cleanup",
                 name, conn_side(source));
    else if (withdrawal && attempt(source, task, "?", withdrawal) == KEYLESS_DONE)
        log_warning("table %s has lost its key and is in use, so it leaves the job until it can be "
                    "given REPLICA IDENTITY FULL",
                    name);
    else if (outcome == KEYLESS_BUSY && is_first_complaint(task))
        log_warning("table %s has no key and is in use; it joins the job once it can be locked for "
                    "a moment",
                    name);
    return outcome;
}

static KeylessOutcome perform(Conn *source, Task task)
{
    if (task_is(task, "lend"))
        return lend(source, task);

    const KeylessOutcome outcome = attempt_as_planned(source, task);
    const char *mark = field(task, FIELD_MARK);

    if (outcome == KEYLESS_DONE && mark && *mark == '?')
        log_full(LOG_WARNING, NULL, "It joins again once it has a primary key.",
                 "table %s has no key and has a virtual column, so it leaves the job",
                 field(task, FIELD_NAME));
    else if (outcome == KEYLESS_DONE && task_is(task, "restore"))
        log_info("table %s has a key now, and its own replica identity again",
                 field(task, FIELD_NAME));
    return outcome;
}

static KeylessOutcome tend_once(Conn *source, const char *policy)
{
    PGresult *plan = query_often(source, keyless_sql, PARAMS(conn_job(source), policy));
    const bool idle = PQntuples(plan) == 0;
    KeylessOutcome worst = KEYLESS_DONE;

    PQclear(plan);
    if (idle)
        return KEYLESS_DONE;

    keyless_lock(source);
    plan = query_often(source, keyless_sql, PARAMS(conn_job(source), policy));
    for (int row = 0; row < PQntuples(plan); row++) {
        const KeylessOutcome outcome = perform(source, (Task){plan, row});

        worst = MAX(worst, outcome);
    }
    keyless_unlock(source);
    PQclear(plan);
    return worst;
}

KeylessOutcome keyless_tend(Conn *source, int64_t patience_ms)
{
    const char *policy = keyless_is_allowed(source) ? "full" : "refuse";

    for (const int64_t start = clock_ms();; clock_sleep_ms(PAUSE_MS)) {
        const KeylessOutcome outcome = tend_once(source, policy);

        if (outcome != KEYLESS_BUSY || clock_ms() - start >= patience_ms || stop_is_requested())
            return outcome;
    }
}

/* `settled` is the set of tables that have been dealt with. Returns one in use, or NULL. */
static char *release_once(Conn *source, bool acting, KeylessVisitor *visit, OidMap *settled)
{
    PGresult *plan = query(source, keyless_sql, PARAMS(conn_job(source), "leave"));
    char *busy = NULL;

    for (int row = 0; row < PQntuples(plan); row++) {
        const Task task = {plan, row};
        const bool restores = task_is(task, "restore");

        if (oidmap_get(settled, result_oid(plan, row, FIELD_OID)) ||
            !(restores || task_is(task, "keep")))
            continue;

        const KeylessOutcome outcome =
            acting && restores ? attempt_as_planned(source, task) : KEYLESS_DONE;
        if (outcome == KEYLESS_BUSY) {
            free(busy);
            busy = result_copy(plan, row, FIELD_NAME);
            continue;
        }

        char *reason =
            restores ? NULL : xsprintf("publication \"%s\" needs it", field(task, FIELD_NEEDED_BY));
        if (visit)
            visit(field(task, FIELD_NAME),
                  outcome == KEYLESS_REFUSED ? "the role may not alter the table" : reason);
        oidmap_put(settled, result_oid(plan, row, FIELD_OID), settled);
        free(reason);
    }
    PQclear(plan);
    return busy;
}

void keyless_release(Conn *source, bool acting, KeylessVisitor *visit)
{
    const int64_t deadline = clock_ms() + setting_number(source->settings, SET_TIMEOUT);
    OidMap settled = {0};

    keyless_lock(source);
    for (char *busy = NULL; (busy = release_once(source, acting, visit, &settled)); free(busy)) {
        if (clock_ms() >= deadline)
            die_hint(PGS_EXIT_FAILURE,
                     "Run \"pgs cleanup --yes\" once its transactions have ended.",
                     "could not put back the replica identity of table %s: it is in use", busy);
        clock_sleep_ms(PAUSE_MS);
    }
    keyless_unlock(source);
    oidmap_clear(&settled, NULL);
}

OidMap keyless_read_lent(Conn *source)
{
    PGresult *result = query(source, lent_sql, NO_PARAMS);
    OidMap lent = {0};

    for (int row = 0; row < PQntuples(result); row++)
        free(oidmap_put(&lent, result_oid(result, row, 0), result_copy(result, row, 1)));
    PQclear(result);
    return lent;
}
