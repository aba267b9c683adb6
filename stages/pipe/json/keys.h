/*
 * What a format with an event to a line has to do with keys: finding a table's, telling when a row
 * has left one, and writing the lines of sink/event.h.
 */
#ifndef PGS_JSON_KEYS_H
#define PGS_JSON_KEYS_H

#include "style.h"

/* Fills in the table's key, its name and its topic. */
void keys_prepare(const Feed *feed, Table *table);

/* As the style's own functions, but with all the lines that the feed has for one event. */
void keys_put_change(Buf *out, Transaction *transaction, const RowEvent *event);
void keys_put_message(Buf *out, Transaction *transaction, const Message *message);
void keys_put_ddl(Buf *out, Transaction *transaction, Bytes fields);

#endif
