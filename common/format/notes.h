/*
 * The NOTES frame: what the source's catalog says of a table's columns, and pgoutput does not. It
 * follows the table's RELATION frame, has a note for each column of that, and lapses with it.
 */
#ifndef PGS_FORMAT_NOTES_H
#define PGS_FORMAT_NOTES_H

#include "format/frame.h"

/* Both names are empty if the type has been dropped. */
typedef struct {
    uint32_t oid;
    const char *name;     /* "varchar" */
    const char *sql_name; /* "character varying(20)" */
} TypeNote;

typedef struct {
    uint16_t number; /* attnum; 0 if the column has been dropped or renamed */
    bool not_null;
    bool in_primary_key;
    const char *default_sql; /* or empty */
    TypeNote type;
    TypeNote base; /* the type that a domain is directly over; or the same again */
} ColumnNote;

typedef struct {
    uint32_t relation;
    ColumnNote *columns;
    size_t count;
} Notes;

void notes_put(Buf *out, const Notes *notes);

/* The strings borrow from the frame; `columns` is the caller's to free. */
Notes notes_parse(const Frame *frame);

#endif
