/* How a job on a target stands to a cutover, to its twin in the other direction, and to a fanout.
 */
#ifndef PGS_STORE_STANDING_H
#define PGS_STORE_STANDING_H

#include "format/relation.h"
#include "pg/conn.h"

/* How far a cutover has come that is still under way, or was killed. */
typedef enum {
    CUTOVER_IDLE,
    CUTOVER_FENCING,   /* any fence on the source is that cutover's */
    CUTOVER_SWITCHING, /* the job is marked as cut over, and the application may be on either side
                        */
} CutoverStep;

typedef struct {
    CutoverStep step;
    Lsn reverse_from; /* where the application's writes to the target begin; LSN_NONE if no twin is
                         to take them */
    bool is_reverse;  /* a cutover of its twin has made it */
    bool dormant;     /* and has not finished, so the slot still has the twin's own writes */
    bool fanned_out;  /* its slot is a fanout's */
} Standing;

/* All zeros if there is no such job. */
Standing standing_read(Conn *target);

void standing_set_step(Conn *target, CutoverStep step);
void standing_set_fanned_out(Conn *target, bool fanned_out);

/* In the transaction that marks the job as cut over, which has locked it. */
void standing_note_reverse(Conn *target);

/* For a job that has just been registered. `publication` is its twin's, or NULL for an own one. */
void standing_make_dormant(Conn *target, const char *publication);

/* That publication, newly allocated; or NULL. */
char *standing_read_twin_publication(Conn *target);

/* For a dormant job, once it has a publication. */
void standing_set_publication(Conn *target, uint32_t oid);

/* Makes a table whose rows are there already one of a dormant job's. */
void standing_adopt_table(Conn *target, const Relation *relation);

/* The target's OIDs of these tables of the job and of their partitions, newly allocated. */
char *standing_list_landed(Conn *target, const char *source_oids);

/* Lets a dormant job run from this position, knowing what its twin's cutover has carried. */
void standing_wake(Conn *target, Conn *twins_target, Lsn position);

#endif
