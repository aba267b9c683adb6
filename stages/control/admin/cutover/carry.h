/*
 * What the stream does not carry: sequences, unlogged tables, extensions' tables and large objects.
 *
 * Each item has a digest of its contents. Comparing two manifests shows a write that no stream
 * would, and the stored digests let a second cutover leave alone what the first has done.
 */
#ifndef PGS_CUTOVER_CARRY_H
#define PGS_CUTOVER_CARRY_H

#include "cutover.h"

typedef struct {
    char *name; /* as SQL: a relation's name, or a large object's OID */
    char *digest;
} Item;

typedef struct {
    Item *items; /* in a fixed order */
    size_t count;
} Items;

typedef struct {
    Topic topic;
    const char *noun;
    const char *verb; /* for the report */
    bool whole_only;  /* nothing ties it to a job of only some tables */

    /* Rows of (OID, name, the GRANT that reading it needs or NULL). $1: NULL, or the tables. */
    const char *list_sql;
    const char *digest_sql; /* of the item `m.oid`; NULL if it takes a call of digest() */

    /* NULL if that server has no such item, or an empty one. */
    char *(*digest)(Conn *conn, const char *name);

    /* Returns true if it has changed the target. `frozen` sees the source as the manifest did. */
    bool (*carry)(Cutover *cutover, Conn *frozen, const Item *item);

    /* Removes what an earlier cutover carried and the source has lost since; may be NULL. */
    void (*prune)(Cutover *cutover, const Items *items);
} CarriedKind;

extern const CarriedKind sequences;
extern const CarriedKind unlogged_tables;
extern const CarriedKind extension_tables;
extern const CarriedKind large_objects;

enum {
    CARRIED_KINDS = 4
};

typedef struct {
    Items of[CARRIED_KINDS];
} Manifest;

/* Finds what the source's role may not read, and what must stay behind. */
void carry_survey(Cutover *cutover);

Manifest manifest_read(const Cutover *cutover, Conn *source);
void manifest_free(Manifest *manifest);

/* Names an item that is not the same in both, newly allocated; or NULL. */
char *manifest_difference(const Manifest *before, const Manifest *after);

/* Passes over the items that are as in `done`, which has been carried already and may be empty. */
void carry_all(Cutover *cutover, Conn *frozen, const Manifest *manifest, const Manifest *done);

/*
 * For a kind whose items are overwritten. If this one is due and nothing would be lost, `overwrite`
 * runs in a transaction on the target, which also records it.
 */
bool carry_replace(Cutover *cutover, Conn *frozen, const CarriedKind *kind, const Item *item,
                   void (*overwrite)(Cutover *, Conn *, const char *));

#endif
