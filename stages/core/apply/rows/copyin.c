#include "copyin.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "sink/target.h"
#include "sqlgen.h"

enum {
    SEND_SIZE = 64 * 1024
};

CopyIn copyin_start(Conn *conn, const Table *table, uint32_t flags)
{
    return copyin_start_into(conn, table, table->target->name, flags);
}

CopyIn copyin_start_into(Conn *conn, const Table *table, const char *into, uint32_t flags)
{
    CopyIn copy = {.conn = conn, .table = table, .binary = flags & COPY_BINARY};
    Buf sql = {0};

    buf_printf(&sql, "COPY %s (", into);
    copy.column_count = sqlgen_insert_columns(&sql, table);
    buf_printf(&sql, ") FROM STDIN (FORMAT %s, FREEZE %s)", copy.binary ? "binary" : "text",
               flags & COPY_FREEZE ? "on" : "off");

    if (copy.column_count > 0) {
        PGresult *result = query_try(conn, buf_str(&sql), NO_PARAMS);
        if (PQresultStatus(result) == PGRES_COPY_IN)
            PQclear(result);
        else if (error_is_transient(conn, result) && !error_is(result, OUT_OF_MEMORY))
            error_die(conn, result, "copy into table \"%s\"", table->label);
        else
            copy.refusal = result;
    }
    if (copy.binary)
        buf_put(&copy.data, COPY_BINARY_HEADER, COPY_BINARY_HEADER_SIZE);
    buf_free(&sql);
    return copy;
}

/* In slices, since libpq would make room for all of a large value at once. */
static void send_bytes(const CopyIn *copy, Bytes bytes)
{
    for (size_t at = 0; at < bytes.len && !copy->refusal; at += SEND_SIZE) {
        if (PQputCopyData(copy->conn->pg, (const char *) bytes.data + at,
                          (int) MIN(bytes.len - at, SEND_SIZE)) != 1)
            error_die(copy->conn, NULL, "copy into table \"%s\"", copy->table->label);
    }
}

static void flush(CopyIn *copy)
{
    send_bytes(copy, buf_bytes(&copy->data));
    copy->data.len = 0;
}

static void put_text(CopyIn *copy, Value value)
{
    static const uint8_t escapes[UINT8_MAX + 1] = {
        ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};

    if (value.len < 0) {
        buf_puts(&copy->data, "\\N");
        return;
    }
    for (const uint8_t *in = value.data, *end = in + value.len; in < end;) {
        const uint8_t *stop = in + MIN(end - in, SEND_SIZE);
        uint8_t *out = buf_reserve(&copy->data, 2 * (size_t) (stop - in));

        for (; in < stop; in++) {
            if (escapes[*in]) {
                *out++ = '\\';
                *out++ = escapes[*in];
            } else {
                *out++ = *in;
            }
        }
        copy->data.len = (size_t) (out - copy->data.data);
        if (in < end)
            flush(copy);
    }
}

void copyin_row(CopyIn *copy, const Value *values)
{
    if (copy->column_count == 0) {
        copy->rows++;
        return;
    }

    if (copy->binary)
        buf_put_u16(&copy->data, (uint16_t) copy->column_count);
    for (size_t i = 0, left = copy->column_count; left > 0; i++) {
        if (copy->table->target->columns[i].generated)
            continue;
        left--;
        if (copy->binary) {
            value_put(&copy->data, values[i]);
        } else {
            put_text(copy, values[i]);
            buf_put_u8(&copy->data, left > 0 ? '\t' : '\n');
        }
    }
    if (copy->data.len >= SEND_SIZE)
        flush(copy);
}

void copyin_tuples(CopyIn *copy, Bytes tuples)
{
    static Value values[MAX_COLUMNS];
    const Relation *relation = copy->table->relation;

    if (copy->binary && !copy->table->shard && copy->column_count == relation->column_count &&
        copy->column_count > 0) {
        flush(copy);
        send_bytes(copy, tuples);
        return;
    }
    for (Cursor c = cursor_over(tuples); c.left > 0;) {
        table_read_row(copy->table, &c, values);
        copyin_row(copy, values);
    }
}

static PGresult *insert_defaults(const CopyIn *copy)
{
    char *sql = xsprintf("INSERT INTO %s SELECT FROM generate_series(1, $1::int8)",
                         copy->table->target->name);
    PGresult *result = query_try(copy->conn, sql, PARAMS(number_text(copy->rows).text));

    free(sql);
    return result;
}

PGresult *copyin_end(CopyIn *copy)
{
    PGresult *result = copy->column_count == 0 ? insert_defaults(copy) : copy->refusal;

    if (copy->column_count > 0 && !copy->refusal) {
        if (copy->binary)
            buf_put_u16(&copy->data, COPY_BINARY_TRAILER);
        flush(copy);
        PQputCopyEnd(copy->conn->pg, NULL);
    }
    buf_free(&copy->data);
    return result;
}

PGresult *copyin_finish(CopyIn *copy)
{
    PGresult *result = copyin_end(copy);

    if (!result) {
        result = PQgetResult(copy->conn->pg);
        PQclear(PQgetResult(copy->conn->pg));
    }
    return result;
}

PGresult *delete_rows(Conn *conn, const Table *table)
{
    char *sql = xsprintf("DELETE FROM %s", table->target->rows);
    PGresult *result = query_try(conn, sql, NO_PARAMS);

    if (result_is_ok(result) && table->target->has_triggers &&
        target_has_rows(conn, table->target->rows))
        die_hint(PGS_EXIT_CONFLICT, "Disable it on the target, then run again.",
                 "could not empty table \"%s\": a trigger or a rule has kept old rows",
                 table->label);
    free(sql);
    return result;
}

PGresult *empty_tables(Conn *conn, Table *const *tables, size_t count)
{
    Buf sql = {0};

    buf_puts(&sql, "TRUNCATE ");
    for (size_t i = 0; i < count; i++)
        buf_printf(&sql, "%s%s", i > 0 ? ", " : "", tables[i]->target->scan);

    PGresult *result = tables[0]->shard ? NULL : usercode_try(conn, buf_str(&sql));
    if (tables[0]->shard || error_is(result, "0A000") || error_is(result, "42501")) {
        for (size_t i = 0; i < count && (i == 0 || result_is_ok(result)); i++) {
            PQclear(result);
            usercode_prime(conn, tables[i]->target->scan);
            result = delete_rows(conn, tables[i]);
        }
    }
    buf_free(&sql);
    return result;
}
