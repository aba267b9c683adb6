#include "status.h"

#include <stdlib.h>

#include "clock.h"
#include "pg/query.h"
#include "pg/source.h"
#include "pg/state.h"

enum {
    SAMPLE_MS = 500, /* the time over which rates are measured */
};

#define ISO_TIME "'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"'"

static const char job_sql[] =
    "SELECT json_build_object('last_commit_at', to_char(commit_time, " ISO_TIME "),"
    "  'cutover_at', to_char(cutover_at, " ISO_TIME "),"
    "  'lag_seconds',"
    "   greatest(round(extract(epoch FROM now() - coalesce(current_at, created_at)), 3), 0),"
    "  'steps_left', (SELECT count(*) FROM pgs.step WHERE job = name),"
    "  'skipped', ARRAY(SELECT commit_lsn FROM pgs.skipped WHERE job = name ORDER BY 1),"
    "  'last_error', CASE WHEN error IS NOT NULL THEN json_build_object("
    "    'at', to_char(error_at, " ISO_TIME "), 'exit_code', error_code, 'message', error,"
    "    'commit_lsn', CASE WHEN position <= failed_lsn THEN failed_lsn END) END),"
    " CASE WHEN error_at >= updated_at AND error_code <> 75 THEN error_code END"
    " FROM pgs.job WHERE name = $1";

/* Rows on their way in show only to the role that copies them, and to pg_read_all_stats. */
static const char tables_sql[] =
    "SELECT source_oid, schema_name, table_name,"
    "  CASE WHEN NOT " SQL_AWAITS_COPY " THEN 'copied'"
    "   WHEN arriving IS NOT NULL OR copied_rows > 0 AND copying_at IS NOT NULL THEN 'copying'"
    "   ELSE 'waiting' END,"
    "  CASE WHEN copying_at IS NULL AND " SQL_AWAITS_COPY " THEN 0"
    "   ELSE copied_rows + coalesce(arriving, 0) END, source_bytes"
    " FROM pgs.relation r LEFT JOIN (SELECT nspname, relname, sum(tuples_processed)"
    "   FROM pg_stat_progress_copy JOIN pg_class c ON c.oid = relid"
    "    JOIN pg_namespace n ON n.oid = relnamespace"
    "   WHERE datname = current_database() AND command = 'COPY FROM' GROUP BY 1, 2)"
    "  AS p (nspname, relname, arriving)"
    "  ON (nspname, relname) = (schema_name, table_name) AND copied_at IS NULL"
    " WHERE job = $1 ORDER BY 2, 3";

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
};

/* Both sides at one moment. */
typedef struct {
    int64_t taken_ms;
    Lsn source_end;
    Slot slot;
    Job job;
    bool running;
    PGresult *tables;
    int64_t copied_rows;
    size_t uncopied;
} Sample;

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

static Conn *reach(ConnKind kind, json_t *status)
{
    Failure why;
    Conn *conn = conn_try_open(kind, &why);

    if (!conn)
        put(status, "problem", output_text(why.message));
    return conn;
}

/* The slot is read first, so that it is never ahead of the job unless there is a gap. */
static Sample take_sample(Conn *source, Conn *target)
{
    Sample sample = {.taken_ms = clock_ms()};

    if (source) {
        sample.slot = slot_read(source, setting_text(SET_JOB));
        sample.source_end = query_lsn(source, "SELECT " SQL_END_OF_LOG, NO_PARAMS);
    }
    if (target)
        sample.job = job_read(target);
    if (!sample.job.exists)
        return sample;

    sample.running = job_is_locked(target) || sample.slot.active_pid != 0;
    sample.tables = query(target, tables_sql, PARAMS(setting_text(SET_JOB)));
    for (int row = 0; row < PQntuples(sample.tables); row++) {
        sample.copied_rows += (int64_t) result_number(sample.tables, row, 4);
        sample.uncopied += strcmp(PQgetvalue(sample.tables, row, 3), "copied") != 0;
    }
    return sample;
}

static void sample_free(Sample *sample)
{
    job_free(&sample->job);
    PQclear(sample->tables);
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

static void put_tables(json_t *status, Conn *source, const PGresult *tables)
{
    json_t *list = json_array();
    OidMap unfinished = {0};
    Buf oids = {0};

    for (int row = 0; row < PQntuples(tables); row++) {
        const bool copied = strcmp(PQgetvalue(tables, row, 3), "copied") == 0;
        json_t *table = json_pack(
            "{so so ss sI sI so}", "schema", output_text(PQgetvalue(tables, row, 1)), "table",
            output_text(PQgetvalue(tables, row, 2)), "state", PQgetvalue(tables, row, 3),
            "copied_rows", (json_int_t) result_number(tables, row, 4), "source_bytes",
            (json_int_t) result_number(tables, row, 5), "percent",
            copied ? json_integer(100) : json_null());

        json_array_append_new(list, table);
        if (!copied) {
            oidmap_put(&unfinished, result_oid(tables, row, 0), table);
            sql_list_oid(&oids, result_oid(tables, row, 0));
        }
    }

    PGresult *rows = source ? query(source, estimates_sql, PARAMS(buf_str(&oids))) : NULL;
    for (int row = 0; row < PQntuples(rows); row++) {
        json_t *table = oidmap_get(&unfinished, result_oid(rows, row, 0));
        const json_int_t done = json_integer_value(json_object_get(table, "copied_rows"));
        const json_int_t expected = (json_int_t) result_number(rows, row, 1);

        put(table, "percent", json_integer(MIN(done * 100 / MAX(expected, 1), 99)));
    }
    put(status, "tables", list);
    PQclear(rows);
    oidmap_clear(&unfinished, NULL);
    buf_free(&oids);
}

/* Returns the exit code of the failure that ended the last run, if nothing has happened since. */
static ExitCode put_job(json_t *status, Conn *target)
{
    PGresult *result = query(target, job_sql, PARAMS(setting_text(SET_JOB)));
    ExitCode failure = PGS_EXIT_OK;

    if (PQntuples(result) > 0) {
        json_t *text = output_text(PQgetvalue(result, 0, 0));

        json_object_update_new(status, json_loads(json_string_value(text), 0, NULL));
        failure = (ExitCode) result_number(result, 0, 1);
        json_decref(text);
    }
    PQclear(result);
    return failure;
}

/* NULL if the source still has all that the job needs. */
static const char *find_loss(Conn *source, const Sample *sample)
{
    const Bookmark *bookmark = &sample->job.bookmark;

    if (bookmark->position == LSN_NONE)
        return NULL;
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

static ExitCode conclude(json_t *status, const char *state, ExitCode code, const char *problem)
{
    put(status, "state", json_string(state));
    put(status, "healthy", json_boolean(code == PGS_EXIT_OK));
    if (problem)
        put(status, "problem", json_string(problem));
    return code;
}

static ExitCode judge(json_t *status, Conn *source, const Sample *sample, ExitCode failure)
{
    const double lag_ms = 1000 * json_number_value(json_object_get(status, "lag_seconds"));

    if (!sample->job.exists)
        return conclude(status, "absent", PGS_EXIT_PREREQUISITE, "the target has no such job");
    if (sample->job.cut_over)
        return conclude(status, "cut_over", PGS_EXIT_OK, NULL);

    const char *loss = find_loss(source, sample);
    if (loss)
        return conclude(status, "lost", PGS_EXIT_CONTINUITY, loss);
    if (!sample->running && failure != PGS_EXIT_OK)
        return conclude(status, "failed", failure, "the job has stopped on an error");
    if (!sample->running)
        return conclude(status, "stopped", PGS_EXIT_FAILURE, "the job is not running");
    if (sample->uncopied > 0 || sample->job.bookmark.position == LSN_NONE)
        return conclude(status, "copying", PGS_EXIT_OK, NULL);
    if (json_integer_value(json_object_get(status, "steps_left")) > 0)
        return conclude(status, "indexing", PGS_EXIT_OK, NULL);
    if (setting_given(SET_MAX_LAG) && lag_ms > (double) setting_number(SET_MAX_LAG))
        return conclude(status, "streaming", PGS_EXIT_FAILURE, "the lag is over --max-lag");
    return conclude(status, "streaming", PGS_EXIT_OK, NULL);
}

static void put_positions(json_t *status, Conn *source, const Sample *sample)
{
    put(status, "source_lsn", output_lsn(sample->source_end));
    put(status, "applied_lsn", output_lsn(sample->job.bookmark.position));
    put(status, "confirmed_lsn", output_lsn(sample->slot.confirmed));
    put(status, "lag_bytes", distance(sample->job.bookmark.position, sample->source_end));
    put(status, "retained_bytes", distance(sample->slot.restart, sample->source_end));

    char *room = source ? query_text(source,
                                     "SELECT greatest(safe_wal_size, 0) FROM pg_replication_slots"
                                     " WHERE slot_name = $1 AND safe_wal_size IS NOT NULL",
                                     PARAMS(setting_text(SET_JOB)))
                        : NULL;
    if (room)
        put(status, "room_bytes", json_integer(strtoll(room, NULL, 10)));
    free(room);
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

    conclude(status, "unknown", PGS_EXIT_FAILURE, NULL);
    put(status, "problem", output_text(problem));
    return status;
}

json_t *status_gather(ExitCode *code)
{
    json_t *status = blank_status();

    put(status, "job", json_string(setting_text(SET_JOB)));

    Conn *source = reach(CONN_SOURCE, status);
    Conn *target = reach(CONN_TARGET, status);
    Sample sample = take_sample(source, target);
    ExitCode failure = PGS_EXIT_OK;

    if (source && sample.running) {
        Sample first = sample;

        /* Unprompted, a job is slow to store positions that hold no change, and would seem late. */
        if (first.job.bookmark.position < first.source_end)
            source_mark_now(source);
        clock_sleep_ms(SAMPLE_MS);
        sample = take_sample(source, target);
        put_rates(status, &first, &sample);
        sample_free(&first);
    }

    put_positions(status, source, &sample);
    if (sample.job.exists) {
        failure = put_job(status, target);
        put(status, "running", json_boolean(sample.running));
        put_tables(status, source, sample.tables);
        if (source && sample.job.bookmark.position >= sample.source_end)
            put(status, "lag_seconds", json_real(0));
    }
    *code = source && target ? judge(status, source, &sample, failure)
                             : conclude(status, "unreachable", PGS_EXIT_FAILURE, NULL);
    sample_free(&sample);
    conn_close(source);
    conn_close(target);
    return status;
}
