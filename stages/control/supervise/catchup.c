#include "catchup.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "job/gap.h"
#include "job/reading.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "ready.h"
#include "send.h"
#include "source/publication.h"
#include "source/source.h"
#include "store/state.h"

enum {
    SHORTEST_POLL_MS = 5,
    LONGEST_POLL_MS = 500,
};

/* Only then is the target's schema as the source's, and every older change out of the way. */
static void wait_for_stream(Run *run)
{
    const Lsn now = source_mark_now(run_source(run));
    int64_t pause_ms = SHORTEST_POLL_MS;

    for (run_recall(run); run->job.bookmark.position < now; run_recall(run)) {
        clock_sleep_ms(pause_ms);
        pause_ms = MIN(pause_ms * 3 / 2, LONGEST_POLL_MS);
        if (pause_ms == LONGEST_POLL_MS)
            store_note_wait(run->store, "the other tables to catch up with the source");
    }
    store_note_wait(run->store, NULL);
}

static char *list_tables(Run *run)
{
    Buf oids = {0};

    for (size_t i = 0; i < run->beside.tables.count; i++)
        sql_list_oid(&oids, run->beside.tables.entries[i].oid);

    OidMap published =
        publication_describe(run_source(run), publication_name(run->settings), buf_str(&oids));
    if (published.count < run->beside.tables.count)
        supervision_end_outdated("a table has left the publication");
    oidmap_clear(&published, published_table_free);
    return buf_str(&oids);
}

static void require_same_tables(Run *run)
{
    json_t *now = json_copy(run->reading);

    reading_refresh(now, run_source(run));
    if (gap_touches(run->reading, now, &run->beside.tables) ||
        gap_hides_columns(run->reading, run->source))
        supervision_end_outdated("the source's schema has changed");
    json_decref(now);
}

static void move(Run *run, const char *oids, TableState from, TableState to, Lsn snapshot)
{
    if (store_move_tables(run->store, oids, from, to, snapshot) < run->beside.tables.count)
        die(PGS_EXIT_TRANSIENT, "the copy has been called off");
}

/* The job's stream sees to all DDL. This one has only to end if its own tables change. */
static void catch_up(Run *run, Export *export)
{
    const bool chatty = setting_number(run->settings, SET_LOG_LEVEL) == LOG_INFO;
    char *slot_copy = xsprintf("%s_on", export->slot);

    field_set(run->reading, "ddl", "add");
    run_brief(
        run, NULL,
        json_pack("{so sb sb}", "beside", run_list_ids(&run->due), "typed", false, "joins", false));
    run_leave_source(run);

    Settings own = settings_copy(run->settings);
    setting_put(&own, SET_BESIDE, lsn_text(export->lsn).text);
    setting_put(&own, SET_START, NULL);
    setting_put(&own, SET_SLOT_COPY, slot_copy);
    setting_put(&own, SET_PUBLICATION, publication_name(run->settings));
    setting_put(&own, SET_DDL, "add");
    setting_put(&own, SET_LOG_LEVEL,
                chatty ? "warning" : setting_text(run->settings, SET_LOG_LEVEL));
    run_finish(run->settings, pipe_start(&own, "catch-up", (char *[]){export->slot, NULL}));
    settings_free(&own);
    free(slot_copy);
}

void catchup_copy(void *argument)
{
    const Run *parent = argument;
    Settings settings = settings_copy(parent->settings);
    Run run = {.settings = &settings, .sink = parent->sink, .beside.tables = parent->beside.tables};

    pipes_supervise(run_listen, &run, false);
    run.reading = reading_load(&settings);
    run.store = store_open(&settings, SINK_TARGET);
    conn_pair(run_source(&run), store_conn(run.store));
    wait_for_stream(&run);

    char *oids = list_tables(&run);
    move(&run, oids, TABLE_WAITING, TABLE_COPYING, LSN_NONE);
    run.due = ready_fit(&run, oids, false);
    reading_refresh(run.reading, run_source(&run));

    Export export = run_export(&run, &run.due, false);
    wait_for_stream(&run);
    require_same_tables(&run);

    setting_put(&settings, SET_BESIDE, lsn_text(export.lsn).text);
    run_brief(&run, &run.due, reading_mark_delivered(json_object()));
    send_to_target(&run, &run.due, &export);
    move(&run, oids, TABLE_COPYING, TABLE_CATCHING_UP, export.lsn);
    catch_up(&run, &export);
    free(oids);
    settings_free(&settings);
}

void catchup_tell(void *argument)
{
    const Run *parent = argument;
    Settings settings = settings_copy(parent->settings);
    Run run = {.settings = &settings, .sink = parent->sink, .reading = parent->reading};
    const WorkList none = {0};

    pipes_supervise(run_listen, &run, false);
    run.job.state = JOB_STREAMING;
    run.store = store_open(&settings, SINK_TARGET);
    run_brief(&run, NULL, json_pack("{so}", "deferred", run_list_ids(&parent->due)));

    Export export = run_export(&run, &none, true);
    setting_put(&settings, SET_BESIDE, lsn_text(export.lsn).text);
    send_to_target(&run, &none, &export);
    job_notify(store_conn(run.store));
    export_close(&export);
    store_close(run.store);
    settings_free(&settings);
}
