/* The RELATION frame: a table's name and columns, for the rows that follow it in its stream. */
#ifndef PGS_FORMAT_RELATION_H
#define PGS_FORMAT_RELATION_H

#include "base/oidmap.h"
#include "format/frame.h"

/* Where a job keeps its state on a target. It is never replicated. */
#define STATE_SCHEMA "pgs"

enum {
    FIRST_USER_OID = 10000, /* lower OIDs mean the same on every server */
};

typedef enum {
    IDENTITY_DEFAULT = 'd',
    IDENTITY_INDEX = 'i',
    IDENTITY_FULL = 'f', /* every column is a key column, and rows may repeat */
    IDENTITY_NOTHING = 'n',
} Identity;

typedef struct {
    char *name;
    bool is_key;
    uint32_t type_oid;
    int32_t typmod;
    char *type_schema; /* these two name the type, or a domain's base type; */
    char *type_name;   /* both are empty below FIRST_USER_OID */
} Column;

typedef struct {
    uint32_t oid;
    char *schema;
    char *name;
    Identity identity;
    bool binary; /* values are in their types' binary form, not text */
    Column *columns;
    size_t column_count;
} Relation;

void relation_put(Buf *out, const Relation *relation);
Relation *relation_parse(const Frame *frame);

/* Takes a Relation, or NULL; the type suits oidmap_clear(). */
void relation_free(void *relation);

/* False if nothing names the rows, so that only inserts can be replicated. */
bool relation_has_key(const Relation *relation);

/* The index of the column, or -1. */
int32_t relation_column(const Relation *relation, const char *name);

/* Exits if the stream has not described this table. */
void *relation_lookup(const OidMap *described, uint32_t oid);

#endif
