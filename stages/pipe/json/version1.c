/*
 * wal2json's format 1: an object for each transaction, in which a row is several parallel lists.
 * pg_recvlogical ends each of the plug-in's writes with a newline, which write-in-chunks shows.
 */
#include "plugin.h"
#include "value.h"

enum {
    PHRASE_NAME,
    PHRASE_TYPE,
    PHRASE_TYPE_OID,
    PHRASE_POSITION,
    PHRASE_OPTIONAL,
    PHRASE_DEFAULT,
    VALUES, /* the one list that is not made of phrases */
};

/* Depths of indentation. */
enum {
    IN_TRANSACTION = 1,
    IN_CHANGES,
    IN_CHANGE,
    IN_KEY,
};

/* Writes members of an object, with the blanks that pretty-print asks for. */
typedef struct {
    Buf *out;
    size_t depth;
    const Wal2json *options;
    bool started;
} Object;

static void indent(const Wal2json *options, Buf *out, size_t depth)
{
    if (options->pretty)
        buf_put(out, "\t\t\t\t", depth);
}

static void new_line(const Wal2json *options, Buf *out, size_t depth)
{
    if (options->pretty)
        buf_put(out, "\n\t\t\t\t", 1 + depth);
}

static Object object_open(const Wal2json *options, Buf *out, size_t depth)
{
    buf_put_u8(out, '{');
    return (Object){out, depth, options, false};
}

/* Returns where the value goes. The name is in two parts. */
static Buf *member(Object *object, const char *prefix, const char *name)
{
    Buf *out = object->out;

    if (object->started)
        buf_put_u8(out, ',');
    object->started = true;
    if (object->options->pretty)
        new_line(object->options, out, object->depth);
    buf_put_u8(out, '"');
    buf_puts(out, prefix);
    buf_puts(out, name);
    buf_put(out, "\": ", object->options->pretty ? 3 : 2);
    return out;
}

static void object_close(const Object *object)
{
    new_line(object->options, object->out, object->depth - 1);
    buf_put_u8(object->out, '}');
}

/* The columns that a set of lists is about. */
typedef struct {
    const Table *table;
    const Value *row;
    const char *prefix; /* of the lists' names */
    size_t count;
    uint16_t columns[MAX_COLUMNS];
} Selection;

static void put_list(Object *object, const Selection *selection, const char *name, size_t list)
{
    Buf *out = member(object, selection->prefix, name);
    const bool empty = list == PHRASE_TYPE && !object->options->types;

    buf_put_u8(out, '[');
    for (size_t i = 0; i < selection->count && !empty; i++) {
        const size_t column = selection->columns[i];
        const Field *field = &selection->table->fields[column];

        if (i > 0)
            buf_put_u8(out, ',');
        if (i > 0 && object->options->pretty)
            buf_put_u8(out, ' ');
        if (list == VALUES)
            plugin_put_value(object->options, out, field->class, selection->row[column]);
        else
            put_buf(out, &field->phrases[list]);
    }
    buf_put_u8(out, ']');
}

static void put_row(Object *object, const Table *table, const Value *row, bool is_key)
{
    static Selection selection;
    const Wal2json *options = object->options;

    selection.table = table;
    selection.row = row;
    selection.prefix = is_key ? "key" : "column";
    selection.count = 0;
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (is_key ? table->relation->columns[i].is_key && row[i].len >= 0
                   : row[i].len != VALUE_UNCHANGED)
            selection.columns[selection.count++] = (uint16_t) i;
    }

    put_list(object, &selection, "names", PHRASE_NAME);
    if (options->types)
        put_list(object, &selection, "types", PHRASE_TYPE);
    if (options->type_oids)
        put_list(object, &selection, "typeoids", PHRASE_TYPE_OID);
    if (!is_key && options->positions)
        put_list(object, &selection, "positions", PHRASE_POSITION);
    if (!is_key && options->not_null)
        put_list(object, &selection, "optionals", PHRASE_OPTIONAL);
    if (!is_key && options->defaults)
        put_list(object, &selection, "defaults", PHRASE_DEFAULT);
    put_list(object, &selection, "values", VALUES);
}

static void prepare_field(const Wal2json *options, Field *field, const char *name,
                          const ColumnNote *note)
{
    const TypeNote *type = plugin_type(options, note);

    field->class = type_class(type->oid);
    put_quoted(&field->phrases[PHRASE_NAME], name);
    plugin_put_type_name(&field->phrases[PHRASE_TYPE],
                         options->typmod ? type->sql_name : type->name);
    put_count(&field->phrases[PHRASE_TYPE_OID], type->oid);
    put_count(&field->phrases[PHRASE_POSITION], note->number);
    buf_puts(&field->phrases[PHRASE_OPTIONAL], note->not_null ? "false" : "true");
    plugin_put_default(&field->phrases[PHRASE_DEFAULT], note);
}

static void prepare(const Feed *feed, Table *table)
{
    const Wal2json *options = feed->wal2json;
    const Relation *relation = table->relation;
    Object change = {&table->label, IN_CHANGE, options, true};
    Selection key = {.table = table, .prefix = "pk"};

    if (options->schemas)
        put_quoted(member(&change, "", "schema"), relation->schema);
    put_quoted(member(&change, "", "table"), relation->name);

    for (size_t i = 0; i < relation->column_count; i++) {
        const ColumnNote note = plugin_note(options, table, i);

        prepare_field(options, &table->fields[i], relation->columns[i].name, &note);
        if (note.key_place != 0)
            key.columns[key.count++] = (uint16_t) i;
    }

    if (options->pk && key.count > 0 && relation->identity == IDENTITY_DEFAULT) {
        change.out = &table->primary_key;
        Object object = object_open(options, member(&change, "", "pk"), IN_KEY);
        put_list(&object, &key, "names", PHRASE_NAME);
        put_list(&object, &key, "types", PHRASE_TYPE);
        object_close(&object);
    }
}

static Object change_open(Buf *out, const Transaction *transaction, const char *kind)
{
    if (transaction->feed->wal2json->chunks)
        indent(transaction->feed->wal2json, out, IN_CHANGES);
    else
        new_line(transaction->feed->wal2json, out, IN_CHANGES);
    if (transaction->count > 1)
        buf_put_u8(out, ',');

    Object change = object_open(transaction->feed->wal2json, out, IN_CHANGE);
    put_quoted(member(&change, "", "kind"), kind);
    return change;
}

static void end_chunk(const Wal2json *options, Buf *out)
{
    if (options->chunks)
        buf_put_u8(out, '\n');
}

static void put_event(Buf *out, Transaction *transaction, const RowEvent *event)
{
    const Value *identity = plugin_identity(event);
    Object change = change_open(out, transaction, event->action);

    put_buf(out, &event->table->label);
    if (event->new_row)
        put_row(&change, event->table, event->new_row, false);
    put_buf(out, &event->table->primary_key);
    if (identity) {
        Object key =
            object_open(transaction->feed->wal2json, member(&change, "", "oldkeys"), IN_KEY);
        put_row(&key, event->table, identity, true);
        object_close(&key);
    }
    object_close(&change);
    end_chunk(transaction->feed->wal2json, out);
}

static void put_message(Buf *out, Transaction *transaction, const Message *message)
{
    Object whole = {0};

    if (!message->transactional) {
        whole = object_open(transaction->feed->wal2json, out, IN_TRANSACTION);
        buf_put_u8(member(&whole, "", "change"), '[');
        if (transaction->feed->wal2json->chunks)
            new_line(transaction->feed->wal2json, out, 0);
    }

    Object change = change_open(out, transaction, "message");
    buf_puts(member(&change, "", "transactional"), message->transactional ? "true" : "false");
    put_quoted(member(&change, "", "prefix"), message->prefix);
    plugin_put_content(member(&change, "", "content"), message);
    object_close(&change);

    if (message->transactional) {
        end_chunk(transaction->feed->wal2json, out);
    } else {
        new_line(transaction->feed->wal2json, out, IN_TRANSACTION);
        buf_put_u8(out, ']');
        object_close(&whole);
        buf_put_u8(out, '\n');
    }
}

static void enclose(Buf *before, Buf *after, Transaction *transaction)
{
    const Wal2json *options = transaction->feed->wal2json;
    Object whole = object_open(transaction->feed->wal2json, before, IN_TRANSACTION);

    if (options->xids)
        put_count(member(&whole, "", "xid"), transaction->xid);
    if (options->lsn)
        put_lsn(member(&whole, "", "nextlsn"), transaction->end_lsn);
    if (options->timestamp)
        plugin_put_time(member(&whole, "", "timestamp"), transaction->time);
    buf_put_u8(member(&whole, "", "change"), '[');
    end_chunk(transaction->feed->wal2json, before);

    if (options->chunks)
        indent(transaction->feed->wal2json, after, IN_TRANSACTION);
    else
        new_line(transaction->feed->wal2json, after, IN_TRANSACTION);
    buf_put_u8(after, ']');
    whole.out = after;
    object_close(&whole);
    buf_put_u8(after, '\n');
}

const Style version1_style = {
    .prepare = prepare, .event = put_event, .message = put_message, .enclose = enclose};
