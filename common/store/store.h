/*
 * A job's stored state, wherever it is kept. The sink decides where:
 *
 *   a target              in its schema "pgs"; state.h has what only a target needs
 *   an archive or a file  in small files beside the data
 *   a command             on the source, in the comment on the job's own publication
 *   stdout                nowhere but in the process
 *
 * The job's name comes from the job setting. A list of tables is their OIDs between commas.
 */
#ifndef PGS_STORE_STORE_H
#define PGS_STORE_STORE_H

#include <jansson.h>

#include "base/oidmap.h"
#include "pg/conn.h"
#include "store/states.h"

typedef struct Store Store;

/* The first that is given of the target, archive, output and exec settings; else a command. */
SinkKind store_find_sink(const Settings *settings);

/* The same, after forgetting all of them but the one that was given the most directly. */
SinkKind store_choose_sink(Settings *settings);

Store *store_open(const Settings *settings, SinkKind sink);

/* The same, but NULL if its server cannot be reached. */
Store *store_try_open(const Settings *settings, SinkKind sink, Failure *why);
void store_close(Store *store);

const Settings *store_settings(const Store *store);

SinkKind store_sink(const Store *store);

/* Words that tell this sink from others, for the source to keep; newly allocated. */
char *store_name_sink(Store *store);

/* The session with the server that keeps the state; NULL for a folder. */
Conn *store_conn(const Store *store);

/* False if the state will be gone with this process, for want of a place to keep it. */
bool store_lasts(Store *store);

/* One run has a job at a time, until its process ends. False if another still has after a wait. */
bool store_claim(Store *store, int64_t wait_ms);
bool store_is_claimed(Store *store);

/* Has the run that holds the claim give up its attempt. A folder has no means to. */
void store_interrupt(Store *store);

/*
 * For a run, whenever the socket is readable or else from time to time. Exits if the claim is lost,
 * and returns true if another command may have asked for a copy.
 */
bool store_poll(Store *store);
int store_socket(const Store *store); /* -1 if there is none */

/* A folder knows its job's name, and gives it to the job setting. */
Job store_read(Store *store);

/* Records a new job; or, if the header has a start, that a job has reached its sink. */
void store_begin(Store *store, const Header *header);

/* The slot that stands for a command's state where that cannot last, newly allocated; or NULL. */
char *store_find_marker(Store *store);

/* False if there is nothing for store_forget() to remove. */
bool store_keeps_job(Store *store);

/* Removes the state, and none of the sink's data. */
void store_forget(Store *store);

/* The last reading of the schema that has reached the sink, or NULL. See job/reading.h. */
json_t *store_load_reading(Store *store);

/* For a reading that no stage has to deliver. */
void store_keep_reading(Store *store, const json_t *reading);

/* Maps OIDs to StoredTable. Only a target lists the tables that are current. */
OidMap store_read_tables(Store *store);

/* Has these StoredTables wait for a copy. One that is known only ever gains `ours` or `filled`. */
void store_request_copies(Store *store, const OidMap *tables);

/*
 * Moves those of the tables that are in one state to another, and returns how many. `tables` may be
 * NULL for all. `snapshot` is that of their copy. A target's tables are moved only if their copy
 * runs beside the stream; otherwise pgs-apply moves them, in the transaction that has their rows.
 */
size_t store_move_tables(Store *store, const char *tables, TableState from, TableState to,
                         Lsn snapshot);

/* These are for `status`. `reason` completes "a copy is waiting for", and is NULL once none is. */
void store_note_failure(Store *store, const Failure *failure);
void store_note_wait(Store *store, const char *reason);

/* Adds to the counts of a job whose sink is SINK_COMMAND. */
void store_count_deliveries(Store *store, Deliveries more);

/*
 * What else is known of a job that exists. It changes nothing, and reads every version.
 *
 *   last_commit_at, cutover_at, lag_seconds, steps_left, skipped, last_error, waits_for, blocked,
 *   delivered, retries, dead_letters, conflicts, skipped_changes
 *               as `status` has them; any may be missing
 *   stopped_by  the exit code of the failure that ended the last run, if nothing has happened since
 *   stalled     a recipient has been taking nothing for a while
 *   cut_short   a cutover has neither finished nor been taken back, and is not under way
 *   tables      as `status` has them, with `oid` and without `percent`
 */
json_t *store_report(Store *store, const Job *job);

/* The commit positions of the transactions that have been skipped, as an array of text. */
json_t *store_read_skips(Store *store);

/* Has the job pass over a transaction. A target refuses any but the one that has stopped it. */
void store_skip(Store *store, Lsn commit_lsn);

/* Only for a target: the same for the one change at fault. False if that was asked already. */
bool store_skip_change(Store *store, Lsn commit_lsn);

#endif
