/* What all parts of pgs-apply share: the target, the job on it, and the stream's tables. */
#ifndef PGS_APPLY_APPLIER_H
#define PGS_APPLY_APPLIER_H

#include "format/header.h"
#include "store/readings.h"
#include "store/state.h"
#include "store/tables.h"
#include "table.h"

typedef struct {
    Settings *settings; /* the stream names the job, unless they do */
    Conn *target;
    Header header; /* of the current stream */
    Lsn read_to;   /* for bookmark_check_history() */
    Job job;
    bool outdated_timeline; /* nothing new may be taken from this stream */
    OidMap tables;          /* of Table, as the stream last described them */
    OidMap copies;          /* as tables_read_positions() gives them */
    OidMap bindings;        /* as objects_read_bindings() gives them, while names are in doubt */
    json_t *renames;        /* as objects_read_renames() does, likewise; or NULL */
    bool has_unfinished_tables;
    bool tables_moved; /* or may have, since the supervisor was last told */
    Lsn told_at;       /* the position then */
    Lsn beside;        /* the snapshot whose tables alone this is for; LSN_NONE for the job's own */
    size_t beside_count;
    Lsn work_due_at; /* steps, or changes to the schema, are waiting for this position */

    ReadingSummary reading; /* the last that the target has had */
    Buf asked;              /* SQL that the user must run */

    struct {
        bool any;
        int64_t due_ms;
        char *pulse; /* the target's, at the last try */
    } undone;        /* see undone.h */

    struct {
        uint64_t transactions;
        uint64_t set_wise;
        uint64_t in_order;
    } applied;
} Applier;

/* Takes in a RELATION frame of this transaction. Returns the Table that it replaces, or NULL. */
Table *applier_add_table(Applier *applier, const Frame *relation, Lsn commit_lsn);

/* These read again from the target what their names say. */
void applier_read_copies(Applier *applier);
void applier_load_reading(Applier *applier);

/* Exits with a passing fault if anyone else has changed the job since it was read. */
void applier_check_job(Applier *applier);

/* Reads what the server has sent unasked. True if the job has been changed, and needs a check. */
bool applier_is_notified(Applier *applier);

void applier_close(Applier *applier);

#endif
