/* The default style: one flat object a line, which loses nothing on its way through jq. */
#include "array.h"
#include "base/encoding.h"
#include "style.h"
#include "value.h"

enum {
    PHRASE_NAME
};

static void prepare(const Feed *feed, Table *table)
{
    const Relation *relation = table->relation;

    buf_puts(&table->label, "\",\"schema\":");
    put_quoted(&table->label, table->schema);
    buf_puts(&table->label, ",\"table\":");
    put_quoted(&table->label, table->name);

    for (size_t i = 0; i < relation->column_count; i++) {
        const ValueNote note = table_value_note(table, i);

        table->fields[i].class = type_class(type_base_oid(&relation->columns[i]));
        if (feed->dialect.json_arrays && note.is_array)
            table->fields[i].mapping.column = note;
        put_quoted(&table->fields[i].phrases[PHRASE_NAME], relation->columns[i].name);
    }
}

static void put_scalar(Buf *out, TypeClass class, Value value)
{
    if (value.len == VALUE_NULL)
        buf_puts(out, "null");
    else if (class == CLASS_BOOLEAN)
        put_as_boolean(out, value);
    else if (class == CLASS_JSON)
        put_as_json(out, value);
    else if (class != CLASS_NUMBER || !put_as_number(out, value))
        put_as_string(out, value);
}

/* JSON's null would be taken for SQL's. */
static bool put_element(Buf *out, const void *class, Value element)
{
    put_scalar(out, *(const TypeClass *) class, element);
    return *(const TypeClass *) class != CLASS_JSON || !is_json_null(element);
}

/* An array stays text if a JSON array would lose something of it, such as its bounds. */
static void put_value(Buf *out, const Field *field, Value value)
{
    const ValueNote *note = &field->mapping.column;
    const size_t start = out->len;

    if (note->is_array && value.len > 0 && value.data[0] == '{') {
        const TypeClass class = type_class(note->oid);

        if (put_as_array(out, value, note->oid, put_element, &class))
            return;
        out->len = start;
    }
    put_scalar(out, field->class, value);
}

static void put_name(Buf *out, const Table *table, size_t column, size_t *listed)
{
    if ((*listed)++ > 0)
        buf_put_u8(out, ',');
    put_buf(out, &table->fields[column].phrases[PHRASE_NAME]);
}

static void put_row(Buf *out, const Table *table, const Value *row, bool only_key)
{
    size_t listed = 0;

    if (!row) {
        buf_puts(out, "null");
        return;
    }
    buf_put_u8(out, '{');
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (row[i].len == VALUE_UNCHANGED || (only_key && !table->relation->columns[i].is_key))
            continue;
        put_name(out, table, i, &listed);
        buf_put_u8(out, ':');
        put_value(out, &table->fields[i], row[i]);
    }
    buf_put_u8(out, '}');
}

static bool is_unchanged(const Field *field, Value value)
{
    (void) field;
    return value.len == VALUE_UNCHANGED;
}

static bool holds_json_null(const Field *field, Value value)
{
    return field->class == CLASS_JSON && is_json_null(value);
}

/* Writes an array of the names of the columns that pass the test, and returns their count. */
static size_t put_names(Buf *out, const Table *table, const Value *row,
                        bool (*test)(const Field *, Value))
{
    size_t listed = 0;

    buf_put_u8(out, '[');
    for (size_t i = 0; row && i < table->relation->column_count; i++) {
        if (test(&table->fields[i], row[i]))
            put_name(out, table, i, &listed);
    }
    buf_put_u8(out, ']');
    return listed;
}

/* Where null would otherwise be taken for SQL's. */
static void put_json_nulls(Buf *out, const Table *table, const Value *old_row, const Value *new_row)
{
    const size_t start = out->len;
    size_t count = 0;

    buf_puts(out, ",\"json_nulls\":{\"old\":");
    count += put_names(out, table, old_row, holds_json_null);
    buf_puts(out, ",\"new\":");
    count += put_names(out, table, new_row, holds_json_null);
    buf_put_u8(out, '}');
    if (count == 0)
        out->len = start;
}

static void finish_line(Buf *out, Transaction *transaction)
{
    Buf *heading = &transaction->heading;

    if (heading->len == 0) {
        buf_puts(heading, ",\"xid\":");
        if (transaction->xid == 0) {
            buf_puts(heading, "null,\"commit_time\":null");
        } else {
            put_count(heading, transaction->xid);
            buf_puts(heading, ",\"commit_time\":");
            put_quoted(heading, timestamp_text(transaction->time).text);
        }
        buf_puts(heading, ",\"lsn\":");
        put_lsn(heading, transaction->commit_lsn);
        buf_puts(heading, ",\"seq\":");
    }
    put_buf(out, heading);
    put_count(out, transaction->xid == 0 ? 0 : transaction->count);
    buf_puts(out, "}\n");
}

static void put_event(Buf *out, Transaction *transaction, const RowEvent *event)
{
    const Table *table = event->table;
    const Value *new_row = event->new_row;

    buf_puts(out, "{\"op\":\"");
    buf_puts(out, event->kind == FRAME_ROWS ? "snapshot" : event->action);
    put_buf(out, &table->label);
    buf_puts(out, ",\"key\":");
    put_row(out, table, event->old_row ? event->old_row : new_row, true);
    buf_puts(out, ",\"old\":");
    put_row(out, table, table->relation->identity == IDENTITY_FULL ? event->old_row : NULL, false);
    buf_puts(out, ",\"new\":");
    put_row(out, table, new_row, false);
    buf_puts(out, ",\"unchanged\":");
    put_names(out, table, new_row, is_unchanged);
    put_json_nulls(out, table, event->old_row, new_row);
    finish_line(out, transaction);
}

static void put_message(Buf *out, Transaction *transaction, const Message *message)
{
    const Bytes content = message->content;

    buf_puts(out, "{\"op\":\"message\",\"prefix\":");
    put_quoted(out, message->prefix);
    if (utf8_is_valid(content)) {
        buf_puts(out, ",\"content\":");
        json_put_string(out, (const char *) content.data, content.len);
    } else {
        buf_puts(out, ",\"content\":null,\"content_hex\":\"");
        buf_put_hex(out, content);
        buf_put_u8(out, '"');
    }
    finish_line(out, transaction);
}

static void put_ddl(Buf *out, Transaction *transaction, Bytes fields)
{
    buf_puts(out, "{\"op\":\"ddl\",");
    buf_put(out, fields.data, fields.len);
    finish_line(out, transaction);
}

static void put_key(Buf *out, const Transaction *transaction, const Table *table, const Value *row)
{
    (void) transaction;
    buf_put_u8(out, '{');
    for (size_t listed = 0; listed < table->key_count;) {
        const size_t column = table->key[listed];

        put_name(out, table, column, &listed);
        buf_put_u8(out, ':');
        put_value(out, &table->fields[column], row[column]);
    }
    buf_put_u8(out, '}');
}

static void put_message_key(Buf *out, const Transaction *transaction, const Message *message)
{
    (void) transaction;
    buf_puts(out, "{\"prefix\":");
    put_quoted(out, message->prefix);
    buf_put_u8(out, '}');
}

const Style flat_style = {.prepare = prepare,
                          .event = put_event,
                          .message = put_message,
                          .ddl = put_ddl,
                          .key = put_key,
                          .message_key = put_message_key,
                          .has_truncates = true};
