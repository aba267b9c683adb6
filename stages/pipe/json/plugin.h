/* What the two formats of the wal2json plug-in have in common. */
#ifndef PGS_JSON_PLUGIN_H
#define PGS_JSON_PLUGIN_H

#include "cli/wal2json.h"
#include "style.h"

/* The note on a column, or the best guess at one. It is valid until the next call. */
ColumnNote plugin_note(const Wal2json *options, const Table *table, size_t column);

/* The type to name for a column, which an option may make a domain's base. */
const TypeNote *plugin_type(const Wal2json *options, const ColumnNote *note);

void plugin_put_type_name(Buf *out, const char *name);
void plugin_put_default(Buf *out, const ColumnNote *note);
void plugin_put_value(const Wal2json *options, Buf *out, TypeClass class, Value value);
void plugin_put_content(Buf *out, const Message *message);

/* As PostgreSQL prints a timestamptz, in the zone that TZ names. */
void plugin_put_time(Buf *out, Timestamp time);

/* The row whose key columns identify what an update or a delete changed; otherwise NULL. */
static inline const Value *plugin_identity(const RowEvent *event)
{
    return event->old_row || event->kind != FRAME_UPDATE ? event->old_row : event->new_row;
}

#endif
