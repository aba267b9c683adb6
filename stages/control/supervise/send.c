#include "send.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "job/gap.h"
#include "job/hosts.h"
#include "job/reading.h"
#include "pg/query.h"
#include "source/publication.h"
#include "source/retention.h"
#include "source/source.h"
#include "source/trigger.h"

/* A first copy that was refused before anything landed leaves nothing behind. */
static void undo_start(Run *run)
{
    run_recall(run);
    if (run->job.state != JOB_NEW)
        return;

    run_leave_source(run);
    slot_drop(run_source(run), setting_text(run->settings, SET_JOB));
    if (trigger_lists_job(run->source, setting_text(run->settings, SET_JOB)))
        trigger_release(run->source, setting_text(run->settings, SET_JOB));
    if (publication_made_for_job(run->source))
        publication_drop(run->source, NULL);
    store_forget(run->store);
    supervision_report(REPORT_COPY_TOTAL, 0, 0, NULL);
}

/* Meanwhile nothing else looks at the slot. The snapshot holds up vacuum, so it ends with the rows.
 */
static void see_through(Run *run, Pipe *pipe, const WorkList *list, Export *export)
{
    Conn *source = run_source(run);
    int64_t report_ms = clock_ms() + RETENTION_REPORT_MS;

    while (!pipe_is_over(pipe)) {
        pipes_wait(-1, report_ms - clock_ms());
        if (list->count > 0 && pipe_news(pipe)->tables_copied >= (int64_t) list->count)
            export_end_snapshot(export);
        if (clock_ms() >= report_ms) {
            retention_report(source);
            report_ms = clock_ms() + RETENTION_REPORT_MS;
        }
    }
    run_leave_source(run);

    const Verdict verdict = pipe_finish(pipe);
    if (verdict.code == PGS_EXIT_PREREQUISITE && run->store && run->job.state == JOB_NEW)
        undo_start(run);
    run_enforce(run->settings, &verdict);
}

static void announce(const WorkList *list)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < list->count; i++)
        bytes += list->items[i].size;
    if (list->count > 0)
        supervision_report(REPORT_COPY_TOTAL, (int64_t) list->count, (int64_t) bytes, NULL);
}

/* A copy that would be one part is done before GNU parallel has started. */
static uint64_t count_jobs(const Settings *settings, const WorkList *list)
{
    const uint64_t one_part =
        MIN(SMALLEST_PART, (uint64_t) setting_number(settings, SET_SPLIT_SIZE));

    if (list->count == 0 || setting_given(settings, SET_TEE))
        return 1;
    if (setting_given(settings, SET_JOBS))
        return (uint64_t) setting_number(settings, SET_JOBS);
    return worklist_cost(list) <= one_part ? 1 : hosts_count_cores(hosts_of(settings));
}

void send_to_target(Run *run, const WorkList *list, Export *export)
{
    const uint64_t jobs = count_jobs(run->settings, list);
    const NumberText jobs_text = number_text(jobs);
    char *token = export_token(export);
    Settings own = settings_copy(run->settings);

    setting_put(&own, SET_EXPORTED, token);
    setting_put(&own, SET_JOBS, jobs_text.text);
    setting_put(&own, SET_PART, NULL);
    announce(list);
    see_through(run, pipe_start(&own, jobs > 1 ? "copy-parts" : "copy", NULL), list, export);
    export_end_snapshot(export);
    free(token);
    settings_free(&own);
}

void send_to_archive(Run *run, const WorkList *list, Export *export)
{
    char *token = export_token(export);

    announce(list);

    Settings own = settings_copy(run->settings);
    setting_put(&own, SET_EXPORTED, token);
    see_through(run, pipe_start(&own, "copy-to-archive", NULL), list, export);
    settings_free(&own);
    free(token);
}

bool send_with_reading(Run *run, const WorkList *list, const char *script, Sender *sender)
{
    const bool following = description_mode(run->reading) == DDL_FOLLOW;
    const bool caught_up = following && run->job.state != JOB_NEW &&
                           (list->count > 0 || field_flag(run->reading, "thorough"));
    json_t *extras =
        json_pack("{so}", "deferred", run_list_ids(list->count > 0 ? &(WorkList){0} : &run->due));

    /* The stream has the changes in their order, and the sink may not have come to them yet. */
    if (following && !caught_up)
        json_object_update_new(extras, json_pack("{s[] sb}", "changed", "enums", false));
    run_brief(run, list, extras);

    Export export = run_export(run, list, true);
    const bool fits = list->count == 0 || !gap_hides_columns(run->reading, run_source(run));

    /* The tables must have the shape that they have in the snapshot, which the stream gives them.
     */
    if (fits && caught_up)
        run_stream_to(run, script, &export, export.lsn);
    if (fits)
        sender(run, list, &export);
    else if (run->job.state == JOB_NEW)
        die(PGS_EXIT_TRANSIENT, "the source's schema changed while it was being read");
    export_close(&export);
    return fits;
}

/* "now" is left for pgs-stream to settle afterwards; and so it is after a reading, if it was asked
 * for. */
void send_settle_until(Run *run, bool has_news, bool copying, Lsn least)
{
    const bool asked_for_now = setting_lsn(run->settings, SET_UNTIL) == LSN_NONE;
    const Lsn until = source_resolve_until(run_source(run));

    if (until == LSN_NEVER)
        return;
    run_pin(run, SET_UNTIL, until);
    free(run->until);
    if ((asked_for_now && has_news) || (copying && until <= source_mark_now(run->source)))
        run->until = xstrdup("now");
    else
        run->until = xstrdup(lsn_text(MAX(until, least)).text);
}
