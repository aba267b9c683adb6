/* Fills in a job's status from two samples and its row in pgs.job. */
#include "status.h"

#include <stdlib.h>

#include "base/clock.h"
#include "judge.h"
#include "pg/connect.h"
#include "pg/query.h"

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

static Conn *reach(const Settings *settings, ConnKind kind, json_t *status)
{
    Failure why;
    Conn *conn = conn_try_open(settings, kind, &why);

    if (!conn)
        put(status, "problem", output_text(why.message));
    return conn;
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

static void put_tables(json_t *status, Conn *source, const Sample *sample)
{
    const PGresult *tables = sample->tables;
    json_t *list = json_array();
    OidMap unfinished = {0};
    Buf oids = {0};

    for (int row = 0; row < PQntuples(tables); row++) {
        const bool copied = sample_is_copied(sample, row);
        json_t *table = json_pack(
            "{so so ss sI sI so}", "schema", output_text(PQgetvalue(tables, row, TABLE_SCHEMA)),
            "table", output_text(PQgetvalue(tables, row, TABLE_NAME)), "state",
            PQgetvalue(tables, row, TABLE_PROGRESS), "copied_rows",
            (json_int_t) result_number(tables, row, TABLE_ROWS), "source_bytes",
            (json_int_t) result_number(tables, row, TABLE_BYTES), "percent",
            copied ? json_integer(100) : json_null());

        json_array_append_new(list, table);
        if (!copied) {
            oidmap_put(&unfinished, result_oid(tables, row, TABLE_OID), table);
            sql_list_oid(&oids, result_oid(tables, row, TABLE_OID));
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
    PGresult *result = query(target, job_sql, PARAMS(conn_job(target)));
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

json_t *status_gather(const Settings *settings, ExitCode *code)
{
    json_t *status = blank_status();

    put(status, "job", json_string(setting_text(settings, SET_JOB)));

    Conn *source = reach(settings, CONN_SOURCE, status);
    Conn *target = reach(settings, CONN_TARGET, status);
    Sample sample = sample_take(settings, source, target);
    ExitCode failure = PGS_EXIT_OK;

    if (source && sample.running) {
        Sample first = sample;

        /* Unprompted, a job is slow to store positions that hold no change, and would seem late. */
        if (first.job.bookmark.position < first.source_end)
            source_mark_now(source);
        clock_sleep_ms(SAMPLE_MS);
        sample = sample_take(settings, source, target);
        put_rates(status, &first, &sample);
        sample_free(&first);
    }

    put_positions(settings, status, source, &sample);
    if (sample.job.exists) {
        failure = put_job(status, target);
        put(status, "running", json_boolean(sample.running));
        put_tables(status, source, &sample);
        if (source && sample.job.bookmark.position >= sample.source_end)
            put(status, "lag_seconds", json_real(0));
    }

    const Judgement judgement = source && target
                                    ? judge(status, source, &sample, failure)
                                    : (Judgement){STATE_UNREACHABLE, PGS_EXIT_FAILURE, NULL};
    put_judgement(status, judgement);
    *code = judgement.code;
    sample_free(&sample);
    conn_close(source);
    conn_close(target);
    return status;
}
