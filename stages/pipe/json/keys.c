#include "keys.h"

#include <stdlib.h>

#include "sink/event.h"
#include "value.h"

static uint8_t key_place(const Table *table, size_t column)
{
    return table->annotated ? table->notes.columns[column].key_place : 0;
}

/*
 * A delete has only the replica identity, so that is the key unless it is the whole row. Part of a
 * primary key, as a filter may leave, would merge rows.
 */
static void choose_key(Table *table)
{
    const Relation *relation = table->relation;
    const bool by_identity = relation->identity != IDENTITY_FULL && relation_has_key(relation);

    table->key = xcalloc(relation->column_count + 1, sizeof *table->key);
    for (size_t column = 0; column < relation->column_count; column++) {
        if (by_identity ? !relation->columns[column].is_key : key_place(table, column) == 0)
            continue;

        size_t at = table->key_count++;
        for (; at > 0 && key_place(table, table->key[at - 1]) > key_place(table, column); at--)
            table->key[at] = table->key[at - 1];
        table->key[at] = (uint16_t) column;
    }
    if (!by_identity && table->key_count != table->notes.key_size)
        table->key_count = 0;
}

void keys_prepare(const Feed *feed, Table *table)
{
    const bool by_root = feed->dialect.by_root && table->notes.root != 0;

    if (feed->dialect.by_root && !table->annotated)
        die_hint(PGS_EXIT_USAGE, "Pipe the stream through pgs-annotate first.",
                 "cannot name rows by their root: the stream has no notes on table \"%s.%s\"",
                 table->relation->schema, table->relation->name);
    choose_key(table);
    table->schema = by_root ? table->notes.root_schema : table->relation->schema;
    table->name = by_root ? table->notes.root_name : table->relation->name;
    table->topic = event_topic(feed->prefix, table->schema, table->name);
}

static void open_line(Buf *out, const Transaction *transaction, const char *topic)
{
    static Lsn shown;
    static LsnText text;

    if (shown != transaction->commit_lsn || !*text.text)
        text = lsn_text(shown = transaction->commit_lsn);
    buf_puts(out, "{\"topic\":\"");
    buf_puts(out, topic);
    buf_puts(out, "\",\"lsn\":\"");
    buf_puts(out, text.text);
    buf_puts(out, "\",\"seq\":");
    put_count(out, transaction->count);
    buf_puts(out, ",\"key\":");
}

/* The style has ended the value with a newline. */
static void close_line(Buf *out)
{
    out->len--;
    buf_puts(out, "}\n");
}

static void open_row_line(Buf *out, const Transaction *transaction, const Table *table,
                          const Value *row)
{
    open_line(out, transaction, table->topic);
    if (row && table->key_count > 0)
        transaction->feed->style->key(out, transaction, table, row);
    else
        buf_puts(out, "null");
    buf_puts(out, ",\"value\":");
}

static void put_line(Buf *out, Transaction *transaction, const RowEvent *event)
{
    const Feed *feed = transaction->feed;

    if (strchr(feed->dialect.skipped, event_letter(event)))
        return;
    if (feed->keyed)
        open_row_line(out, transaction, event->table,
                      event->new_row ? event->new_row : event->old_row);
    feed->style->event(out, transaction, event);
    if (feed->keyed)
        close_line(out);
}

static void put_tombstone(Buf *out, const Transaction *transaction, const RowEvent *event)
{
    const Feed *feed = transaction->feed;

    if (!feed->keyed || !feed->dialect.tombstones || event->table->key_count == 0 ||
        strchr(feed->dialect.skipped, 'd'))
        return;
    open_row_line(out, transaction, event->table, event->old_row);
    buf_puts(out, "null}\n");
}

/* The source leaves an unchanged value out of the new row even where the old row has it. */
static const Value *completed_new_row(const RowEvent *event)
{
    static Value row[MAX_COLUMNS];
    const Relation *relation = event->table->relation;

    if (!event->old_row || !event->new_row)
        return event->new_row;
    for (size_t i = 0; i < relation->column_count; i++) {
        const bool known = event->new_row[i].len == VALUE_UNCHANGED && relation->columns[i].is_key;
        row[i] = known ? event->old_row[i] : event->new_row[i];
    }
    return row;
}

static bool leaves_key(const RowEvent *event)
{
    const Table *table = event->table;

    for (size_t i = 0; event->old_row && i < table->key_count; i++) {
        if (!event->new_row ||
            !value_equal(event->old_row[table->key[i]], event->new_row[table->key[i]]))
            return true;
    }
    return false;
}

void keys_put_change(Buf *out, Transaction *transaction, const RowEvent *event)
{
    RowEvent whole = *event;

    if (transaction->feed->dialect.format != FORMAT_WAL2JSON)
        whole.new_row = completed_new_row(event);
    if (!leaves_key(&whole)) {
        put_line(out, transaction, &whole);
    } else if (whole.new_row && transaction->feed->dialect.format == FORMAT_DEBEZIUM) {
        put_line(out, transaction,
                 &(RowEvent){FRAME_DELETE, "delete", whole.table, whole.lsn, whole.old_row, NULL});
        put_tombstone(out, transaction, &whole);
        put_line(out, transaction,
                 &(RowEvent){FRAME_INSERT, "insert", whole.table, whole.lsn, NULL, whole.new_row});
    } else {
        put_line(out, transaction, &whole);
        put_tombstone(out, transaction, &whole);
    }
}

/* Like Debezium's, messages have the topic PREFIX.message, and changes of the schema PREFIX. */
static void open_other_line(Buf *out, const Transaction *transaction, const Message *message)
{
    const Feed *feed = transaction->feed;
    char *topic = event_topic(feed->prefix, message ? "message" : NULL, NULL);

    open_line(out, transaction, topic);
    if (message)
        feed->style->message_key(out, transaction, message);
    else
        buf_puts(out, "null");
    buf_puts(out, ",\"value\":");
    free(topic);
}

void keys_put_message(Buf *out, Transaction *transaction, const Message *message)
{
    if (transaction->feed->keyed)
        open_other_line(out, transaction, message);
    transaction->feed->style->message(out, transaction, message);
    if (transaction->feed->keyed)
        close_line(out);
}

void keys_put_ddl(Buf *out, Transaction *transaction, Bytes fields)
{
    if (transaction->feed->keyed)
        open_other_line(out, transaction, NULL);
    transaction->feed->style->ddl(out, transaction, fields);
    if (transaction->feed->keyed)
        close_line(out);
}
