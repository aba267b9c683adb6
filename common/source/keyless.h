/*
 * Tables without a key. Publishing one would make its updates and deletes fail, so a job with its
 * own publication sets REPLICA IDENTITY FULL in the transaction that adds the table, and puts the
 * old identity back once the table has a key or no publication needs it.
 *
 * The job's ledger is the fourth line of its publication's comment, and so commits with each
 * change. Its words are "OID=d" and "OID=n" for a table whose identity was DEFAULT or NOTHING,
 * "OID=?" for one that waits to join, and "refuse" for a job that is to do none of this.
 */
#ifndef PGS_SOURCE_KEYLESS_H
#define PGS_SOURCE_KEYLESS_H

#include "base/oidmap.h"
#include "pg/conn.h"

/* An SQL condition: `c`, a row of pg_class, has no identity that its updates could be sent with. */
#define SQL_IS_KEYLESS                                                                             \
    "(relreplident <> 'f' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid"             \
    " AND indimmediate AND indisvalid"                                                             \
    " AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END))"

/* By the keyless setting, or else by what the job was last given. */
bool keyless_is_allowed(Conn *source);

/* Has the job's own publication, if there is one, remember the setting, if that is given. */
void keyless_keep_setting(Conn *source);

/* Keeps other jobs from changing any identity between these two. They may be nested. */
void keyless_lock(Conn *source);
void keyless_unlock(Conn *source);

/* Notes that this table is to join the publication. */
void keyless_enlist(Conn *source, const char *oid);

typedef enum {
    KEYLESS_DONE,
    KEYLESS_BUSY,    /* some table is in use, and worth another try */
    KEYLESS_REFUSED, /* some change is not allowed; a warning has said which */
} KeylessOutcome;

/* Does all that is due, and tries again for so long while a table is in use. */
KeylessOutcome keyless_tend(Conn *source, int64_t patience_ms);

/* `reason` says why the table keeps FULL, or is NULL. */
typedef void KeylessVisitor(const char *table, const char *reason);

/* For a job that is being removed. Exits if a table stays in use. `visit` may be NULL. */
void keyless_release(Conn *source, bool acting, KeylessVisitor *visit);

/* Maps the OIDs of the tables that have FULL from any job to "DEFAULT" or "NOTHING", allocated. */
OidMap keyless_read_lent(Conn *source);

#endif
