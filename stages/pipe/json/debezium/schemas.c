#include "schemas.h"

#include <stdlib.h>

#include "converters.h"
#include "pipe/json/value.h"

#define PREFIX "io.debezium.connector.postgresql."
#define OPEN_STRUCT "{" TYPE("struct") ",\"fields\":["

/* "TYPE NAME", with a question mark after the type of one that is optional. */
static void put_fields(Buf *out, const char *const *fields)
{
    for (; *fields; fields++) {
        const size_t type_len = strcspn(*fields, "? ");

        buf_printf(out, "{\"type\":\"%.*s\",\"optional\":%s,\"field\":\"%s\"}%s", (int) type_len,
                   *fields, (*fields)[type_len] == '?' ? "true" : "false", strchr(*fields, ' ') + 1,
                   fields[1] ? "," : "");
    }
}

#define PUT_FIELDS(out, ...) put_fields(out, (const char *const[]){__VA_ARGS__, NULL})

/* `field` is NULL for the outermost, which the payload follows. */
static void close_struct(Buf *out, bool optional, const char *name, int version, const char *field)
{
    buf_printf(out, "],\"optional\":%s,\"name\":", optional ? "true" : "false");
    put_quoted(out, name);
    if (version > 0)
        buf_printf(out, ",\"version\":%d", version);
    if (field)
        buf_printf(out, ",\"field\":\"%s\"}", field);
    else
        buf_puts(out, "},\"payload\":");
}

static void put_source_and_transaction(Buf *out)
{
    buf_puts(out, OPEN_STRUCT);
    PUT_FIELDS(out, "string version", "string connector", "string name", "int64 ts_ms");
    buf_puts(out, ",{\"type\":\"string\",\"optional\":true,\"name\":\"io.debezium.data.Enum\","
                  "\"version\":1,\"parameters\":{\"allowed\":\"true,first,first_in_data_collection,"
                  "last_in_data_collection,last,false,incremental\"},\"default\":\"false\","
                  "\"field\":\"snapshot\"},");
    PUT_FIELDS(out, "string db", "string? sequence", "int64? ts_us", "int64? ts_ns",
               "string schema", "string table", "int64? txId", "int64? lsn", "int64? xmin");
    close_struct(out, false, PREFIX "Source", 1, "source");
    buf_puts(out, "," OPEN_STRUCT);
    PUT_FIELDS(out, "string id", "int64 total_order", "int64 data_collection_order");
    close_struct(out, true, "event.block", 1, "transaction");
}

/* `columns` is NULL for all of them. */
static void put_columns(Buf *out, const Table *table, const uint16_t *columns, size_t count)
{
    buf_puts(out, OPEN_STRUCT);
    for (size_t i = 0; i < count; i++) {
        const size_t column = columns ? columns[i] : i;

        buf_puts(out, i > 0 ? ",{" : "{");
        mapping_put_schema(out, &table->fields[column].mapping, !table->fields[column].required);
        buf_puts(out, ",\"field\":");
        put_quoted(out, table->relation->columns[column].name);
        buf_put_u8(out, '}');
    }
}

void schemas_open_key(Buf *out, const Feed *feed, const Table *table)
{
    char *name = xsprintf("%s.%s.%s.Key", feed->prefix, table->schema, table->name);

    buf_puts(out, "{\"schema\":");
    put_columns(out, table, table->key, table->key_count);
    close_struct(out, false, name, 0, NULL);
    free(name);
}

void schemas_open_value(Buf *out, const Feed *feed, const Table *table)
{
    static const char *const rows[] = {"before", "after"};
    char *row_name = xsprintf("%s.%s.%s.Value", feed->prefix, table->schema, table->name);
    char *name = xsprintf("%s.Envelope", table->topic);

    buf_puts(out, "{\"schema\":" OPEN_STRUCT);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        put_columns(out, table, NULL, table->relation->column_count);
        close_struct(out, true, row_name, 0, rows[i]);
        buf_put_u8(out, ',');
    }
    put_source_and_transaction(out);
    buf_put_u8(out, ',');
    PUT_FIELDS(out, "string op", "int64? ts_ms", "int64? ts_us", "int64? ts_ns");
    close_struct(out, false, name, 2, NULL);
    free(name);
    free(row_name);
}

void schemas_open_message_key(Buf *out)
{
    buf_puts(out, "{\"schema\":" OPEN_STRUCT);
    PUT_FIELDS(out, "string? prefix");
    close_struct(out, false, PREFIX "MessageKey", 1, NULL);
}

void schemas_open_message_value(Buf *out, const Feed *feed)
{
    buf_puts(out, "{\"schema\":" OPEN_STRUCT);
    PUT_FIELDS(out, "string op", "int64? ts_ms");
    buf_put_u8(out, ',');
    put_source_and_transaction(out);
    buf_puts(out, "," OPEN_STRUCT);
    PUT_FIELDS(out, "string? prefix",
               feed->dialect.binary == BINARY_BYTES ? "bytes? content" : "string? content");
    close_struct(out, false, PREFIX "Message", 1, "message");
    close_struct(out, false, PREFIX "MessageValue", 1, NULL);
}
