/* Fills in a job's status from two samples and what its store reports. */
#include "status.h"

#include <stdlib.h>

#include "base/clock.h"
#include "job/control.h"
#include "judge.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/waiting.h"

enum {
    SAMPLE_MS = 500, /* the time over which rates are measured */
};

static const char estimates_sql[] =
    "SELECT r.oid, sum(c.reltuples)::int8 FROM unnest(string_to_array($1, ',')::oid[]) r (oid)"
    "  LEFT JOIN pg_partition_tree(r.oid) t ON true JOIN pg_class c"
    "  ON c.oid = coalesce(t.relid, r.oid) AND relkind = 'r' AND reltuples > 0 GROUP BY 1";

static const char *const fields[] = {
    "job",
    "state",
    "healthy",
    "problem",
    "running",
    "source_lsn",
    "applied_lsn",
    "confirmed_lsn",
    "lag_bytes",
    "lag_seconds",
    "retained_bytes",
    "room_bytes",
    "source_bytes_per_second",
    "applied_bytes_per_second",
    "copied_rows_per_second",
    "last_commit_at",
    "cutover_at",
    "steps_left",
    "last_error",
    "skipped",
    "tables",
    "sink",
    "waits_for",
    "left_out",
    "left_undone",
    "blocked",
    "delivered",
    "retries",
    "dead_letters",
    "conflicts",
    "skipped_changes",
};

static const char *const sink_names[] = {[SINK_TARGET] = "target",
                                         [SINK_ARCHIVE] = "archive",
                                         [SINK_FILE] = "output",
                                         [SINK_COMMAND] = "exec"};

static void put(json_t *status, const char *key, json_t *value)
{
    json_object_set_new(status, key, value);
}

static json_t *distance(Lsn from, Lsn to)
{
    if (from == LSN_NONE || to == LSN_NONE)
        return json_null();
    return json_integer(to > from ? (json_int_t) (to - from) : 0);
}

static void put_rates(json_t *status, const Sample *first, const Sample *last)
{
    const struct {
        const char *key;
        int64_t growth;
    } rates[] = {
        {"source_bytes_per_second", (int64_t) (last->source_end - first->source_end)},
        {"applied_bytes_per_second",
         (int64_t) (last->job.bookmark.position - first->job.bookmark.position)},
        {"copied_rows_per_second", last->copied_rows - first->copied_rows},
    };

    for (size_t i = 0; i < LENGTH(rates); i++)
        put(status, rates[i].key,
            json_integer(MAX(rates[i].growth, 0) * 1000 /
                         MAX(last->taken_ms - first->taken_ms, 1)));
}

static void put_percentages(const json_t *tables, Conn *source)
{
    OidMap unfinished = {0};
    Buf oids = {0};

    for (size_t i = 0; i < json_array_size(tables); i++) {
        json_t *table = json_array_get(tables, i);
        const uint32_t oid = (uint32_t) json_integer_value(json_object_get(table, "oid"));
        const bool copied = field_is(table, "state", "copied");

        json_object_del(table, "oid");
        put(table, "percent", copied ? json_integer(100) : json_null());
        if (!copied && json_is_integer(json_object_get(table, "copied_rows"))) {
            oidmap_put(&unfinished, oid, table);
            sql_list_oid(&oids, oid);
        }
    }

    PGresult *rows = source ? query(source, estimates_sql, PARAMS(buf_str(&oids))) : NULL;
    for (int row = 0; row < PQntuples(rows); row++) {
        json_t *table = oidmap_get(&unfinished, result_oid(rows, row, 0));
        const json_int_t done = json_integer_value(json_object_get(table, "copied_rows"));
        const json_int_t expected = (json_int_t) result_number(rows, row, 1);

        put(table, "percent", json_integer(MIN(done * 100 / MAX(expected, 1), 99)));
    }
    PQclear(rows);
    oidmap_clear(&unfinished, NULL);
    buf_free(&oids);
}

/* A limit needs more than the upper bound that is known of a sink that keeps no time. */
static void measure_lag(json_t *status, Conn *source, const Sample *sample)
{
    const Waiting first = waiting_find(source, sample->job.bookmark.position, sample->source_end);
    const int64_t age_ms =
        first.commit_lsn == LSN_NONE ? 0 : MAX(clock_timestamp() - first.time, 0) / 1000;

    put(status, "lag_seconds", json_real((double) age_ms / 1000));
}

static void put_job(Settings *settings, json_t *status, Conn *source, Store *store,
                    const Sample *sample)
{
    const Job *job = &sample->job;

    json_object_update_existing(status, sample->report);
    if (job->recipient != SET_END)
        put(status, "sink", json_string(setting_info(job->recipient)->name));
    put(status, "running", json_boolean(sample->running));
    put_percentages(json_object_get(status, "tables"), source);
    if (!sample->running)
        put(status, "waits_for", json_null());
    if (!source)
        return;

    if (job->bookmark.position >= sample->source_end)
        put(status, "lag_seconds", json_real(0));
    if (job->state == JOB_NEW || job->state == JOB_CUT_OVER || judge_find_loss(source, sample))
        return;

    if (job->publication)
        setting_put(settings, SET_PUBLICATION, job->publication);
    put(status, "left_out", status_list_left_out(source, store, job));
    if (store_sink(store) != SINK_TARGET && setting_given(settings, SET_MAX_LAG) &&
        job->bookmark.position < sample->source_end)
        measure_lag(status, source, sample);
}

static void put_positions(const Settings *settings, json_t *status, Conn *source,
                          const Sample *sample)
{
    put(status, "source_lsn", output_lsn(sample->source_end));
    put(status, "applied_lsn", output_lsn(sample->job.bookmark.position));
    put(status, "confirmed_lsn", output_lsn(sample->slot.confirmed));
    put(status, "lag_bytes", distance(sample->job.bookmark.position, sample->source_end));
    put(status, "retained_bytes", distance(sample->slot.restart, sample->source_end));

    char *room = source ? query_text(source,
                                     "SELECT greatest(safe_wal_size, 0) FROM pg_replication_slots"
                                     " WHERE slot_name = $1 AND safe_wal_size IS NOT NULL",
                                     PARAMS(setting_text(settings, SET_JOB)))
                        : NULL;
    if (room)
        put(status, "room_bytes", json_integer(strtoll(room, NULL, 10)));
    free(room);
}

static void put_judgement(json_t *status, Judgement judgement)
{
    put(status, "state", json_string(state_names[judgement.state]));
    put(status, "healthy", json_boolean(judgement.code == PGS_EXIT_OK));
    if (judgement.problem)
        put(status, "problem", output_text(judgement.problem));
}

static json_t *blank_status(void)
{
    json_t *status = json_object();

    for (size_t i = 0; i < LENGTH(fields); i++)
        put(status, fields[i], json_null());
    return status;
}

json_t *status_of_unknown(const char *problem)
{
    json_t *status = blank_status();

    put_judgement(status, (Judgement){STATE_UNKNOWN, PGS_EXIT_FAILURE, problem});
    return status;
}

json_t *status_gather(Settings *settings, ExitCode *code)
{
    json_t *status = blank_status();
    const SinkKind sink = store_choose_sink(settings);
    const Setting recipient = settings_find_recipient(settings);
    Failure why;

    Conn *source = conn_try_open(settings, CONN_SOURCE, &why);
    if (!source)
        put(status, "problem", output_text(why.message));

    Store *store = source || sink != SINK_COMMAND ? store_try_open(settings, sink, &why) : NULL;
    if (!store) {
        put(status, "problem", output_text(why.message));
    } else {
        Job job = store_read(store);

        setting_put_default(settings, SET_JOB, job.name);
        job_require_sink(settings, &job);
        job_free(&job);
    }
    put(status, "job", json_string(setting_text(settings, SET_JOB)));
    put(status, "sink",
        json_string(recipient != SET_END ? setting_info(recipient)->name : sink_names[sink]));

    Sample sample = sample_take(source, store);
    if (source && sample.running) {
        Sample first = sample;

        /* Unprompted, a job is slow to store positions that hold no change, and would seem late. */
        if (first.job.bookmark.position < first.source_end)
            source_mark_now(source);
        clock_sleep_ms(SAMPLE_MS);
        sample = sample_take(source, store);
        put_rates(status, &first, &sample);
        sample_free(&first);
    }

    put_positions(settings, status, source, &sample);
    if (sample.job.exists)
        put_job(settings, status, source, store, &sample);

    const Judgement judgement = source && store
                                    ? judge(status, source, &sample)
                                    : (Judgement){STATE_UNREACHABLE, PGS_EXIT_FAILURE, NULL};
    put_judgement(status, judgement);
    *code = judgement.code;
    sample_free(&sample);
    conn_close(source);
    store_close(store);
    return status;
}
