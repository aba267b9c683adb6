/*
 * The fence is default_transaction_read_only on the source database. It stops an application, not
 * someone who means to write, so the cutover looks for writes all the same.
 */
#include "cutover.h"

#include <stdlib.h>

#include "clock.h"
#include "mem.h"
#include "output.h"
#include "pg/error.h"

enum {
    POLL_MS = 10
};

static const char fence_sql[] =
    "SELECT format('ALTER DATABASE %I SET default_transaction_read_only = on', current_database())";

static const char unfence_sql[] =
    "SELECT format('BEGIN READ WRITE; ALTER DATABASE %I RESET default_transaction_read_only; "
    "COMMIT;', datname) FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase"
    " WHERE datname = current_database() AND setrole = 0"
    "  AND 'default_transaction_read_only=on' = ANY (setconfig)";

static const char sessions_sql[] =
    "SELECT array_agg(pid) FROM pg_stat_activity WHERE " SQL_IS_OTHERS_SESSION;

/* Returns how many there were. */
static int64_t end_sessions(Conn *source)
{
    const int64_t deadline = clock_ms() + setting_number(SET_TIMEOUT);
    char *pids = query_text(source, sessions_sql, NO_PARAMS);
    PGresult *result = query_try(
        source, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ($1)",
        PARAMS(pids));
    const int64_t count = PQntuples(result);

    if (error_is(result, "42501"))
        die_hint(PGS_EXIT_PREREQUISITE,
                 "Grant pg_signal_backend to the role, and end any superuser's sessions yourself.",
                 "could not end the source's sessions: %s", error_text(result));
    if (!result_is_ok(result))
        error_die(source, result, "end the sessions");

    while (query_run(source, "SELECT FROM pg_stat_activity WHERE pid = ANY ($1)", PARAMS(pids)) >
           0) {
        if (clock_ms() > deadline)
            die_hint(
                PGS_EXIT_PREREQUISITE, "Look for them in pg_stat_activity, then run this again.",
                "could not end the source's sessions: some of processes %s are still there", pids);
        clock_sleep_ms(POLL_MS);
    }
    PQclear(result);
    free(pids);
    return count;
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

    findings_on(findings, TOPIC_FENCE);
    cutover->unfence = query_text(cutover->source, unfence_sql, NO_PARAMS);
    if (!setting_is_on(SET_FENCE)) {
        if (!cutover->unfence)
            findings_add(findings, GRADE_WARN,
                         xstrdup("the source is not fenced, and later writes would stay behind"),
                         xstrdup("Keep the application away from it, or use --fence."));
        return;
    }

    if (!cutover->unfence) {
        make_read_only(cutover->source);
        cutover->unfence = query_text(cutover->source, unfence_sql, NO_PARAMS);
        /* Said at once, in case this command is killed before its report. */
        log_info("the source is now read-only; to undo that, run there: %s", cutover->unfence);
    }

    const uint64_t ended = (uint64_t) end_sessions(cutover->source);
    findings_add(findings, GRADE_PASS,
                 xsprintf("the source is read-only; ended %s session%s", number_text(ended).text,
                          output_plural(ended)),
                 NULL);
}
