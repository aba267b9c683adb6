#include "store/clones.h"

#include <stdlib.h>

#include "pg/query.h"
#include "store/state.h"

/* Targets keep it, so it stays. $1 is the state. */
#define MARK                                                                                       \
    "format('Made by pgs clone, %s, in database %s, %s. pgs clone --replace empties it.',"         \
    " $1::text, datname, d.oid)"
#define LINE(number)                                                                               \
    "split_part(obj_description(to_regnamespace('pgs'), 'pg_namespace'), E'\\n', " #number ")"
#define THIS_DATABASE " FROM pg_database d WHERE datname = current_database()"

static const char *const states[] = {
    [CLONE_UNFINISHED] = "unfinished", [CLONE_FINISHED] = "finished"};

CloneState clone_read_state(Conn *target)
{
    for (CloneState state = CLONE_UNFINISHED; state <= CLONE_FINISHED; state++) {
        if (query_is_true(target, "SELECT " LINE(1) " = " MARK THIS_DATABASE,
                          PARAMS(states[state])))
            return state;
    }
    return CLONE_NONE;
}

char *clone_read_known(Conn *target)
{
    return clone_read_state(target) != CLONE_NONE
               ? query_text(target, "SELECT nullif(" LINE(2) ", '')", NO_PARAMS)
               : NULL;
}

static bool has_jobs_table(Conn *target)
{
    return query_is_true(target, "SELECT to_regclass('pgs.job') IS NOT NULL", NO_PARAMS);
}

void clone_mark(Conn *target, CloneState state, const char *known)
{
    char *sql = query_text(
        target,
        "SELECT format('SET LOCAL client_min_messages = error; CREATE SCHEMA IF NOT EXISTS pgs;"
        " COMMENT ON SCHEMA pgs IS %L', concat_ws(E'\\n', " MARK ", $2::text))" THIS_DATABASE,
        PARAMS(states[state], known));

    if (has_jobs_table(target))
        job_forget(target);
    query_run(target, sql, NO_PARAMS);
    free(sql);
}

char *clone_find_other_job(Conn *target)
{
    return has_jobs_table(target) ? query_text(target, "SELECT name FROM pgs.job WHERE name <> $1",
                                               PARAMS(conn_job(target)))
                                  : NULL;
}
