#include "undone.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "edit.h"
#include "pg/error.h"
#include "schema/sql.h"
#include "store/omissions.h"

enum {
    REST_FACTOR = 20 /* the stream waits for the tries, so they get a twentieth of its time */
};

bool undone_is_due(const Applier *applier)
{
    return applier->undone.any && applier->beside == LSN_NONE &&
           clock_ms() >= applier->undone.due_ms;
}

static char *read_pulse(Conn *target)
{
    char *sql = xsprintf("SELECT concat((%s), ' ', (SELECT sum(hashtext(r::text)) FROM pg_roles r),"
                         " ' ', (SELECT sum(hashtext(m::text)) FROM pg_auth_members m))",
                         pulse_sql);
    char *pulse = query_text(target, sql, NO_PARAMS);

    free(sql);
    return pulse;
}

/* A step is also done with once its table is gone. */
static void retry_steps(Conn *target)
{
    PGresult *steps = omissions_list_steps(target);

    for (int row = 0; row < PQntuples(steps); row++) {
        query_run(target, "BEGIN; SET LOCAL enable_seqscan = on", NO_PARAMS);

        PGresult *result = edit_try(target, PQgetvalue(steps, row, 0));
        if (result_is_ok(result) || edit_was_duplicate(result) ||
            (error_is(result, UNDEFINED_TABLE) && !strstr(PQgetvalue(steps, row, 0), "CREATE ")))
            omissions_remove_step(target, PQgetvalue(steps, row, 0));
        query_run(target, "COMMIT", NO_PARAMS);
        PQclear(result);
    }
    PQclear(steps);
}

static void retry_objects(Applier *applier, void (*reconcile)(Applier *))
{
    char *after = xstrdup("");

    while (after) {
        char *last = omissions_wake(applier->target, after);

        if (last)
            reconcile(applier);
        free(after);
        after = last;
    }
}

void undone_retry(Applier *applier, void (*reconcile)(Applier *))
{
    Conn *target = applier->target;
    const int64_t start = clock_ms();
    const DdlMode mode = applier->reading.mode;
    const bool first = applier->undone.due_ms == 0;

    if (applier->beside != LSN_NONE)
        return;
    applier->undone.any = omissions_exist(target);
    if (!first && !undone_is_due(applier))
        return;

    if (mode_drops(mode)) {
        omissions_pass_to_objects(target, first && applier->reading.whole);
        applier_load_reading(applier);
    }

    char *pulse = applier->undone.any ? read_pulse(target) : NULL;
    if (pulse && (!applier->undone.pulse || strcmp(pulse, applier->undone.pulse) != 0)) {
        retry_steps(target);
        retry_objects(applier, reconcile);
    }
    free(applier->undone.pulse);
    applier->undone.pulse = pulse;
    applier->undone.due_ms =
        clock_ms() + MAX(UNDONE_INTERVAL_MS, (clock_ms() - start) * REST_FACTOR);
}
