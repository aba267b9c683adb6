/* The schemas that Kafka Connect's JSON converter puts beside a key and a value. */
#ifndef PGS_JSON_SCHEMAS_H
#define PGS_JSON_SCHEMAS_H

#include "pipe/json/style.h"

/* Each writes what goes before the payload: {"schema":{...},"payload": */
void schemas_open_key(Buf *out, const Feed *feed, const Table *table);
void schemas_open_value(Buf *out, const Feed *feed, const Table *table);
void schemas_open_message_key(Buf *out);
void schemas_open_message_value(Buf *out, const Feed *feed);

#endif
