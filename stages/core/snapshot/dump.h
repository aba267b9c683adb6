/*
 * The source's schema as pg_dump lists it. Its custom format starts with a table of contents that
 * has each object's SQL and dependencies apart, which is more than its scripts or pg_restore tell.
 */
#ifndef PGS_SNAPSHOT_DUMP_H
#define PGS_SNAPSHOT_DUMP_H

#include "base/oidmap.h"
#include "source/export.h"

typedef enum {
    SECTION_NONE = 1, /* goes with the object that it is about, as a comment does */
    SECTION_PRE_DATA,
    SECTION_DATA,
    SECTION_POST_DATA,
} Section;

/* No string is NULL. */
typedef struct {
    uint32_t id;
    uint32_t oid;
    Section section;
    char *kind;
    char *schema;
    char *tag; /* the name; for a constraint, trigger or the like, after its table's */
    char *owner;
    char *access_method;
    char *create;
    char *drop;
    uint32_t *needs;
    size_t need_count;
} Entry;

typedef struct {
    Entry *entries; /* in an order that they can be created in */
    size_t count;
    OidMap by_id;
} Dump;

Dump dump_take(Conn *source, const Export *export);

/* Reads pg_dump's output, or exits. */
Dump dump_parse(Bytes archive);

void dump_free(Dump *dump);

#endif
