/* A job whose sink is an archive, and for a fanout also targets that follow the archive. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "job/checks.h"
#include "job/reading.h"
#include "job/request.h"
#include "send.h"
#include "sink/archive.h"
#include "sinks.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/trigger.h"
#include "store/standing.h"

/* It is locked from the claim until the first pgs-archive is to take it. */
static Archive archive;

static void open_archive(Run *run)
{
    setting_required(run->settings, SET_SOURCE);
    archive = archive_open(setting_text(run->settings, SET_ARCHIVE));
    run->store = store_open(run->settings, SINK_ARCHIVE);
}

static bool was_starting(Conn *source)
{
    const int fd = openat(archive.fd, STARTING_FILE, O_RDONLY | O_CLOEXEC);
    char noted[256] = {0};

    if (fd < 0)
        return false;
    (void) !read(fd, noted, sizeof noted - 1);
    close(fd);

    Header header = continuity_describe(source);
    char *slot = xsprintf("slot %s of database %" PRIu32 " of system %" PRIu64 "\n", header.job,
                          header.database_oid, header.system_id);
    const bool same = strcmp(noted, slot) == 0;

    header_free(&header);
    free(slot);
    return same;
}

/* A copy that was interrupted has lost its snapshot, and starts over with a new slot. */
static void begin(Run *run)
{
    Conn *source = run_source(run);
    Findings findings = {0};

    run_require_slot(run, run_has_begun(run) || was_starting(source));
    run->due = check_new_archive(&findings, source);
    findings_enforce(&findings, PGS_EXIT_PREREQUISITE);
    archive_mend(&archive, LSN_NONE);
    archive_close(&archive);

    char *tables = worklist_oids(&run->due, 0, run->due.count, 0);
    slot_drop(source, setting_text(run->settings, SET_JOB));
    run_publish(run, tables);
    if (setting_given(run->settings, SET_FILTER) && !setting_given(run->settings, SET_ENCODING))
        setting_put(run->settings, SET_ENCODING, PQparameterStatus(source->pg, "client_encoding"));
    free(tables);
}

static void require_open_target(const Run *run, const char *job_file)
{
    Settings own = settings_copy(run->settings);

    settings_adopt(&own, job_file);

    Store *store = store_open(&own, SINK_TARGET);
    Job job = store_read(store);

    if (job.state == JOB_CUT_OVER)
        die_hint(PGS_EXIT_CONTINUITY,
                 "Its tables are the application's now. Leave it out of the fanout.",
                 "job \"%s\" has been cut over on target \"%s\"", setting_text(&own, SET_JOB),
                 job_file);
    job_free(&job);
    store_close(store);
    settings_free(&own);
}

static void resume(Run *run)
{
    for (char *const *target = run->operands; *target; target++)
        require_open_target(run, *target);

    Conn *source = run_source(run);

    setting_assign(run->settings, SET_ENCODING, archive.last.encoding, "in the archive");
    archive_mend(&archive, check_begun_archive(source, &archive));
    archive_close(&archive);
    setting_put_default(run->settings, SET_ENCODING, trigger_needed_encoding(source));
}

/* Without the last reading nothing is known of the tables, and so all are copied. */
static Timing plan(Run *run)
{
    if (run->job.state == JOB_NEW)
        return COPY_NOW;

    char *published = publication_tables(run_source(run), publication_name(run->settings));
    OidMap waiting = request_recall(run->store, published, LSN_NONE);
    Buf due = {0};

    for (char *at = published; *at; at += *at == ',') {
        const uint32_t oid = (uint32_t) strtoul(at, &at, 10);

        if (oidmap_get(&waiting, oid) || reading_lists_table(run->reading, "copied", oid) ||
            reading_lists_table(run->reading, "new", oid))
            sql_list_oid(&due, oid);
    }
    free(run->due.items);
    run->due = worklist_measure(run->source, buf_str(&due));
    worklist_leave_creation(&run->due);
    oidmap_clear(&waiting, stored_table_free);
    buf_free(&due);
    free(published);
    return COPY_NOW;
}

static void tell(Run *run, Timing timing)
{
    const bool begun = run->job.state != JOB_NEW;
    const bool has_news = field_flag(run->reading, "news");

    (void) timing;
    send_settle_until(run, begun && has_news, begun && run->due.count > 0, LSN_NONE);
    if (has_news && run->due.count == 0)
        send_with_reading(run, &run->due, "capture", send_to_archive);
}

static bool copy(Run *run)
{
    char *oids = worklist_oids(&run->due, 0, run->due.count, 0);

    store_move_tables(run->store, oids, TABLE_WAITING, TABLE_COPYING, LSN_NONE);

    const bool copied = send_with_reading(run, &run->due, "capture", send_to_archive);
    if (copied)
        store_move_tables(run->store, oids, TABLE_COPYING, TABLE_CURRENT, LSN_NONE);
    free(oids);
    return copied;
}

/* So that nothing reads the slot for this target alone. */
static void mark_target(const Run *run, const char *job_file)
{
    Settings own = settings_copy(run->settings);

    settings_adopt(&own, job_file);

    Store *store = store_open(&own, SINK_TARGET);
    standing_set_fanned_out(store_conn(store), true);
    store_close(store);
    settings_free(&own);
}

/* The archive has the one first copy, and whatever a target has missed. So all start caught up. */
static Pipe *stream(Run *run)
{
    char *directory = xstrdup(setting_text(run->settings, SET_ARCHIVE));

    for (char *const *target = run->operands; *target; target++) {
        Settings own = settings_copy(run->settings);
        setting_put(&own, SET_CONFIG, *target);
        setting_put(&own, SET_UNTIL, NULL);
        setting_put(&own, SET_READING, NULL);
        run_finish(run->settings, pipe_start(&own, "replay", (char *[]){directory, NULL}));
        mark_target(run, *target);
        settings_free(&own);
    }
    free(directory);
    run_brief(run, NULL, NULL);

    Settings own = settings_copy(run->settings);
    setting_put(&own, SET_UNTIL, run->until);

    Pipe *pipe = pipe_start(&own, *run->operands ? "fanout" : "capture", run->operands);
    settings_free(&own);
    return pipe;
}

const Sink archive_sink = {SINK_ARCHIVE, open_archive, begin,  resume, plan,
                           tell,         copy,         stream, NULL};
