/*
 * The backend of a job whose sink records nothing. Its position is its slot's. Its reading and its
 * record are the second and third lines of the comment on its own publication; a job that reads
 * another publication makes an empty one for this.
 *
 * A role that cannot, and any on a standby, keeps them only while it runs. It still has to mark the
 * slot as its own, and does so with a physical slot that is never used, and so retains nothing.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "schema/description.h"
#include "source/publication.h"
#include "source/source.h"
#include "store/record.h"

#define CLAIM_LOCK "hashtext('pgs json'), hashtext($1)"
#define EDIT_LOCK "hashtext('pgs record'), hashtext($1)"
#define MARK_SLOT "('pgs_exec_' || $1)::name"
#define CHANNEL "pgs_feed"

enum {
    READING_LINE = 2,
    RECORD_LINE = 3,
    POLL_MS = 20,
};

bool source_backend_lasts(Store *store)
{
    return store->sink == SINK_COMMAND && publication_made_for_job(store->conn) &&
           query_is_true(store->conn,
                         "SELECT pg_has_role(pubowner, 'USAGE') AND NOT pg_is_in_recovery()"
                         " FROM pg_publication WHERE pubname = $1",
                         PARAMS(conn_job(store->conn)));
}

static bool claim(Store *store, int64_t wait_ms)
{
    const int64_t deadline = clock_ms() + wait_ms;

    while (!query_is_true(store->conn, "SELECT pg_try_advisory_lock(" CLAIM_LOCK ")",
                          PARAMS(conn_job(store->conn)))) {
        if (clock_ms() >= deadline)
            return false;
        clock_sleep_ms(POLL_MS);
    }
    if (!query_is_true(store->conn, "SELECT pg_is_in_recovery()", NO_PARAMS))
        query_run(store->conn, "LISTEN " CHANNEL, NO_PARAMS);
    return true;
}

static bool is_claimed(Store *store)
{
    return !query_is_true(store->conn, "SELECT pg_try_advisory_xact_lock_shared(" CLAIM_LOCK ")",
                          PARAMS(conn_job(store->conn)));
}

/* The role may not be allowed to, and the claim then stays. */
void source_backend_interrupt(Store *store)
{
    PQclear(query_try(store->conn,
                      "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"
                      " AND (classid::int4, objid::int4, objsubid) = (" CLAIM_LOCK ", 2)"
                      " AND mode = 'ExclusiveLock' AND pid <> pg_backend_pid() AND database ="
                      "  (SELECT oid FROM pg_database WHERE datname = current_database())",
                      PARAMS(conn_job(store->conn))));
}

static json_t *read_line(Store *store, uint64_t line, const json_t *unkept)
{
    if (unkept || store->sink == SINK_STDOUT)
        return json_deep_copy(unkept);

    char *text = query_text(
        store->conn,
        "SELECT split_part(comment, E'\\n', $2) FROM pg_publication,"
        "  obj_description(oid, 'pg_publication') comment"
        " WHERE pubname = $1 AND comment ^@ $3",
        PARAMS(setting_text(store->settings, SET_JOB), number_text(line).text, OWNER_COMMENT));
    json_t *value = text && *text ? description_from_text(text) : NULL;

    free(text);
    return value;
}

static void lock(Store *store)
{
    query_run(store->conn, "BEGIN", NO_PARAMS);
    query_run(store->conn, "SELECT pg_advisory_xact_lock(" EDIT_LOCK ")",
              PARAMS(conn_job(store->conn)));
}

/* Ends what lock() has begun. */
static void write_line(Store *store, uint64_t line, const json_t *value, json_t **unkept)
{
    if (source_backend_lasts(store)) {
        char *text = description_text(value);
        char *sql = query_text(
            store->conn,
            "SELECT format('COMMENT ON PUBLICATION %I IS %L; NOTIFY " CHANNEL ", %1$L', pubname,"
            "  (SELECT rtrim(string_agg(CASE n WHEN $2 THEN $3 ELSE split_part("
            "   obj_description(p.oid, 'pg_publication'), E'\\n', n) END, E'\\n' ORDER BY n),"
            "   E'\\n') FROM generate_series(1, 4) n))"
            " FROM pg_publication p WHERE pubname = $1",
            PARAMS(setting_text(store->settings, SET_JOB), number_text(line).text, text));

        query_run(store->conn, sql, NO_PARAMS);
        free(sql);
        free(text);
    } else {
        json_decref(*unkept);
        *unkept = json_deep_copy(value);
    }
    query_run(store->conn, "COMMIT", NO_PARAMS);
}

static json_t *load(Store *store, bool locking)
{
    if (locking)
        lock(store);
    return read_line(store, RECORD_LINE, store->unkept_record);
}

static void save(Store *store, const json_t *record)
{
    write_line(store, RECORD_LINE, record, &store->unkept_record);
}

static json_t *load_reading(Store *store)
{
    return read_line(store, READING_LINE, store->unkept_reading);
}

static void keep_reading(Store *store, const json_t *reading)
{
    json_t *marked = json_deep_copy(reading);

    field_set(marked, "filter", number_text(keyed_filter_mark(rules_of(store->settings))).text);
    lock(store);
    write_line(store, READING_LINE, marked, &store->unkept_reading);
    json_decref(marked);
}

static bool is_marked(Store *store)
{
    return query_run(store->conn,
                     "SELECT FROM pg_replication_slots WHERE slot_name = " MARK_SLOT
                     " AND slot_type = 'physical' AND restart_lsn IS NULL",
                     PARAMS(conn_job(store->conn))) > 0;
}

char *source_backend_marker(Store *store)
{
    return is_marked(store)
               ? query_text(store->conn, "SELECT " MARK_SLOT, PARAMS(conn_job(store->conn)))
               : NULL;
}

/* A job of the first version has a reading and no record. */
static Job read_job(Store *store)
{
    json_t *record = record_read(store);
    json_t *reading = load_reading(store);
    const Slot slot = slot_read(store->conn, setting_text(store->settings, SET_JOB));
    Job job = {.exists = record || reading ||
                         (store->sink == SINK_STDOUT ? slot.exists : is_marked(store)),
               .hold = LSN_NEVER};

    record_describe(record, &job);
    if (record || reading)
        job.recipient = record_recipient(record);
    job.filter = reading ? strtoull(field_text(reading, "filter"), NULL, 10)
                         : keyed_filter_mark(rules_of(store->settings));
    job.bookmark.position = MAX(slot.confirmed, field_lsn(record, "start"));
    if (job.exists && (slot.exists || job.bookmark.position != LSN_NONE))
        job.state = JOB_STREAMING;
    json_decref(reading);
    json_decref(record);
    return job;
}

static void make_room(Store *store)
{
    char *sql = query_text(store->conn,
                           "SELECT format('CREATE PUBLICATION %1$I;"
                           " COMMENT ON PUBLICATION %1$I IS %2$L', $1::text, $2::text)",
                           PARAMS(setting_text(store->settings, SET_JOB), OWNER_COMMENT));

    PQclear(query_try(store->conn, sql, NO_PARAMS));
    free(sql);
    if (!source_backend_lasts(store) && !is_marked(store))
        query_run(store->conn, "SELECT pg_create_physical_replication_slot(" MARK_SLOT ")",
                  PARAMS(conn_job(store->conn)));
}

static void begin(Store *store, const Header *header)
{
    if (store->sink == SINK_COMMAND && !source_backend_lasts(store))
        make_room(store);
    record_begin(store, header);
}

/* The comment goes with the publication. */
static void forget(Store *store)
{
    if (is_marked(store))
        query_run(store->conn, "SELECT pg_drop_replication_slot(" MARK_SLOT ")",
                  PARAMS(conn_job(store->conn)));
}

const Backend source_backend = {
    .claim = claim,
    .is_claimed = is_claimed,
    .poll = backend_poll_session,
    .read = read_job,
    .begin = begin,
    .forget = forget,
    .load_reading = load_reading,
    .keep_reading = keep_reading,
    RECORD_MEMBERS,
    .load = load,
    .save = save,
};
