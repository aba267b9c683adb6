#include "scout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "core/apply/rows/arrays.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "probe.h"

enum {
    PROBES_KEPT_MS = 30000, /* and then made anew, for the indexes and partitions of that time */
    MOST_FAILURES = 2,      /* of one probe until then, since each is a line in the server's log */
};

static const char session_settings[] =
    "SET default_transaction_read_only = on; SET statement_timeout = '1s';"
    "SET lock_timeout = '1ms'; SET idle_in_transaction_session_timeout = '1s';"
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;"
    "SET enable_bitmapscan = off; SET max_parallel_workers_per_gather = 0;"
    "SET client_min_messages = error";

typedef struct {
    Buf outline;
    FrameKind kind;
    uint32_t partition; /* 0 for the table itself */
    Form form;
    uint32_t failures;
} Probe;

struct Scout {
    Conn *conn;
    char *path;
    Probe *probes;
    size_t probe_count;
    int64_t forget_at_ms;
};

/* A lookup's rows, taken apart. */
typedef struct {
    const Lookup *lookup;
    Outline table;
    Value *values; /* for each row, its key and then its values */
    size_t count;
    uint32_t partitions[LOOKUP_ROWS];
} Rows;

Scout *scout_open(const Conn *writer)
{
    Scout *scout = xcalloc(1, sizeof *scout);
    Conn *conn = scout->conn = conn_open(writer->settings, CONN_TARGET);

    conn_set_encoding(conn, PQparameterStatus(writer->pg, "client_encoding"));

    /* The writer has asked for the path if the database has any function that could need it. */
    char *sql = xsprintf("%s; %s; SHOW search_path", session_settings,
                         writer->enter_sql ? writer->enter_sql : USERCODE_LEAVE);

    scout->path = query_text(conn, sql, NO_PARAMS);
    free(sql);
    return scout;
}

static void forget_probes(Scout *scout)
{
    for (size_t i = 0; i < scout->probe_count; i++) {
        buf_free(&scout->probes[i].outline);
        free(scout->probes[i].form.sql);
        free(scout->probes[i].form.arguments);
    }
    if (scout->probe_count > 0)
        query_deallocate(scout->conn);
    scout->probe_count = 0;
    scout->forget_at_ms = clock_ms() + PROBES_KEPT_MS;
}

void scout_close(Scout *scout)
{
    forget_probes(scout);
    conn_close(scout->conn);
    free(scout->probes);
    free(scout->path);
    free(scout);
}

/* For a partitioned table itself, the probe is the one that finds partitions. */
static Probe *probe_for(Scout *scout, const Rows *rows, uint32_t partition)
{
    const Bytes outline = rows->lookup->outline;
    const bool routes = rows->table.partitioned && partition == 0;
    const FrameKind kind = routes ? FRAME_INSERT : rows->lookup->kind;

    if (scout->probe_count >= MOST_PROBES || clock_ms() >= scout->forget_at_ms)
        forget_probes(scout);
    for (size_t i = 0; i < scout->probe_count; i++) {
        Probe *known = &scout->probes[i];

        if (known->kind == kind && known->partition == partition &&
            known->outline.len == outline.len &&
            memcmp(known->outline.data, outline.data, outline.len) == 0)
            return known;
    }

    Probe *probe = APPEND(scout->probes, scout->probe_count);
    *probe = (Probe){.kind = kind, .partition = partition};
    buf_put(&probe->outline, outline.data, outline.len);
    probe->form =
        routes ? probe_partitions(scout->conn, scout->path, &rows->table)
               : probe_pages(scout->conn, scout->path, &rows->table,
                             partition ? number_text(partition).text : rows->table.name, kind);
    return probe;
}

static bool send_command(PGconn *pg, const char *sql, Params params)
{
    return PQsendQueryParams(pg, sql, params.count, NULL, params.values, NULL, NULL, 0);
}

static bool send_probe(PGconn *pg, Form *form, const Rows *rows, uint32_t partition)
{
    static uint64_t serial;
    const size_t width = rows->table.column_count;
    Arrays arrays = arrays_new(form->argument_count);
    bool sent = true;

    for (size_t i = 0; i < rows->count; i++) {
        const Value *key = &rows->values[2 * width * i];

        if (rows->partitions[i] == partition)
            arrays_add(&arrays, form, &(Row){.old_row = key, .new_row = key + width});
    }
    arrays_finish(&arrays);

    if (!form->name[0]) {
        (void) snprintf(form->name, sizeof form->name, "p%" PRIu64, ++serial);
        sent = PQsendPrepare(pg, form->name, form->sql, 0, NULL);
    }
    sent = sent && PQsendQueryPrepared(pg, form->name, (int) arrays.width, arrays.values,
                                       arrays.lengths, arrays.formats, 0);
    arrays_free(&arrays);
    return sent;
}

/* Reads up to a sync. Returns the first error or else the last result, if there is one. */
static PGresult *read_results(Conn *conn)
{
    PGresult *kept = NULL;
    PGresult *result = NULL;

    while (PQresultStatus(result = PQgetResult(conn->pg)) != PGRES_PIPELINE_SYNC) {
        if (PQstatus(conn->pg) != CONNECTION_OK)
            error_die(conn, result, "read ahead");
        if (result && (!kept || result_is_ok(kept))) {
            PQclear(kept);
            kept = result;
        } else {
            PQclear(result);
        }
    }
    PQclear(result);
    return kept;
}

/* Runs it for the rows of this partition. Returns its result, or NULL. */
static PGresult *run_probe(Scout *scout, const Rows *rows, uint32_t partition)
{
    Probe *probe = probe_for(scout, rows, partition);
    PGconn *pg = scout->conn->pg;

    if (!probe->form.sql || probe->failures >= MOST_FAILURES)
        return NULL;
    if (!PQenterPipelineMode(pg) || !send_command(pg, "BEGIN READ ONLY", NO_PARAMS) ||
        !send_command(pg, "SELECT set_config('search_path', $1, true)", PARAMS(scout->path)) ||
        !send_probe(pg, &probe->form, rows, partition) || !PQpipelineSync(pg) ||
        !send_command(pg, "ROLLBACK", NO_PARAMS) || !PQpipelineSync(pg))
        error_die(scout->conn, NULL, "read ahead");

    PGresult *result = read_results(scout->conn);
    PQclear(read_results(scout->conn));
    if (!PQexitPipelineMode(pg))
        error_die(scout->conn, NULL, "read ahead");
    if (result_is_ok(result))
        return result;

    log_debug("could not read ahead in table %s: %s", rows->table.name, error_text_of_rows(result));
    probe->failures++;
    probe->form.name[0] = '\0'; /* it may not have been prepared */
    PQclear(result);
    return NULL;
}

static bool is_first_of_its_partition(const Rows *rows, size_t row)
{
    size_t first = 0;

    while (rows->partitions[first] != rows->partitions[row])
        first++;
    return first == row;
}

void scout_run(Scout *scout, const Lookup *lookup)
{
    Rows rows = {.lookup = lookup, .table = outline_parse(lookup->outline)};
    const size_t width = rows.table.column_count;

    rows.values = xcalloc(2 * width * LOOKUP_ROWS, sizeof *rows.values);
    for (Cursor c = cursor_over(lookup->rows); c.left > 0 && rows.count < LOOKUP_ROWS;
         rows.count++) {
        tuple_read(&c, &rows.values[2 * width * rows.count], width);
        tuple_read(&c, &rows.values[2 * width * rows.count + width], width);
    }

    PGresult *result = run_probe(scout, &rows, 0);
    if (result && rows.table.partitioned && (size_t) PQntuples(result) == rows.count) {
        for (size_t i = 0; i < rows.count; i++)
            rows.partitions[i] = result_oid(result, (int) i, 1);
        for (size_t i = 0; i < rows.count; i++) {
            if (rows.partitions[i] != 0 && is_first_of_its_partition(&rows, i))
                PQclear(run_probe(scout, &rows, rows.partitions[i]));
        }
    }
    if (PQstatus(scout->conn->pg) != CONNECTION_OK)
        error_die(scout->conn, NULL, "read ahead");

    PQclear(result);
    free(rows.values);
    free(rows.table.columns);
}
