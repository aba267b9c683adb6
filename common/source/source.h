/* Who the source is, where its log ends, and the state of the job's slot. */
#ifndef PGS_SOURCE_SOURCE_H
#define PGS_SOURCE_SOURCE_H

#include "format/header.h"
#include "pg/conn.h"

/*
 * Fills in a header, but for its content and start, and leaves both connections speaking its
 * encoding, for which NULL means the source's own. If there is no such publication its OID is 0.
 */
Header source_describe(Conn *source, Conn *walsender, const char *publication,
                       const char *encoding);

/* True if it is not that database. A role that may not see the system's id goes by the OID. */
bool source_is_other(Conn *source, uint64_t system_id, uint32_t database_oid);

/* For a later connection: exits with a passing fault if it has reached some other server. */
void source_require_same(Conn *walsender, const Header *header);

/* Exits with PGS_EXIT_CONTINUITY if the header's publication is missing. */
void source_require_publication(const Header *header);

/* SQL for the end of the log, which is good enough to measure distances by. */
#define SQL_END_OF_LOG                                                                             \
    "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() " \
    "END"

/* A position that all commits so far precede, and that a stream will reach unaided. */
Lsn source_mark_now(Conn *source);

/* The until setting as a position that a stream can reach; LSN_NEVER if it is not set. */
Lsn source_resolve_until(Conn *source);

typedef struct {
    bool exists;
    bool ours;            /* logical, on pgoutput, and in this database */
    bool lost;            /* invalidated */
    bool syncing;         /* a standby's copy, of no use before promotion */
    const char *why_lost; /* a sentence */
    uint32_t active_pid;
    Lsn confirmed; /* LSN_NONE while it is being created */
    Lsn restart;
} Slot;

Slot slot_read(Conn *source, const char *name);

/* Exits, as a rule with PGS_EXIT_CONTINUITY, unless the slot can be streamed from. */
void slot_require_usable(const Slot *slot, const char *name);

/* The copy starts where the slot stands. The slot may be in use. */
void slot_copy(Conn *conn, const char *name, const char *copy, bool temporary);

/* Ends whatever session holds the slot, if the role may. */
void slot_evict(Conn *source, const char *name);

/* The same, and drops the slot if it exists. */
void slot_drop(Conn *source, const char *name);

/* The search_path that its functions may count on, newly allocated. */
char *source_read_path(Conn *source);

#endif
