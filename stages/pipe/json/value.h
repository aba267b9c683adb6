/* Pieces of JSON that every style needs. */
#ifndef PGS_JSON_VALUE_H
#define PGS_JSON_VALUE_H

#include "base/json.h"
#include "base/lsn.h"
#include "format/tuple.h"

static inline void put_buf(Buf *out, const Buf *text)
{
    buf_put(out, text->data, text->len);
}

static inline void put_quoted(Buf *out, const char *text)
{
    json_put_string(out, text, strlen(text));
}

/* The functions that take a Value need one that is neither NULL nor unchanged. */
static inline void put_as_string(Buf *out, Value value)
{
    json_put_string(out, (const char *) value.data, (size_t) value.len);
}

/* False, with nothing written, if JSON has no such number: NaN, for one. */
bool put_as_number(Buf *out, Value value);

void put_as_boolean(Buf *out, Value value);

/* Embeds a json or jsonb value, on one line. */
void put_as_json(Buf *out, Value value);

bool is_json_null(Value value);

void put_count(Buf *out, uint64_t count);
void put_lsn(Buf *out, Lsn lsn);

#endif
