/* The tables of a stream, and their rows, with all text in UTF-8. */
#ifndef PGS_JSON_COLUMNS_H
#define PGS_JSON_COLUMNS_H

#include <iconv.h>

#include "base/lsn.h"
#include "debezium/mapping.h"
#include "format/notes.h"
#include "format/tuple.h"
#include "types.h"

enum {
    PHRASES_PER_FIELD = 6
};

/* A style works out once what it will say of a column in every row. */
typedef struct {
    TypeClass class;
    Mapping mapping;
    bool required;
    Buf phrases[PHRASES_PER_FIELD];
} Field;

typedef struct {
    Relation *relation;
    Notes notes;     /* without columns unless `annotated` */
    Buf notes_frame; /* which they borrow from */
    bool annotated;
    Lsn copied_at; /* changes that commit before this are in the rows already written */

    /* The style's, from the table's first use. */
    Field *fields;
    bool hidden;
    Buf label;
    Buf primary_key;
    Buf key_schema;
    Buf value_schema;

    /* From keys_prepare(). The names are borrowed, and may be those of its root. */
    uint16_t *key;
    size_t key_count;
    const char *schema;
    const char *name;
    char *topic;
} Table;

typedef struct {
    OidMap by_oid;
    iconv_t converter; /* NULL if the stream's text needs none */
} Tables;

/* One row at a time. */
typedef struct {
    Value values[MAX_COLUMNS];
    Buf converted;
} Row;

void tables_set_encoding(Tables *tables, const char *encoding);
void tables_free(Tables *tables);

/* These take a RELATION and a NOTES frame. */
void tables_describe(Tables *tables, const Frame *frame);
void tables_annotate(Tables *tables, const Frame *frame);

/* Without notes, as much as the stream itself tells. */
ValueNote table_value_note(const Table *table, size_t column);

/* Has the table prepared anew before its next use. */
void table_forget_phrases(Table *table);

/* Appends text of the stream. */
void tables_convert(const Tables *tables, Bytes text, Buf *out);

/* Reads the tuple at the cursor, and returns its values. */
const Value *row_read(Row *row, const Tables *tables, const Table *table, Cursor *tuple);

#endif
