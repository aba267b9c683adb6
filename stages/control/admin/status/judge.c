#include "judge.h"

#include "job/feeders.h"
#include "pg/query.h"
#include "schema/description.h"

#define CUT_SHORT "a cutover was cut short, and may hold the application back until it is run again"

const char *const state_names[STATE_COUNT] = {
    [STATE_COPYING] = "copying",         [STATE_INDEXING] = "indexing",
    [STATE_STREAMING] = "streaming",     [STATE_STOPPED] = "stopped",
    [STATE_FAILED] = "failed",           [STATE_LOST] = "lost",
    [STATE_CUT_OVER] = "cut_over",       [STATE_ABSENT] = "absent",
    [STATE_UNREACHABLE] = "unreachable", [STATE_UNKNOWN] = "unknown",
};

const char *judge_find_loss(Conn *source, const Sample *sample)
{
    const Bookmark *bookmark = &sample->job.bookmark;

    if (sample->job.state == JOB_NEW)
        return NULL;
    if (bookmark->system_id != 0 &&
        source_is_other(source, bookmark->system_id, bookmark->database_oid))
        return "the job belongs to another source";
    if (!sample->slot.ours)
        return "the job's slot does not exist on the source";
    if (sample->slot.lost)
        return "the job's slot has been invalidated";
    if (sample->slot.confirmed > bookmark->position)
        return store_find_sink(source->settings) == SINK_TARGET
                   ? "the job's slot is ahead of the target, so changes are missing"
                   : "the job's slot is ahead of its sink, so changes are missing";
    if (bookmark->publication_oid != 0 &&
        query_run(source, "SELECT FROM pg_publication WHERE oid = $1",
                  PARAMS(number_text(bookmark->publication_oid).text)) == 0)
        return "the job's publication has been dropped";
    return NULL;
}

static void tell_of_lock(Buf *text, const json_t *blocked)
{
    const json_t *holders = json_object_get(blocked, "by");

    buf_printf(text, "apply has waited %.0f s for a lock",
               json_number_value(json_object_get(blocked, "seconds")));
    if (*field_text(blocked, "table"))
        buf_printf(text, " on table %s", field_text(blocked, "table"));
    for (size_t i = 0; i < json_array_size(holders); i++) {
        const json_t *holder = json_array_get(holders, i);
        const json_int_t pid = json_integer_value(json_object_get(holder, "pid"));

        buf_puts(text, i == 0 ? ", behind " : " and ");
        if (pid == 0)
            buf_puts(text, "a prepared transaction");
        else
            buf_printf(text, "the target's process %lld", pid);
        if (*field_text(holder, "role"))
            buf_printf(text, " of role \"%s\"", field_text(holder, "role"));
    }
}

static void tell_of_left_out(Buf *text, const json_t *tables)
{
    const json_t *first = json_array_get(tables, 0);

    buf_printf(text, "table \"%s.%s\" is left out of the job, since %s",
               field_text(first, "schema"), field_text(first, "table"),
               field_text(first, "reason"));
    if (json_array_size(tables) > 1)
        buf_printf(text, "; %zu tables are left out in all", json_array_size(tables));
}

/* What is wrong with a job that runs, or NULL. */
static const char *find_trouble(Conn *source, const Sample *sample, const json_t *status,
                                State state)
{
    static Buf text;
    const Settings *settings = source->settings;
    const double lag_ms = 1000 * json_number_value(json_object_get(status, "lag_seconds"));

    text.len = 0;
    if (field_flag(sample->report, "cut_short") &&
        query_is_true(source, "SELECT " SQL_IS_FENCED, NO_PARAMS))
        buf_puts(&text, CUT_SHORT);
    else if (field_flag(sample->report, "stalled"))
        buf_puts(&text, "the sink is not taking its batch");
    else if (json_is_object(json_object_get(status, "blocked")))
        tell_of_lock(&text, json_object_get(status, "blocked"));
    else if (json_array_size(json_object_get(status, "left_out")) > 0)
        tell_of_left_out(&text, json_object_get(status, "left_out"));
    else if (state == STATE_STREAMING && setting_given(settings, SET_MAX_LAG) &&
             lag_ms > (double) setting_number(settings, SET_MAX_LAG))
        buf_puts(&text, "the lag is over --max-lag");
    return text.len > 0 ? buf_str(&text) : NULL;
}

Judgement judge(const json_t *status, Conn *source, const Sample *sample)
{
    const ExitCode failure =
        (ExitCode) json_integer_value(json_object_get(sample->report, "stopped_by"));

    if (!sample->job.exists)
        return (Judgement){STATE_ABSENT, PGS_EXIT_PREREQUISITE,
                           store_find_sink(source->settings) == SINK_TARGET
                               ? "the target has no such job"
                               : "there is no such job with this sink"};
    if (sample->job.state == JOB_CUT_OVER && field_flag(sample->report, "cut_short"))
        return (Judgement){STATE_CUT_OVER, PGS_EXIT_FAILURE, CUT_SHORT};
    if (sample->job.state == JOB_CUT_OVER)
        return (Judgement){STATE_CUT_OVER, PGS_EXIT_OK, NULL};

    const char *loss = judge_find_loss(source, sample);
    if (loss)
        return (Judgement){STATE_LOST, PGS_EXIT_CONTINUITY, loss};
    if (!sample->running && failure != PGS_EXIT_OK)
        return (Judgement){STATE_FAILED, failure, "the job has stopped on an error"};
    if (!sample->running)
        return (Judgement){STATE_STOPPED, PGS_EXIT_FAILURE, "the job is not running"};

    const State state = sample->uncopied > 0 || sample->job.state == JOB_NEW ? STATE_COPYING
                        : json_integer_value(json_object_get(status, "steps_left")) > 0
                            ? STATE_INDEXING
                            : STATE_STREAMING;
    const char *trouble = find_trouble(source, sample, status, state);
    return (Judgement){state, trouble ? PGS_EXIT_FAILURE : PGS_EXIT_OK, trouble};
}
