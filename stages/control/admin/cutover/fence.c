/*
 * The fence is default_transaction_read_only on the source database. It stops an application, not
 * someone who means to write, so the cutover looks for writes all the same.
 */
#include "cutover.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/output.h"
#include "job/feeders.h"
#include "pg/error.h"

enum {
    POLL_MS = 2
};

/* In pg_stat_activity, where the type of another role's process may be hidden. */
#define IS_CLIENT "coalesce(backend_type IN ('client backend', 'walsender'), true)"
#define IS_OUT_OF_REACH                                                                            \
    "(NOT " IS_CLIENT " OR usesysid IN (SELECT oid FROM pg_roles WHERE rolsuper)"                  \
    " AND NOT current_setting('is_superuser')::bool)"

static const char fence_sql[] =
    "SELECT format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database())";

static const char unfence_sql[] =
    "SELECT format('BEGIN READ WRITE; ALTER DATABASE %I RESET default_transaction_read_only; "
    "COMMIT;', current_database())";

static const char survivors_sql[] =
    "SELECT format('process %s of role \"%s\" is a superuser''s or the server''s own, and is not "
    "fenced', pid, usename), 'See that it writes nothing from now on: that would stay behind.'"
    " FROM pg_stat_activity WHERE " SQL_IS_OTHERS_SESSION " AND " IS_OUT_OF_REACH " ORDER BY pid";

/* Signals all that it may, and lists them. `refusal` gets the first refusal among the others. */
static size_t signal_sessions(Conn *source, Buf *pids, char **refusal)
{
    PGresult *sessions = query(source,
                               "SELECT pid, " IS_OUT_OF_REACH " FROM pg_stat_activity"
                               " WHERE " SQL_IS_OTHERS_SESSION " AND " IS_CLIENT,
                               NO_PARAMS);
    size_t count = 0;

    for (int row = 0; row < PQntuples(sessions); row++) {
        PGresult *result = query_try(source, "SELECT pg_terminate_backend($1)",
                                     PARAMS(PQgetvalue(sessions, row, 0)));

        if (result_is_ok(result)) {
            sql_list_oid(pids, result_oid(sessions, row, 0));
            count++;
        } else if (!error_is(result, "42501")) {
            error_die(source, result, "end the sessions");
        } else if (!result_bool(sessions, row, 1) && !*refusal) {
            *refusal = xstrdup(error_text(result));
        }
        PQclear(result);
    }
    PQclear(sessions);
    return count;
}

/* Returns how many there were. */
static size_t end_sessions(Conn *source)
{
    const int64_t deadline = clock_ms() + setting_number(source->settings, SET_TIMEOUT);
    char *refusal = NULL;
    Buf pids = {0};
    const size_t count = signal_sessions(source, &pids, &refusal);

    if (refusal)
        die_hint(PGS_EXIT_PREREQUISITE,
                 "Grant pg_signal_backend to the role, or end them yourself.",
                 "could not end the source's sessions: %s", refusal);
    while (
        query_run(source,
                  "SELECT FROM pg_stat_activity WHERE pid = ANY (string_to_array($1, ',')::int[])",
                  PARAMS(buf_str(&pids))) > 0) {
        if (clock_ms() > deadline)
            die_hint(PGS_EXIT_PREREQUISITE,
                     "Look for them in pg_stat_activity, then run this again.",
                     "could not end the source's sessions: some of processes %s are still there",
                     buf_str(&pids));
        clock_sleep_ms(POLL_MS);
    }
    buf_free(&pids);
    return count;
}

bool fence_is_up(Conn *conn)
{
    return query_is_true(conn, "SELECT " SQL_IS_FENCED, NO_PARAMS);
}

/* A session keeps the setting that it began with. */
static bool alter(Conn *conn, const char *statement_sql)
{
    char *sql = query_text(conn, statement_sql, NO_PARAMS);
    PGresult *result = query_try(conn, sql, NO_PARAMS);
    char *refusal = NULL;
    Buf pids = {0};

    if (error_is(result, "42501"))
        die_hint(PGS_EXIT_PREREQUISITE, xsprintf("Have its owner run %s there.", sql),
                 "could not change the %s's fence: %s", conn_side(conn), error_text(result));
    if (!result_is_ok(result))
        error_die(conn, result, "change the fence");
    signal_sessions(conn, &pids, &refusal);
    buf_free(&pids);
    free(refusal);
    PQclear(result);
    free(sql);
    return true;
}

bool fence_raise(Conn *conn)
{
    return !fence_is_up(conn) && alter(conn, fence_sql);
}

bool fence_lower(Conn *conn)
{
    return fence_is_up(conn) && alter(conn, unfence_sql);
}

static void make_read_only(Conn *source)
{
    char *sql = query_text(source, fence_sql, NO_PARAMS);
    PGresult *result = query_try(source, sql, NO_PARAMS);

    if (error_is(result, "42501"))
        die_hint(PGS_EXIT_PREREQUISITE, xsprintf("Have its owner run %s.", sql),
                 "could not fence the source: %s", error_text(result));
    if (!result_is_ok(result))
        error_die(source, result, "put up the fence");
    PQclear(result);
    free(sql);
}

void fence(Cutover *cutover)
{
    Findings *findings = &cutover->findings;
    char *unfence = query_text(cutover->source, unfence_sql, NO_PARAMS);

    findings_on(findings, TOPIC_FENCE);
    if (!fence_is_up(cutover->source)) {
        if (!setting_is_on(cutover->settings, SET_FENCE)) {
            findings_add(findings, GRADE_WARN,
                         xstrdup("the source is not fenced, and later writes would stay behind"),
                         xstrdup("Keep the application away from it, or use --fence."));
            free(unfence);
            return;
        }
        cutover->progress->fencing = true;
        make_read_only(cutover->source);
        /* Said at once, in case this machine fails before the report. */
        log_info("the source is now read-only; to undo that, run there: %s", unfence);
    }
    cutover->unfence = unfence;
    if (!setting_is_on(cutover->settings, SET_FENCE))
        return;

    const size_t ended = end_sessions(cutover->source);
    findings_add(
        findings, GRADE_PASS,
        xsprintf("the source is read-only; ended %zu session%s", ended, output_plural(ended)),
        NULL);
    findings_query(findings, GRADE_WARN, cutover->source, survivors_sql, NO_PARAMS);
}
