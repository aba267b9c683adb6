/* An exported snapshot, as a rule a slot's, which any number of sessions can read under. */
#ifndef PGS_SOURCE_EXPORT_H
#define PGS_SOURCE_EXPORT_H

#include "format/header.h"
#include "pg/conn.h"

typedef struct {
    char *name;
    char *slot; /* NULL if another process holds the snapshot */
    Lsn lsn;
    Header header;
    Conn *walsender; /* which holds the snapshot; NULL if another process does */
    Conn *keeper;    /* see idle.h; or NULL */
} Export;

/* Creates the job's slot or, if that exists or none is to be kept, a temporary one. */
Export export_create(Conn *source, bool keep_slot);

/* Who is told of a transaction that the slot is waiting for. */
typedef struct {
    void (*waiting)(void *context, const char *blocker);
    void *context;
} ExportWatch;

Export export_create_watched(Conn *source, bool keep_slot, ExportWatch watch);

/* For a reading that copies no rows: it needs no slot, and `lsn` is only some later position. */
Export export_create_inexact(Conn *source);

/*
 * For a clone: an ordinary transaction's snapshot, which needs no rights and works on a standby.
 * Its header has NO_PUBLICATION, and `lsn` is only some later position. `target` may be NULL.
 */
Export export_create_plain(const Settings *settings, const Conn *target);

bool export_is_plain(const Export *export);

/* The export as one word of letters, digits and punctuation, for the exported setting. */
char *export_token(const Export *export);
Export export_adopt(Conn *source, const char *token);

/* Starts a transaction that sees the snapshot. */
void export_begin(const Export *export, Conn *source);

/* Lets the source vacuum again. The slot stays. */
void export_end_snapshot(Export *export);

void export_close(Export *export);

#endif
