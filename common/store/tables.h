/*
 * The states of a target's tables, for whoever writes to them. A table that is not current has its
 * changes passed over, but one that is copied with the stream stopped has to be finished before any
 * can follow. A list of tables is the source's OIDs between commas.
 *
 * A table that is copied `beside` the stream has a stream of its own once its rows are in. That
 * moves the table's copied_at as the job's moves the job's position, each in the transaction that
 * has the changes. Between two transactions, the job's stream takes over a table that is no longer
 * behind it. So each change is applied by one of them, and a kill only costs the copy.
 */
#ifndef PGS_STORE_TABLES_H
#define PGS_STORE_TABLES_H

#include "format/relation.h"
#include "store/state.h"

/*
 * The table pgs.relation, for a command that only reads and so may meet the first version.
 */
#define SQL_TABLES                                                                                 \
    "(SELECT job, source_oid, schema_name, table_name, filled, copying_at, copied_rows,"           \
    "  source_bytes, nullif(copied_at, 'FFFFFFFF/FFFFFFFF') AS copied_at,"                         \
    "  coalesce(j->>'state', " SQL_FIRST_STATE ") AS state,"                                       \
    "  j->>'ours' IS DISTINCT FROM 'false' AS ours, j->>'beside' = 'true' IS TRUE AS beside"       \
    " FROM pgs.relation r, to_jsonb(r) j) AS relation"

/* The assignments that send a row of pgs.relation back to waiting. */
#define SQL_WAITS "state = 'waiting', copied_at = NULL, copying_at = NULL, beside = false"

/*
 * Maps OIDs to Lsn: where each table's changes are to be applied from, or LSN_NEVER if they are
 * not. That is for the job's stream; or, given a snapshot, for the one that catches up from it.
 */
OidMap tables_read_positions(Conn *target, Lsn beside);

/* The name of a table that is not current, newly allocated; or NULL. */
char *tables_find_unfinished(Conn *target);

/*
 * The position from which all tables are whole: the latest copy's, or LSN_NEVER while one is due.
 * None is for a table that the source has dropped.
 */
Lsn tables_whole_at(Conn *target);

/* For the job's stream itself, or for a run that has none. */
void tables_mark_waiting(Conn *target, const char *oids);

/* These are no longer published, and get no copy; their changes before `position` stay unapplied.
 */
void tables_give_up(Conn *target, const char *oids, Lsn position);

/*
 * Before DDL that commits at this position: if any of these tables, or with NULL any at all, has
 * rows that a copy beside the stream has taken past it or is still bringing, calls that copy off.
 */
bool tables_call_off(Conn *target, const char *oids, Lsn commit_lsn);

typedef struct {
    bool changed;    /* the stream has taken over some tables, or let go of some */
    bool waiting;    /* for a copy to be started */
    Lsn catching_up; /* the position of those that still are; LSN_NONE if none is */
} Handover;

/* For the job's stream, between transactions and at this position. */
Handover tables_hand_over(Conn *target, Lsn position);

/* Moves the tables that catch up from snapshot $2, from position $3 to $4; $1 is the job. */
extern char tables_advance_sql[];

/* Whether all the rows of this partitioned table are in partitions that the job has filled. */
bool tables_have_all_rows_of(Conn *target, const char *root);

bool tables_has(Conn *target, uint32_t oid);

/* For a table that needs no copy after all: its changes apply from this position. */
void tables_mark_current(Conn *target, uint32_t oid, Lsn position);

/* Has any other table of this one's name wait. */
void tables_displace_namesakes(Conn *target, const Relation *relation);

void tables_remove(Conn *target, uint32_t oid);

/* The tables setting that the job began with, newly allocated; or NULL. */
char *tables_read_patterns(Conn *target);

/* All of the job's tables, newly allocated. */
char *tables_list_oids(Conn *target);

/*
 * Rows of (the source's OID, the name to show, the table as FROM takes it or NULL if it is gone).
 */
PGresult *tables_list_on_target(Conn *target);

/*
 * The tables with rows, from `handle` down, that a copy is going to replace, as rows of (the name
 * as SQL, the source's OID of that copy). `above` lists the ids of roots that it may come through.
 */
PGresult *tables_list_stale_below(Conn *target, const char *handle, const json_t *above);

#endif
