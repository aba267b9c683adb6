/* wal2json's format 2: an object a line, for each change and for each end of a transaction. */
#include "plugin.h"
#include "value.h"

enum {
    PHRASE_HEAD, /* up to the value */
    PHRASE_TAIL, /* after it, unless the column is listed as part of the identity */
};

static void prepare_field(const Wal2json *options, Field *field, const char *name,
                          const ColumnNote *note)
{
    Buf *head = &field->phrases[PHRASE_HEAD];
    Buf *tail = &field->phrases[PHRASE_TAIL];

    field->class = type_class(note->type.oid);
    buf_puts(head, "{\"name\":");
    put_quoted(head, name);
    if (options->types) {
        buf_puts(head, ",\"type\":");
        plugin_put_type_name(head, plugin_type(options, note)->sql_name);
    }
    if (options->type_oids) {
        buf_puts(head, ",\"typeoid\":");
        put_count(head, note->type.oid);
    }

    if (options->not_null)
        buf_puts(tail, note->not_null ? ",\"optional\":false" : ",\"optional\":true");
    if (options->positions) {
        buf_puts(tail, ",\"position\":");
        put_count(tail, note->number);
    }
    if (options->defaults) {
        buf_puts(tail, ",\"default\":");
        plugin_put_default(tail, note);
    }
}

static void prepare(const Feed *feed, Table *table)
{
    const Wal2json *options = feed->wal2json;
    const Relation *relation = table->relation;
    Buf key = {0};

    if (options->schemas) {
        buf_puts(&table->label, ",\"schema\":");
        put_quoted(&table->label, relation->schema);
    }
    buf_puts(&table->label, ",\"table\":");
    put_quoted(&table->label, relation->name);

    for (size_t i = 0; i < relation->column_count; i++) {
        const ColumnNote note = plugin_note(options, table, i);

        prepare_field(options, &table->fields[i], relation->columns[i].name, &note);
        if (note.key_place != 0)
            buf_printf(&key, "%s%s}", key.len > 0 ? "," : "",
                       buf_str(&table->fields[i].phrases[PHRASE_HEAD]));
    }
    if (options->pk)
        buf_printf(&table->primary_key, ",\"pk\":[%s]", buf_str(&key));
    buf_free(&key);
}

static void make_heading(Transaction *transaction, bool is_real)
{
    Buf *heading = &transaction->heading;

    if (transaction->feed->wal2json->xids) {
        buf_puts(heading, is_real ? ",\"xid\":" : ",\"xid\":null");
        if (is_real)
            put_count(heading, transaction->xid);
    }
    if (transaction->feed->wal2json->timestamp) {
        buf_puts(heading, is_real ? ",\"timestamp\":" : ",\"timestamp\":null");
        if (is_real)
            plugin_put_time(heading, transaction->time);
    }
}

static void start_line(Buf *out, Transaction *transaction, FrameKind action, Lsn lsn)
{
    if (transaction->heading.len == 0)
        make_heading(transaction, transaction->xid != 0 || action != FRAME_MESSAGE);

    /* The letters are pgoutput's, and so the frames'. */
    buf_puts(out, "{\"action\":\"");
    buf_put_u8(out, (uint8_t) action);
    buf_put_u8(out, '"');
    put_buf(out, &transaction->heading);
    if (transaction->feed->wal2json->lsn) {
        buf_puts(out, ",\"lsn\":");
        put_lsn(out, lsn);
    }
}

static void put_row(const Wal2json *options, Buf *out, const Table *table, const Value *row,
                    bool is_key)
{
    size_t listed = 0;

    buf_puts(out, is_key ? ",\"identity\":[" : ",\"columns\":[");
    for (size_t i = 0; i < table->relation->column_count; i++) {
        const Field *field = &table->fields[i];

        if (row[i].len == VALUE_UNCHANGED || (is_key && !table->relation->columns[i].is_key))
            continue;
        if (listed++ > 0)
            buf_put_u8(out, ',');
        put_buf(out, &field->phrases[PHRASE_HEAD]);
        buf_puts(out, ",\"value\":");
        plugin_put_value(options, out, field->class, row[i]);
        if (!is_key)
            put_buf(out, &field->phrases[PHRASE_TAIL]);
        buf_put_u8(out, '}');
    }
    buf_put_u8(out, ']');
}

static void put_event(Buf *out, Transaction *transaction, const RowEvent *event)
{
    const Value *identity = plugin_identity(event);

    start_line(out, transaction, event->kind == FRAME_ROWS ? FRAME_INSERT : event->kind,
               event->lsn);
    put_buf(out, &event->table->label);
    if (event->new_row)
        put_row(transaction->feed->wal2json, out, event->table, event->new_row, false);
    if (identity)
        put_row(transaction->feed->wal2json, out, event->table, identity, true);
    if (event->kind != FRAME_TRUNCATE)
        put_buf(out, &event->table->primary_key);
    buf_puts(out, "}\n");
}

static void put_message(Buf *out, Transaction *transaction, const Message *message)
{
    start_line(out, transaction, FRAME_MESSAGE, message->lsn);
    buf_puts(out, ",\"transactional\":");
    buf_puts(out, message->transactional ? "true" : "false");
    buf_puts(out, ",\"prefix\":");
    put_quoted(out, message->prefix);
    buf_puts(out, ",\"content\":");
    plugin_put_content(out, message);
    buf_puts(out, "}\n");
}

static void put_boundary(Buf *out, Transaction *transaction, FrameKind action)
{
    start_line(out, transaction, action, transaction->commit_lsn);
    if (transaction->feed->wal2json->lsn) {
        buf_puts(out, ",\"nextlsn\":");
        put_lsn(out, transaction->end_lsn);
    }
    buf_puts(out, "}\n");
}

static void enclose(Buf *before, Buf *after, Transaction *transaction)
{
    if (transaction->feed->wal2json->transaction) {
        put_boundary(before, transaction, FRAME_BEGIN);
        put_boundary(after, transaction, FRAME_COMMIT);
    }
}

const Style version2_style = {.prepare = prepare,
                              .event = put_event,
                              .message = put_message,
                              .enclose = enclose,
                              .has_truncates = true};
