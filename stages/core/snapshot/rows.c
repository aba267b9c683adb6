#include "rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "format/snapshot.h"
#include "format/tuple.h"
#include "parts.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "source/subset.h"

enum {
    ROWS_FRAME_SIZE = 60 * 1024,
    PLACES_A_COMMAND = 20000,
    PROGRESS_STEP = 1 << 20,
};

/* pg_class shows the table as the snapshot saw it, and the functions show it as it is now. */
#define HAS_SAME_FILE "relfilenode = coalesce(pg_relation_filenode(oid), 0)"

static const char unchanged_sql[] =
    "SELECT to_regclass($2) = oid AND " HAS_SAME_FILE " AND NOT EXISTS (SELECT FROM pg_attribute"
    "  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attname::text IS DISTINCT FROM"
    "   (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3])"
    " FROM pg_class WHERE oid = $1";

static const char same_partitions_sql[] =
    "WITH RECURSIVE tree (oid) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits"
    "  JOIN tree ON inhparent = tree.oid)"
    "SELECT bool_and(" HAS_SAME_FILE ")"
    "  AND count(*) = (SELECT count(*) FROM pg_partition_tree($1::oid) WHERE relid IN (TABLE tree))"
    "  AND count(*) = (SELECT count(*) FROM pg_partition_tree($1::oid))"
    " FROM tree JOIN pg_class USING (oid)";

static bool is_missing(const PGresult *result)
{
    return error_is(result, "42P01") || error_is(result, "3F000") || error_is(result, "42703");
}

static bool lock_unchanged(Conn *source, const PublishedTable *table, const char *name)
{
    char *sql = xsprintf("LOCK %s%s IN ACCESS SHARE MODE", table->partitioned ? "" : "ONLY ", name);
    PGresult *result = query_try(source, sql, NO_PARAMS);
    const bool locked = result_is_ok(result);

    if (!locked && !is_missing(result))
        error_die(source, result, "lock table %s", name);
    PQclear(result);
    free(sql);
    if (!locked)
        return false;

    const NumberText oid = number_text(table->relation->oid);
    result = query_often(source, unchanged_sql, PARAMS(oid.text, name));

    const bool unchanged = PQntuples(result) > 0 && result_bool(result, 0, 0);
    PQclear(result);
    return unchanged &&
           (!table->partitioned || query_is_true(source, same_partitions_sql, PARAMS(oid.text)));
}

/* The next of a subset's places, as a condition. */
static void put_places(Buf *sql, FILE *places)
{
    char line[32];

    buf_puts(sql, " AND ctid = ANY ('{");
    for (int count = 0; count < PLACES_A_COMMAND && fgets(line, sizeof line, places); count++)
        buf_printf(sql, "%s\"%.*s\"", count > 0 ? "," : "", (int) strcspn(line, "\n"), line);
    buf_puts(sql, "}')");
    if (ferror(places))
        die_errno("could not read the list of a subset's rows");
}

static char *copy_command(const Settings *settings, const PublishedTable *table, const char *name,
                          const Work *work, uint32_t piece, FILE *places)
{
    const Relation *relation = table->relation;
    const uint32_t pieces = work_pieces(settings, work);
    Buf columns = {0};
    Buf sql = {0};

    for (size_t i = 0; i < relation->column_count; i++) {
        buf_puts(&columns, i > 0 ? ", " : "");
        sql_put_name(&columns, relation->columns[i].name);
    }

    if (pieces == 1 && columns.len > 0 && !table->partitioned && !table->row_filter &&
        !table->has_generated && !places) {
        buf_printf(&sql, "COPY %s (%s)", name, buf_str(&columns));
    } else {
        buf_printf(&sql, "COPY (SELECT %s FROM %s%s WHERE (%s)", buf_str(&columns),
                   table->partitioned ? "" : "ONLY ", name,
                   table->row_filter ? table->row_filter : "true");
        if (places)
            put_places(&sql, places);
        if (piece > 0)
            buf_printf(&sql, " AND ctid >= '(%" PRIu64 ",0)'", work->pages * piece / pieces);
        if (piece + 1 < pieces)
            buf_printf(&sql, " AND ctid < '(%" PRIu64 ",0)'", work->pages * (piece + 1) / pieces);
        buf_puts(&sql, ")");
    }
    buf_printf(&sql, " TO STDOUT (FORMAT %s)", relation->binary ? "binary" : "text");
    buf_free(&columns);
    return buf_str(&sql);
}

/* Appends one value of a line of COPY's text, and returns where the next starts. */
static const uint8_t *put_text_value(Buf *out, const uint8_t *in, const uint8_t *line_end)
{
    static const uint8_t unescaped[UINT8_MAX + 1] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    const uint8_t *tab = memchr(in, '\t', (size_t) (line_end - in));
    const uint8_t *end = tab ? tab : line_end;

    if (end - in == 2 && in[0] == '\\' && in[1] == 'N') {
        value_put(out, (Value){.len = VALUE_NULL});
        return end + 1;
    }

    const size_t length_at = out->len;
    buf_put_u32(out, 0);
    for (const uint8_t *slash = NULL; (slash = memchr(in, '\\', (size_t) (end - in)));
         in = slash + 2) {
        buf_put(out, in, (size_t) (slash - in));
        buf_put_u8(out, unescaped[slash[1]] ? unescaped[slash[1]] : slash[1]);
    }
    buf_put(out, in, (size_t) (end - in));
    store_u32(out->data + length_at, (uint32_t) (out->len - length_at - 4));
    return end + 1;
}

/* The server sends a message for each row. Returns false for binary COPY's trailer. */
static bool put_row(Buf *out, const Relation *relation, Bytes message, bool first)
{
    if (relation->binary) {
        const size_t skip = first ? COPY_BINARY_HEADER_SIZE : 0;

        if (message.len < skip + 2 || load_u16(message.data + skip) == COPY_BINARY_TRAILER)
            return false;
        buf_put(out, message.data + skip, message.len - skip);
        return true;
    }

    const uint8_t *at = message.data;
    buf_put_u16(out, (uint16_t) relation->column_count);
    for (size_t i = 0; i < relation->column_count; i++)
        at = put_text_value(out, at, message.data + message.len - 1);
    return true;
}

typedef struct {
    uint64_t expected; /* bytes on the source's disk */
    uint64_t read;
    uint64_t reported;
} Progress;

static void report(Progress *progress, bool finished)
{
    const uint64_t done = finished ? progress->expected : MIN(progress->read, progress->expected);

    if (finished || done >= progress->reported + PROGRESS_STEP) {
        supervision_report(REPORT_COPY_DONE, 0, (int64_t) (done - progress->reported), NULL);
        progress->reported = done;
    }
}

/* Returns the number of rows. */
static uint64_t relay_rows(Writer *out, Conn *source, const Relation *relation, Progress *progress)
{
    const uint64_t read_before = progress->read;
    uint64_t rows = 0;

    for (int len = 0; len >= 0 && !stop_is_requested();) {
        Buf *frames = writer_buf(out);
        const size_t start = frame_start(frames, FRAME_ROWS);
        char *data = NULL;

        while (frames->len - start < ROWS_FRAME_SIZE &&
               (len = PQgetCopyData(source->pg, &data, false)) > 0) {
            rows += put_row(frames, relation, (Bytes){(const uint8_t *) data, (size_t) len},
                            progress->read == read_before);
            progress->read += (uint64_t) len;
            PQfreemem(data);
        }
        frame_finish(frames, start);
        report(progress, false);
    }
    return rows;
}

/* False if the table or a column has gone. */
static bool start_copy(Conn *source, char *command, const char *name)
{
    PGresult *result = query_try(source, command, NO_PARAMS);
    const bool started = PQresultStatus(result) == PGRES_COPY_OUT;

    if (!started && !is_missing(result))
        error_die(source, result, "read table %s", name);
    PQclear(result);
    free(command);
    return started;
}

static void finish_copy(Conn *source, const Relation *relation)
{
    PGresult *result = PQgetResult(source->pg);

    if (!result_is_ok(result))
        error_die(source, result, "read table \"%s.%s\"", relation->schema, relation->name);
    PQclear(result);
}

static void begin_unit(Writer *out, const Relation *relation, const CopyBegin *begin)
{
    relation_put(writer_buf(out), relation);
    copy_begin_put(writer_buf(out), begin);
}

/* A subset takes as many commands as it has runs of places. The lock keeps the table for them all.
 */
static bool write_unit(Writer *out, Conn *source, const PublishedTable *table, const char *name,
                       const Work *work, const CopyBegin *begin)
{
    FILE *places =
        work->flags & WORK_SUBSET ? subset_open(source->settings, work->oid, "re") : NULL;
    Progress progress = {.expected = work->size / work_pieces(source->settings, work)};
    char *command = copy_command(source->settings, table, name, work, begin->piece, places);
    uint64_t rows = 0;

    if (strncmp(command, "COPY (", 6) == 0)
        usercode_prime(source, name);

    const bool readable = start_copy(source, command, name);
    if (readable)
        begin_unit(out, table->relation, begin);
    for (bool more = readable; more;) {
        rows += relay_rows(out, source, table->relation, &progress);
        if (stop_is_requested())
            break;
        finish_copy(source, table->relation);
        more = places && !feof(places);
        if (more &&
            !start_copy(source, copy_command(source->settings, table, name, work, 0, places), name))
            die(PGS_EXIT_TRANSIENT, "table %s has gone while it was being read", name);
    }
    if (places)
        (void) fclose(places);

    if (readable && stop_is_requested()) {
        frame_put_empty(writer_buf(out), FRAME_ABORT);
    } else if (readable) {
        report(&progress, true);
        copy_end_put(writer_buf(out), rows);
        writer_flush(out); /* the next table may have to wait for a lock */
    }
    return readable;
}

bool rows_write(Writer *out, Conn *source, const Export *export, const PublishedTable *table,
                const Work *work, uint32_t piece)
{
    const CopyBegin begin = {work->oid, export->lsn, piece};

    if (work->flags & WORK_NO_ROWS) {
        begin_unit(out, table->relation, &begin);
        copy_end_put(writer_buf(out), 0);
        return true;
    }

    char *name = sql_table_name(table->relation->schema, table->relation->name);

    export_begin(export, source);
    usercode_adopt_path(source, export->header.search_path);
    if (work->flags & WORK_SUBSET) /* a scan would try every place on every row */
        query_run(source, "SET LOCAL enable_seqscan = off", NO_PARAMS);

    const bool readable =
        lock_unchanged(source, table, name) && write_unit(out, source, table, name, work, &begin);
    if (!stop_is_requested())
        query_run(source, "ROLLBACK", NO_PARAMS);
    free(name);
    return readable;
}
