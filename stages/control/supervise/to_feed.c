/*
 * A job whose sink takes JSON: a file, a command, Kafka, a webhook, or whoever reads stdout.
 *
 * A feed is one sequence, so the rows of a table that joins have their place in it. The stream is
 * taken to just before their snapshot, and the rows then bring the feed to the snapshot itself.
 */
#include <stdlib.h>

#include "base/mem.h"
#include "beside.h"
#include "cli/dialect.h"
#include "cli/wal2json.h"
#include "job/checks.h"
#include "job/gap.h"
#include "job/reading.h"
#include "job/request.h"
#include "job/sinkstage.h"
#include "recipient.h"
#include "rules/keyed.h"
#include "sink/outfile.h"
#include "sinks.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "unsent.h"
#include "viewer.h"

/* Before anything is made on the source, in case the file is refused. */
static void open_feed(Run *run)
{
    setting_required(run->settings, SET_SOURCE);
    wal2json_of(run->settings);
    dialect_is_keyed(run->settings);

    /* Before a viewer takes another name. */
    setting_put_default(run->settings, SET_TOPIC_PREFIX, setting_text(run->settings, SET_JOB));
    keyed_filter_mark(rules_of(run->settings)); /* reads the rules and the key */
    if (run->sink->kind == SINK_FILE) {
        const OutFile file = outfile_open(setting_text(run->settings, SET_OUTPUT));

        outfile_close(&file);
    }
    run->store = store_open(run->settings, run->sink->kind);
    if (run->sink->kind == SINK_STDOUT) {
        setting_put(run->settings, SET_KEYLESS, "refuse"); /* no cleanup would follow a kill */
        viewer_open(run);
    }
}

/* With no earlier reading to compare with, any column could be a new one. */
static void trust_no_column(Settings *settings)
{
    setting_put(settings, SET_STRICT, "true");
}

/* wal2json writes times in the zone that a session starts with. */
static void suit_source(Run *run)
{
    Conn *source = run_source(run);

    /* A feed has no schema to keep the same. */
    if (setting_number(run->settings, SET_DDL) == DDL_MIRROR)
        setting_put(run->settings, SET_DDL, "add");
    if (!setting_given(run->settings, SET_ENCODING) &&
        strcmp(conn_server_encoding(source), "SQL_ASCII") != 0)
        setting_put(run->settings, SET_ENCODING, "UTF8");
    if (dialect_of(run->settings).format == FORMAT_WAL2JSON &&
        !setting_given(run->settings, SET_TIME_ZONE)) {
        char *zone = query_text(source, "RESET timezone; SHOW timezone", NO_PARAMS);

        setting_put(run->settings, SET_TIME_ZONE, zone);
        free(zone);
    }
    if (setting_given(run->settings, SET_UNTIL))
        run_pin(run, SET_UNTIL, source_resolve_until(source));
}

/* Each run to stdout is a new job, and takes the columns that it finds. After a fault it is not. */
static void settle_trust(Run *run, bool has_history)
{
    json_t *last = store_load_reading(run->store);

    if (run->sink->kind == SINK_STDOUT ? setting_given(run->settings, SET_START)
                                       : !store_lasts(run->store) || (has_history && !last))
        trust_no_column(run->settings);
    json_decref(last);
}

static void note_start(Run *run, Lsn start)
{
    Header header = continuity_describe(run_source(run));

    source_require_publication(&header);
    header.start = start;
    store_begin(run->store, &header);
    header_free(&header);
}

static void publish(Run *run)
{
    Findings findings = {0};
    char *tables = check_new_feed(&findings, run->source);

    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    sinkstage_require_topics(run_source(run), tables);
    run_publish(run, tables);
    free(tables);
}

/* A command that has been given a slot has begun, since a slot is all that it ever has. */
static void begin(Run *run)
{
    const Slot slot = slot_read(run_source(run), setting_text(run->settings, SET_JOB));
    const ExitCode tried = sinkstage_try(run->settings);

    if (tried != PGS_EXIT_OK)
        exit((int) tried);
    suit_source(run);
    run_require_slot(run, run_has_begun(run) || setting_is_on(run->settings, SET_TAKE_OVER));
    if (slot.exists || setting_given(run->settings, SET_START))
        slot_require_usable(&slot, setting_text(run->settings, SET_JOB));
    if (slot.exists)
        note_start(run, slot.confirmed);
    else if (!viewer_borrows_publication())
        publish(run);
    settle_trust(run, slot.exists);
    if (slot.exists && run->sink->kind == SINK_COMMAND)
        run_recall(run);
}

static void resume(Run *run)
{
    check_begun_feed(run_source(run), &run->job);
    if (recipient_is_new(run) || !run->job.publication)
        note_start(run, run->job.bookmark.position);

    if (setting_is_on(run->settings, SET_WITH_SNAPSHOT) && !run->established)
        log_info("job \"%s\" has begun already, so no snapshot is taken",
                 setting_text(run->settings, SET_JOB));
    suit_source(run);
    settle_trust(run, true);
}

/* No schema is wanted, and values are wanted as text. */
static void list_due(Run *run, const char *oids)
{
    free(run->due.items);
    run->due = worklist_measure(run->source, oids);
    for (size_t i = 0; i < run->due.count; i++)
        run->due.items[i].flags = 0;
}

/* Rows are of the present, so a feed that is to end in the past leaves them for a later run. */
static Timing plan(Run *run)
{
    char *published = publication_tables(run_source(run), publication_name(run->settings));
    char *unsent = unsent_find(run, published);
    const bool ends_early = setting_given(run->settings, SET_UNTIL) && !run->until_now &&
                            setting_lsn(run->settings, SET_UNTIL) <= source_mark_now(run->source);

    sinkstage_require_topics(run_source(run), published);
    if (run->job.state == JOB_NEW)
        list_due(run, setting_is_on(run->settings, SET_WITH_SNAPSHOT) ? published : "");
    else
        list_due(run, ends_early ? "" : unsent);
    free(unsent);
    free(published);
    return run->job.state == JOB_NEW || run->beside.ruled_out ||
                   setting_given(run->settings, SET_UNTIL)
               ? COPY_NOW
               : COPY_LATER;
}

static void deliver(const Settings *settings, const Export *export, bool with_reading)
{
    char *token = export_token(export);

    Settings own = settings_copy(settings);
    setting_put(&own, SET_EXPORTED, token);
    setting_put(&own, SET_READING, with_reading ? setting_text(settings, SET_READING) : NULL);
    run_finish(settings, pipe_start(&own, "copy-to-json", NULL));
    settings_free(&own);
    free(token);
}

/* A reading becomes the last one only when what it has found has been delivered. */
static void tell(Run *run, Timing timing)
{
    if (timing == COPY_NOW)
        beside_stop(run);

    json_t *changed = unsent_leave_out(run, json_object_get(run->reading, "changed"));
    if (json_array_size(changed) > 0 && dialect_of(run->settings).format == FORMAT_FLAT &&
        description_mode(run->reading) != DDL_FOLLOW) {
        Export export = run_export(run, &(WorkList){0}, false);

        run_brief(run, NULL, json_pack("{sO sb}", "changed", changed, "thorough", false));
        deliver(run->settings, &export, true);
        export_close(&export);
    }
    json_decref(changed);
    json_object_set_new(run->reading, "thorough", json_false());
    store_keep_reading(run->store, run->reading);
}

static bool resumes_by_table(Run *run)
{
    return sinkstage_is_used(run->settings) && store_lasts(run->store);
}

/* The first of the tables that are due from here on, and as many more as fit a batch. */
static WorkList next_group(Run *run, size_t first)
{
    const uint64_t room = resumes_by_table(run)
                              ? (uint64_t) setting_number(run->settings, SET_BATCH_SIZE)
                              : UINT64_MAX;
    WorkList group = {run->due.items + first, 1};

    for (uint64_t size = group.items[0].size; first + group.count < run->due.count; group.count++) {
        size += group.items[group.count].size;
        if (size > room)
            break;
    }
    return group;
}

/* Only a sink that has all of the rows or none can tell by its position that they have arrived. */
static void deliver_due(Run *run, const Export *export)
{
    const Lsn arrival = resumes_by_table(run) ? LSN_NONE : export->lsn;
    char *start = setting_given(run->settings, SET_START)
                      ? xstrdup(setting_text(run->settings, SET_START))
                      : NULL;

    for (size_t done = 0; done < run->due.count;) {
        const WorkList group = next_group(run, done);
        char *oids = worklist_oids(&group, 0, group.count, 0);

        setting_put(run->settings, SET_START, start);
        run_brief(run, &group, reading_mark_delivered(unsent_brief(run, true)));
        store_move_tables(run->store, oids, TABLE_WAITING, TABLE_COPYING, arrival);
        deliver(run->settings, export, true);
        store_move_tables(run->store, oids, TABLE_COPYING, TABLE_CURRENT, arrival);
        done += group.count;
        free(oids);
    }
    free(start);
}

/* Their changes flow from the slot's start, so rows that are sent again need no truncate. */
static void request_first_rows(Run *run)
{
    char *oids = worklist_oids(&run->due, 0, run->due.count, 0);
    OidMap tables = request_describe(run_source(run), oids, (StoredTable){.filled = true});

    store_request_copies(run->store, &tables);
    oidmap_clear(&tables, stored_table_free);
    free(oids);
}

/*
 * A file records what it has had, and a job that resumes by table what it has not. For the others
 * the slot is kept only once the rows have been delivered, so that a slot stands for a finished
 * copy.
 */
static void copy_first(Run *run)
{
    const SinkKind kind = run->sink->kind;
    const bool with_rows = setting_is_on(run->settings, SET_WITH_SNAPSHOT);
    const bool by_table = with_rows && resumes_by_table(run);
    const bool slot_comes_last =
        kind == SINK_STDOUT || (kind == SINK_COMMAND && with_rows && !by_table);

    if (!with_rows && slot_read(run_source(run), setting_text(run->settings, SET_JOB)).exists)
        return;
    if (by_table)
        request_first_rows(run);

    Export export = run_export(run, NULL, !slot_comes_last);
    export.header.start =
        export.lsn; /* the changes follow on from here, wherever the slot stands */
    run_brief(run, &run->due, NULL);
    if (by_table)
        deliver_due(run, &export);
    else if (with_rows)
        deliver(run->settings, &export, false);
    if (slot_comes_last)
        slot_copy(store_conn(run->store), export.slot, setting_text(run->settings, SET_JOB),
                  kind == SINK_STDOUT);
    store_begin(run->store, &export.header);
    if (kind == SINK_FILE)
        setting_put(run->settings, SET_START, lsn_text(export.lsn).text);
    else
        run_pin(run, SET_START, export.lsn);
    export_close(&export);
}

static bool copy_unsent(Run *run)
{
    Export export = run_export(run, &run->due, false);
    const bool fits = gap_since(run->reading, run_source(run), false) == GAP_NONE;

    if (fits) {
        run_brief(run, NULL, unsent_brief(run, false));
        viewer_name_slot_copy(run);
        run_stream_to(run, "json", &export, export.lsn - 1);
        deliver_due(run, &export);
    }
    export_close(&export);
    return fits;
}

static bool copy(Run *run)
{
    if (run->job.state != JOB_NEW)
        return copy_unsent(run);
    copy_first(run);
    return true;
}

/* The slot has been taken over, so a later attempt that finds no job has had it removed. */
static Pipe *stream(Run *run)
{
    supervision_report(REPORT_PIN, SET_TAKE_OVER, 0, "false");
    run_brief(run, NULL, unsent_brief(run, false));
    viewer_name_slot_copy(run);
    return pipe_start(run->settings, "json", NULL);
}

const Sink file_sink = {SINK_FILE, open_feed, begin, resume, plan, tell, copy, stream, NULL};
const Sink command_sink = {SINK_COMMAND, open_feed, begin, resume, plan, tell, copy, stream, NULL};
const Sink stdout_sink = {SINK_STDOUT, open_feed, begin,  resume,     plan,
                          tell,        copy,      stream, viewer_tick};
