/*
 * The state of a job that has no target, as one JSON object. The sink's position is not in it, nor
 * is the last reading.
 *
 *   version           1
 *   job, publication  their names
 *   publication_oid   which tells the job from a later one of its name
 *   start             the first position that the sink has reached
 *   recipient         "kafka" or "webhook"; a command has none
 *   address           see recipient_address()
 *   stalled_at        the position, while the recipient takes nothing
 *   delivered, retries, dead_letters
 *                     a recipient's counts
 *   tables            by OID, those that are not current, with the fields of StoredTable
 *   failure           at, code, message and hint, and the sink's position then
 *   waits_for         what a copy is waiting for
 *   skipped           the commit positions of the transactions that streams pass over
 */
#ifndef PGS_STORE_RECORD_H
#define PGS_STORE_RECORD_H

#include "store/backend.h"

/* NULL if there is none. Exits if it is of a later version. */
json_t *record_read(Store *store);

/* Fills in what the record, which may be NULL, knows of a job that has no bookmark. */
void record_describe(const json_t *record, Job *job);

Setting record_recipient(const json_t *record);
void record_count(Store *store, Deliveries more);

/* These are for a Backend. */
void record_begin(Store *store, const Header *header);
OidMap record_read_tables(Store *store);
void record_request_copies(Store *store, const OidMap *tables);
size_t record_move_tables(Store *store, const char *tables, TableState from, TableState to,
                          Lsn snapshot);
void record_note_failure(Store *store, const Failure *failure);
void record_note_wait(Store *store, const char *reason);
json_t *record_report(Store *store, const Job *job);
json_t *record_read_skips(Store *store);
void record_skip(Store *store, Lsn commit_lsn);

#define RECORD_MEMBERS                                                                             \
    .read_tables = record_read_tables, .request_copies = record_request_copies,                    \
    .move_tables = record_move_tables, .note_failure = record_note_failure,                        \
    .note_wait = record_note_wait, .report = record_report, .read_skips = record_read_skips,       \
    .skip = record_skip

#endif
