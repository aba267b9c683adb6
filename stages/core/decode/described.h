/* The tables and types that pgoutput has described so far. */
#ifndef PGS_DECODE_DESCRIBED_H
#define PGS_DECODE_DESCRIBED_H

#include "base/cursor.h"
#include "format/relation.h"

typedef struct {
    Relation *relation;
    uint32_t partition; /* that the change in hand is to, if the server has just said so; or 0 */
    bool hidden;        /* a job's own state, which is not passed on */
    bool changed;       /* since it was last written */
    Buf written;        /* the last RELATION frame for it */
} Table;

typedef struct {
    OidMap types;
    OidMap tables;
    uint32_t recent[2]; /* the last two tables described since any was used, newest first */
} Catalog;

void catalog_clear(Catalog *catalog);

/*
 * Ends an early transaction, by bringing back the catalog from before it. Its own descriptions
 * stand if it has committed. Either way the sink may or may not have had them, so those tables are
 * announced again.
 */
void catalog_restore(Catalog *catalog, Catalog *set_aside, bool committed);

/* These take the body of a Type or Relation message. */
void catalog_read_type(Catalog *catalog, Cursor *message);
void catalog_read_relation(Catalog *catalog, Cursor *message);

/* Some servers do not describe a table again when its schema is renamed. A DDL frame does. */
void catalog_read_ddl(Catalog *catalog, Bytes text);

/* The table that a change names. */
Table *catalog_use(Catalog *catalog, uint32_t oid);

/* Appends the table's RELATION frame, unless the last one still holds. */
void catalog_announce(Table *table, Buf *out);

#endif
