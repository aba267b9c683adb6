#include "run.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/jsonfile.h"
#include "base/mem.h"
#include "base/stop.h"
#include "job/checks.h"
#include "job/control.h"
#include "pg/connect.h"
#include "schema/description.h"
#include "source/continuity.h"
#include "source/publication.h"
#include "source/source.h"

Conn *run_source(Run *run)
{
    if (!run->source)
        run->source = conn_open(run->settings, CONN_SOURCE);
    return run->source;
}

void run_leave_source(Run *run)
{
    conn_close(run->source);
    run->source = NULL;
}

void run_recall(Run *run)
{
    job_free(&run->job);
    run->job = store_read(run->store);
    setting_put_default(run->settings, SET_JOB, run->job.name);

    /* If all that is known is where the slot stands, that may be past a gap. */
    if (run->job.state != JOB_NEW && run->job.bookmark.system_id != 0)
        setting_put(run->settings, SET_START, lsn_text(run->job.bookmark.position).text);
}

void run_listen(void *run, const Report *report)
{
    if (report->kind == REPORT_PIN)
        setting_put(((Run *) run)->settings, (Setting) report->a, report->text);
    supervision_report(report->kind, report->a, report->b, report->text);
}

void run_pin(Run *run, Setting setting, Lsn position)
{
    setting_put(run->settings, setting, lsn_text(position).text);
    supervision_report(REPORT_PIN, setting, 0, lsn_text(position).text);
}

/* A process reads the rules once, and each pgs-filter reads them anew. */
void run_require_same_rules(const Settings *settings)
{
    static json_t *first;

    if (!setting_given(settings, SET_FILTER))
        return;

    json_t *now = jsonfile_read_object(setting_text(settings, SET_FILTER), "rule file");
    if (!first)
        first = json_incref(now);
    if (!json_equal(first, now))
        die(PGS_EXIT_TRANSIENT, "the filter's rules have changed");
    json_decref(now);
}

bool run_has_begun(Run *run)
{
    return job_has_begun(run_source(run), &run->job);
}

void run_require_slot(Run *run, bool its_own)
{
    Findings findings = {0};

    check_slot_owner(&findings, run_source(run), run->sink->kind, its_own);
    if (findings.count > 0)
        die_hint(PGS_EXIT_USAGE, findings.items[0].remedy, "%s", findings.items[0].problem);
}

void run_publish(Run *run, const char *tables)
{
    Conn *source = run_source(run);

    if (!setting_given(run->settings, SET_PUBLICATION)) {
        char *sink = store_name_sink(run->store);

        publication_create(source, tables, sink);
        free(sink);
    }

    Header header = continuity_describe(source);
    store_begin(run->store, &header);
    header_free(&header);
}

void run_name_file(Settings *settings, Setting setting)
{
    char *path = xsprintf("%s/%s", getenv(RUN_DIR_VARIABLE), setting_info(setting)->name);

    setting_put(settings, setting, path);
    free(path);
}

void run_brief(const Run *run, const WorkList *list, json_t *extras)
{
    json_t *brief = json_copy(run->reading);

    run_name_file(run->settings, SET_WORK);
    run_name_file(run->settings, SET_READING);
    json_object_update_new(brief, extras ? extras : json_object());
    if (run->sink->kind != SINK_TARGET)
        json_object_set_new(brief, "skipped", store_read_skips(run->store));
    description_save(brief, setting_text(run->settings, SET_READING), false);
    worklist_write(list ? list : &(WorkList){0}, setting_text(run->settings, SET_WORK));
    json_decref(brief);
}

typedef struct {
    Store *store;
    bool noted;
} Wait;

static void note_wait(void *context, const char *blocker)
{
    Wait *wait = context;

    store_note_wait(wait->store, blocker);
    wait->noted = true;
}

/* An export leaves its session in the stream's encoding, which the run's own must not be in. */
Export run_export(Run *run, const WorkList *list, bool keep_slot)
{
    Conn *source = conn_open(run->settings, CONN_SOURCE);
    Wait wait = {run->store, false};
    const Export export =
        list && list->count == 0
            ? export_create_inexact(source)
            : export_create_watched(source, keep_slot, (ExportWatch){note_wait, &wait});

    if (wait.noted)
        store_note_wait(run->store, NULL);
    conn_close(source);
    return export;
}

/* A reader of stdout that has seen enough, as head does, is no fault. */
void run_enforce(const Settings *settings, const Verdict *verdict)
{
    if (verdict->code == PGS_EXIT_TRANSIENT && store_find_sink(settings) == SINK_COMMAND &&
        settings_find_recipient(settings) == SET_END && io_ready(STDOUT_FILENO, 0))
        exit(PGS_EXIT_OK);
    verdict_enforce(verdict);
    if (stop_is_requested())
        exit(PGS_EXIT_OK);
}

void run_finish(const Settings *settings, Pipe *pipe)
{
    const Verdict verdict = pipe_finish(pipe);

    run_enforce(settings, &verdict);
}

void run_stream_to(Run *run, const char *script, const Export *export, Lsn position)
{
    char *token = export_token(export);

    Settings own = settings_copy(run->settings);
    setting_put(&own, SET_EXPORTED, token);
    setting_put(&own, SET_UNTIL, lsn_text(position).text);
    run_finish(run->settings, pipe_start(&own, script, NULL));
    settings_free(&own);
    run_recall(run);
    free(token);
}

json_t *run_list_ids(const WorkList *list)
{
    json_t *ids = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(ids, table_id(list->items[i].oid));
    return ids;
}
