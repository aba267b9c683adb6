#include "viewer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pg/query.h"
#include "schema/description.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"

#define PREFIX "pgs_watch_"

enum {
    FIRST_TICK_MS = 250,
    LONGEST_TICK_MS = 10000,
};

static struct {
    pid_t pid;
    Conn *source;
    bool borrows;
    uint64_t streams;
    int64_t pause_ms;
    int64_t due_ms;
} viewer;

static void drop_quietly(Conn *source, const char *name)
{
    char *sql = xsprintf("DROP PUBLICATION IF EXISTS %s", name);

    PQclear(query_try(source, sql, NO_PARAMS));
    free(sql);
}

static void sweep(Conn *source)
{
    PGresult *result =
        query(source,
              "SELECT pubname FROM pg_publication WHERE pubname ~ '^" PREFIX "[0-9]+$'"
              " AND obj_description(oid, 'pg_publication') ^@ $1 AND pg_has_role(pubowner, 'USAGE')"
              " AND pubname NOT IN (SELECT '" PREFIX "' || pid FROM pg_stat_activity"
              "                     UNION SELECT slot_name FROM pg_replication_slots)",
              PARAMS(OWNER_COMMENT));

    for (int row = 0; row < PQntuples(result); row++)
        drop_quietly(source, PQgetvalue(result, row, 0));
    PQclear(result);

    result =
        query(source,
              "SELECT job FROM unnest(" SQL_TRIGGER_JOBS ") job WHERE job ~ '^" PREFIX "[0-9]+$'"
              " AND NOT pg_is_in_recovery() AND (SELECT pg_has_role(nspowner, 'USAGE')"
              "  FROM pg_namespace WHERE nspname = '" TRIGGER_SCHEMA "')"
              " EXCEPT SELECT '" PREFIX "' || pid FROM pg_stat_activity",
              NO_PARAMS);
    for (int row = 0; row < PQntuples(result); row++)
        trigger_release(source, PQgetvalue(result, row, 0));
    PQclear(result);
}

static void drop_own(void)
{
    const Settings *settings = viewer.source->settings;
    const char *name = setting_text(settings, SET_JOB);

    if (getpid() != viewer.pid)
        return;
    if (strcmp(publication_name(settings), name) == 0)
        drop_quietly(viewer.source, name);
    if (setting_number(settings, SET_DDL) == DDL_FOLLOW &&
        PQstatus(viewer.source->pg) == CONNECTION_OK &&
        PQtransactionStatus(viewer.source->pg) == PQTRANS_IDLE)
        trigger_release(viewer.source, name);
}

/* A command that reads a named publication has an empty one of its own too. */
static void borrow_publication(Settings *settings)
{
    Store *store = store_open(settings, SINK_COMMAND);
    Job job = store_read(store);

    setting_put_default(settings, SET_PUBLICATION,
                        job.publication ? job.publication : publication_name(settings));
    job_free(&job);
    store_close(store);
}

void viewer_open(Run *run)
{
    Conn *source = store_conn(run->store);
    char *given = xstrdup(setting_text(run->settings, SET_JOB));
    char *name = xsprintf(PREFIX "%d", PQbackendPID(source->pg));
    const Slot slot = slot_read(source, given);
    const bool resuming = setting_given(run->settings, SET_START);

    sweep(source);
    if (!slot.exists && resuming)
        die_hint(PGS_EXIT_CONTINUITY, "Use --output or --exec, whose slot outlasts a fault.",
                 "cannot go on from %s: the temporary slot went with its connection",
                 setting_text(run->settings, SET_START));

    viewer.borrows = slot.exists;
    if (viewer.borrows)
        borrow_publication(run->settings);
    setting_put(run->settings, SET_JOB, name);
    viewer.pid = getpid();
    viewer.source = source;
    (void) atexit(drop_own);

    if (slot.exists && (resuming || !setting_is_on(run->settings, SET_WITH_SNAPSHOT))) {
        slot_require_usable(&slot, given);
        slot_copy(source, given, name, true);
    } else {
        setting_put(run->settings, SET_WALSENDER_ONLY, "true");
    }
    free(name);
    free(given);
}

bool viewer_borrows_publication(void)
{
    return viewer.borrows;
}

/* The last stream's copy may take a moment to go. */
void viewer_name_slot_copy(const Run *run)
{
    if (run->sink->kind != SINK_STDOUT)
        return;

    char *name = xsprintf("pgs_peek_%d_%s", PQbackendPID(viewer.source->pg),
                          number_text(++viewer.streams).text);
    setting_put(run->settings, SET_SLOT_COPY, name);
    free(name);
}

int64_t viewer_tick(Run *run)
{
    if (clock_ms() >= viewer.due_ms) {
        PQclear(query_try(store_conn(run->store),
                          "SELECT pg_replication_slot_advance(s.slot_name, c.confirmed_flush_lsn)"
                          " FROM pg_replication_slots s, pg_replication_slots c"
                          " WHERE s.slot_name = $1 AND c.slot_name = $2"
                          "  AND c.confirmed_flush_lsn > s.confirmed_flush_lsn",
                          PARAMS(setting_text(run->settings, SET_JOB),
                                 setting_text(run->settings, SET_SLOT_COPY))));
        viewer.pause_ms = MIN(MAX(viewer.pause_ms * 2, FIRST_TICK_MS), LONGEST_TICK_MS);
        viewer.due_ms = clock_ms() + viewer.pause_ms;
    }
    return viewer.due_ms - clock_ms();
}
