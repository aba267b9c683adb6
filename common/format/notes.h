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

/* What a value is made of, under all domains; for an array, its elements. */
typedef struct {
    uint32_t oid; /* 0 if it is not known */
    const char *name;
    int32_t typmod;
    bool is_array;
    bool is_enum;
    const char *labels; /* an enum's, between commas */
} ValueNote;

typedef struct {
    uint16_t number; /* attnum; 0 if the column has been dropped or renamed */
    bool not_null;
    uint8_t key_place;       /* in the primary key, from 1; or 0 */
    const char *default_sql; /* or empty */
    TypeNote type;
    TypeNote base; /* the type that a domain is directly over; or the same again */
    ValueNote value;
} ColumnNote;

typedef struct {
    uint32_t relation;
    ColumnNote *columns;
    size_t count;
    uint8_t
        key_size;    /* the primary key's columns, even if the stream lacks some; 0 if deferrable */
    uint32_t root;   /* for a partition; or 0 */
    uint32_t leaves; /* the root's partitions that can hold rows */
    const char *root_schema;
    const char *root_name;
} Notes;

void notes_put(Buf *out, const Notes *notes);

/* The strings borrow from the frame; `columns` is the caller's to free. */
Notes notes_parse(const Frame *frame);

#endif
