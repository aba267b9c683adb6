#include "judge.h"

#include "pg/query.h"

const char *const state_names[STATE_COUNT] = {
    [STATE_COPYING] = "copying",         [STATE_INDEXING] = "indexing",
    [STATE_STREAMING] = "streaming",     [STATE_STOPPED] = "stopped",
    [STATE_FAILED] = "failed",           [STATE_LOST] = "lost",
    [STATE_CUT_OVER] = "cut_over",       [STATE_ABSENT] = "absent",
    [STATE_UNREACHABLE] = "unreachable", [STATE_UNKNOWN] = "unknown",
};

/* NULL if the source still has all that the job needs. */
static const char *find_loss(Conn *source, const Sample *sample)
{
    const Bookmark *bookmark = &sample->job.bookmark;

    if (bookmark->position == LSN_NONE)
        return NULL;
    if (source_is_other(source, bookmark->system_id, bookmark->database_oid))
        return "the job belongs to another source";
    if (!sample->slot.ours)
        return "the job's slot does not exist on the source";
    if (sample->slot.lost)
        return "the job's slot has been invalidated";
    if (sample->slot.confirmed > bookmark->position)
        return "the job's slot is ahead of the target, so changes are missing";
    if (query_run(source, "SELECT FROM pg_publication WHERE oid = $1",
                  PARAMS(number_text(bookmark->publication_oid).text)) == 0)
        return "the job's publication has been dropped";
    return NULL;
}

Judgement judge(const json_t *status, Conn *source, const Sample *sample, ExitCode failure)
{
    const double lag_ms = 1000 * json_number_value(json_object_get(status, "lag_seconds"));

    if (!sample->job.exists)
        return (Judgement){STATE_ABSENT, PGS_EXIT_PREREQUISITE, "the target has no such job"};
    if (sample->job.state == JOB_CUT_OVER)
        return (Judgement){STATE_CUT_OVER, PGS_EXIT_OK, NULL};

    const char *loss = find_loss(source, sample);
    if (loss)
        return (Judgement){STATE_LOST, PGS_EXIT_CONTINUITY, loss};
    if (!sample->running && failure != PGS_EXIT_OK)
        return (Judgement){STATE_FAILED, failure, "the job has stopped on an error"};
    if (!sample->running)
        return (Judgement){STATE_STOPPED, PGS_EXIT_FAILURE, "the job is not running"};
    if (sample->uncopied > 0 || sample->job.bookmark.position == LSN_NONE)
        return (Judgement){STATE_COPYING, PGS_EXIT_OK, NULL};
    if (json_integer_value(json_object_get(status, "steps_left")) > 0)
        return (Judgement){STATE_INDEXING, PGS_EXIT_OK, NULL};
    if (setting_given(source->settings, SET_MAX_LAG) &&
        lag_ms > (double) setting_number(source->settings, SET_MAX_LAG))
        return (Judgement){STATE_STREAMING, PGS_EXIT_FAILURE, "the lag is over --max-lag"};
    return (Judgement){STATE_STREAMING, PGS_EXIT_OK, NULL};
}
