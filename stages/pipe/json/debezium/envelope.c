/* The style of Debezium's PostgreSQL connector: an envelope for each change. */
#include "format/builtin.h"
#include "pipe/json/value.h"
#include "schemas.h"

enum {
    PHRASE_NAME
};

static void prepare_schemas(const Feed *feed, Table *table)
{
    table->key_schema.len = table->value_schema.len = 0;
    if (feed->dialect.key_schemas)
        schemas_open_key(&table->key_schema, feed, table);
    if (feed->dialect.value_schemas)
        schemas_open_value(&table->value_schema, feed, table);
}

static void put_label(Buf *out, const char *schema, const char *name)
{
    buf_puts(out, ",\"schema\":");
    put_quoted(out, schema);
    buf_puts(out, ",\"table\":");
    put_quoted(out, name);
}

static void prepare(const Feed *feed, Table *table)
{
    put_label(&table->label, table->schema, table->name);
    for (size_t i = 0; i < table->relation->column_count; i++) {
        Field *field = &table->fields[i];

        field->mapping = mapping_choose(&feed->dialect, table_value_note(table, i));
        field->required = table->annotated && table->notes.columns[i].not_null;
        put_quoted(&field->phrases[PHRASE_NAME], table->relation->columns[i].name);
        buf_put_u8(&field->phrases[PHRASE_NAME], ':');
    }
    prepare_schemas(feed, table);
}

static void put_value(Buf *out, const Transaction *transaction, const Table *table, size_t column,
                      Value value)
{
    const Mapping *mapping = &table->fields[column].mapping;
    const uint32_t type = mapping->column.oid;

    if (value.len >= 0 && !mapping_put(out, mapping, value))
        die_hint(PGS_EXIT_CONFLICT,
                 type == NUMERIC_OID     ? "Add -o decimal.handling.mode=string."
                 : type == INTERVAL_OID  ? "Add -o interval.handling.mode=string."
                 : type == TIMESTAMP_OID ? "Add -o time.precision.mode=isostring."
                                         : "Leave the column out with --filter.",
                 "cannot write a value of column \"%s\" of table \"%s.%s\" at %s: Debezium's form "
                 "of its type cannot hold it",
                 table->relation->columns[column].name, table->relation->schema,
                 table->relation->name, lsn_text(transaction->commit_lsn).text);
    if (value.len == VALUE_NULL ||
        (value.len == VALUE_UNCHANGED && !mapping_put_placeholder(out, mapping)))
        buf_puts(out, "null");
}

static bool was_sent(const Table *table, size_t column, bool is_old)
{
    return !is_old || table->relation->columns[column].is_key;
}

static void put_row(Buf *out, const Transaction *transaction, const Table *table, const Value *row,
                    bool is_old)
{
    buf_puts(out, row ? "{" : "null");
    for (size_t i = 0; row && i < table->relation->column_count; i++) {
        buf_puts(out, i > 0 ? "," : "");
        put_buf(out, &table->fields[i].phrases[PHRASE_NAME]);
        if (table->fields[i].required && !was_sent(table, i, is_old))
            mapping_put_zero(out, &table->fields[i].mapping);
        else
            put_value(out, transaction, table, i, row[i]);
    }
    buf_puts(out, row ? "}" : "");
}

static void put_key(Buf *out, const Transaction *transaction, const Table *table, const Value *row)
{
    put_buf(out, &table->key_schema);
    for (size_t i = 0; i < table->key_count; i++) {
        buf_put_u8(out, i > 0 ? ',' : '{');
        put_buf(out, &table->fields[table->key[i]].phrases[PHRASE_NAME]);
        put_value(out, transaction, table, table->key[i], row[table->key[i]]);
    }
    buf_puts(out, table->key_schema.len > 0 ? "}}" : "}");
}

static bool lacks_placeholder(const Field *field, Value value, Buf *scratch)
{
    const size_t start = scratch->len;
    const bool lacks =
        value.len == VALUE_UNCHANGED && !mapping_put_placeholder(scratch, &field->mapping);

    scratch->len = start;
    return lacks;
}

/* The catalog is of the present, so a column that is NOT NULL may once have held a null. */
static void admit_nulls(Buf *out, const Feed *feed, Table *table, const Value *row, bool is_old)
{
    for (size_t i = 0; row && i < table->relation->column_count; i++) {
        Field *field = &table->fields[i];

        if (field->required && row[i].len < 0 && was_sent(table, i, is_old) &&
            (row[i].len == VALUE_NULL || lacks_placeholder(field, row[i], out))) {
            field->required = false;
            prepare_schemas(feed, table);
        }
    }
}

/* Otherwise their nulls would be taken for SQL's. */
static void put_unchanged(Buf *out, const Table *table, const Value *row)
{
    size_t listed = 0;

    for (size_t i = 0; row && i < table->relation->column_count; i++) {
        if (!lacks_placeholder(&table->fields[i], row[i], out))
            continue;
        buf_puts(out, listed++ > 0 ? "," : ",\"unchanged\":[");
        put_quoted(out, table->relation->columns[i].name);
    }
    buf_puts(out, listed > 0 ? "]" : "");
}

static uint64_t unix_micros(Timestamp time)
{
    return (uint64_t) (time + (int64_t) UNIX_TIME_OF_2000 * MICROS_PER_SECOND);
}

static void put_millis(Buf *out, Timestamp time)
{
    buf_puts(out, ",\"ts_ms\":");
    put_count(out, unix_micros(time) / 1000);
}

static void put_finer_times(Buf *out, Timestamp time)
{
    buf_puts(out, ",\"ts_us\":");
    put_count(out, unix_micros(time));
    buf_puts(out, ",\"ts_ns\":");
    put_count(out, unix_micros(time) * 1000);
}

/* `label` has the schema and the table. */
static void put_source(Buf *out, Transaction *transaction, const Buf *label, Lsn lsn, bool existing)
{
    Buf *heading = &transaction->heading;

    if (heading->len == 0) {
        transaction->time = transaction->xid != 0 ? transaction->time : clock_timestamp();
        buf_puts(heading, ",\"source\":{\"version\":\"pgs-" PGS_VERSION
                          "\",\"connector\":\"postgresql\",\"name\":");
        put_quoted(heading, transaction->feed->prefix);
        put_millis(heading, transaction->time);
    }
    put_buf(out, heading);
    buf_puts(out, existing ? ",\"snapshot\":\"true\",\"db\":" : ",\"snapshot\":\"false\",\"db\":");
    put_buf(out, &transaction->feed->database);
    buf_puts(out, ",\"sequence\":\"[\\\"");
    put_count(out, transaction->commit_lsn);
    buf_puts(out, "\\\",\\\"");
    put_count(out, lsn);
    buf_puts(out, "\\\"]\"");
    put_finer_times(out, transaction->time);
    put_buf(out, label);
    buf_puts(out, transaction->xid != 0 ? ",\"txId\":" : ",\"txId\":null");
    if (transaction->xid != 0)
        put_count(out, transaction->xid);
    buf_puts(out, ",\"lsn\":");
    put_count(out, lsn);
    buf_puts(out, ",\"xmin\":null},\"transaction\":null");
}

static void put_event(Buf *out, Transaction *transaction, const RowEvent *event)
{
    const Timestamp now = clock_timestamp();
    Table *table = event->table;

    admit_nulls(out, transaction->feed, table, event->old_row, true);
    admit_nulls(out, transaction->feed, table, event->new_row, false);
    put_buf(out, &table->value_schema);
    buf_puts(out, "{\"before\":");
    put_row(out, transaction, table, event->old_row, true);
    buf_puts(out, ",\"after\":");
    put_row(out, transaction, table, event->new_row, false);
    put_source(out, transaction, &table->label, event->lsn, event->kind == FRAME_ROWS);
    buf_puts(out, ",\"op\":\"");
    buf_put_u8(out, event_letter(event));
    buf_put_u8(out, '"');
    put_millis(out, now);
    put_finer_times(out, now);
    put_unchanged(out, table, event->new_row);
    buf_puts(out, table->value_schema.len > 0 ? "}}\n" : "}\n");
}

static void put_message_key(Buf *out, const Transaction *transaction, const Message *message)
{
    const bool with_schema = transaction->feed->dialect.key_schemas;

    if (with_schema)
        schemas_open_message_key(out);
    buf_puts(out, "{\"prefix\":");
    put_quoted(out, message->prefix);
    buf_puts(out, with_schema ? "}}" : "}");
}

static void put_message(Buf *out, Transaction *transaction, const Message *message)
{
    const Feed *feed = transaction->feed;
    Buf label = {0};

    if (feed->dialect.value_schemas)
        schemas_open_message_value(out, feed);
    put_label(&label, "", "");
    buf_puts(out, "{\"op\":\"m\"");
    put_millis(out, clock_timestamp());
    put_source(out, transaction, &label, message->lsn, false);
    buf_puts(out, ",\"message\":{\"prefix\":");
    put_quoted(out, message->prefix);
    buf_puts(out, ",\"content\":");
    mapping_put_binary(out, &feed->dialect, message->content);
    buf_puts(out, feed->dialect.value_schemas ? "}}}\n" : "}}\n");
    buf_free(&label);
}

const Style debezium_style = {.prepare = prepare,
                              .event = put_event,
                              .message = put_message,
                              .key = put_key,
                              .message_key = put_message_key,
                              .has_truncates = true};
