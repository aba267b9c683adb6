/*
 * Keeps changes from getting ahead of the schema. Most DDL sends nothing, so the guard compares the
 * source's fingerprints with those of the reading: when a table is described, and from time to
 * time. Once they differ the stream must end, so that the job can take another reading; unless all
 * that has happened is that tables have come, and the job can take those in meanwhile.
 *
 * It also knows the event trigger's messages from any others of the same prefix.
 */
#ifndef PGS_STREAM_GUARD_H
#define PGS_STREAM_GUARD_H

#include "base/oidmap.h"
#include "format/changes.h"
#include "schema/description.h"
#include "source/trigger.h"

typedef struct {
    const Settings *settings;
    json_t *reading; /* without one, everything is let through */
    OidMap fingerprints;
    OidMap only; /* a set: the tables that matter, unless it is empty */
    bool told;   /* of newcomers, and they are not known to be in the reading yet */
    Lsn read_at;
    Conn *source;
    bool following;
    TriggerKey key;
    bool watches_enums;
    Lsn enums_checked_at;
    int64_t refreshed_ms;
    int64_t interval_ms;
    int64_t due_ms;
    int64_t pulse_cost_us;
    int64_t report_ms; /* when the retained WAL is next to be reported */
    int64_t rested_ms; /* when the source has had its rest from the last check */
    bool tripped;
} Guard;

/* Takes the reading, which may be NULL. */
Guard guard_new(Conn *source, json_t *reading);
void guard_free(Guard *guard);

/* An ordinary connection to the source, which is opened when it is first needed. */
Conn *guard_source(Guard *guard);

/* These two are for a transaction's Relation and Commit messages, before they are passed on. */
void guard_check_table(Guard *guard, const Begin *transaction, uint32_t oid);
void guard_check_enums(Guard *guard, const Begin *transaction);

/* A column has a type that is not built in, and may be an enum. */
void guard_note_type(Guard *guard);

bool guard_trusts(const Guard *guard, const Begin *transaction, Bytes content);

/* Someone waits for this position, so a check is due at once unless the reading has seen it. */
void guard_hurry(Guard *guard, Lsn position);

/* The same for DDL, but only once the source has rested: a migration may have thousands. */
void guard_note_ddl(Guard *guard, Lsn position);

/* Between transactions: checks all fingerprints if that is due, and reports the retained WAL.
 * Returns the milliseconds until it is due again. */
int64_t guard_tick(Guard *guard);

#endif
