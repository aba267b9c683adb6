/* What a cutover asks of a job's state on its target, and what it leaves there. */
#ifndef PGS_STORE_CUTOVERS_H
#define PGS_STORE_CUTOVERS_H

#include "pg/conn.h"

/* The time of the job's last commit, newly allocated; NULL if that is before `time`. */
char *cutovers_find_commit_since(Conn *target, const char *time);

/* A row for each transaction that was skipped, with its position. */
PGresult *cutovers_list_skipped(Conn *target);

/* One cutover of a job runs at a time, until its session ends. False after that long a wait. */
bool cutovers_lock(Conn *target, int64_t wait_ms);

/* Marks the job as cut over at that time, unless it is already. */
void cutovers_mark(Conn *target, const char *time);

/* True if the job has been cut over since its last commit. */
bool cutovers_is_latest(Conn *target);

/* The target's snapshot at the mark, newly allocated; or NULL. */
char *cutovers_read_snapshot(Conn *target);

/* Takes the mark away, and has the tables that were written to wait for a copy. */
void cutovers_undo(Conn *target, const char *written);

/* The digests of an item as it was last carried, newly allocated; both NULL if it never was. */
typedef struct {
    char *source_digest;
    char *target_digest;
} Carried;

Carried cutovers_read_carried(Conn *target, const char *kind, const char *name);

void cutovers_note_carried(Conn *target, const char *kind, const char *name,
                           const char *source_digest, const char *target_digest);

/*
 * Forgets the items of this kind that `kept` does not list. In the same statement it runs
 * `removal`, a query that finds them in `gone (name, target_digest)`.
 */
void cutovers_prune_carried(Conn *target, const char *kind, const char *kept, const char *removal);

#endif
