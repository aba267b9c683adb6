/*
 * Takes the target's sequences as far as the source's. pgs-apply keeps them past the keys that it
 * sees; this is for values that reach the rows in any other way, or none.
 */
#ifndef PGS_JOB_COUNTERS_H
#define PGS_JOB_COUNTERS_H

#include "base/oidmap.h"
#include "pg/conn.h"
#include "pg/patterns.h"

/*
 * A FROM clause of the sequences `c`, in schemas `n`, of the tables that $1 lists: those that they
 * or their partition roots own, or use in defaults. With NULL, of all.
 */
#define SQL_FROM_SEQUENCES                                                                         \
    " FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid"                                        \
    "  JOIN pg_namespace n ON n.oid = relnamespace"                                                \
    " WHERE " SQL_IS_USER_SCHEMA " AND ($1::text IS NULL OR c.oid IN ("                            \
    "  WITH job (oid) AS (SELECT unnest(t || ARRAY(SELECT pg_partition_ancestors(t)::oid))"        \
    "   FROM unnest(string_to_array($1, ',')::oid[]) t)"                                           \
    "  SELECT objid FROM pg_depend WHERE (classid, refclassid) = (c.tableoid, c.tableoid)"         \
    "   AND refobjid IN (TABLE job)"                                                               \
    "  UNION SELECT refobjid FROM pg_depend JOIN pg_attrdef d"                                     \
    "   ON (classid, objid) = (d.tableoid, d.oid) WHERE adrelid IN (TABLE job)))"

/* What earlier rounds have learnt. `SequenceWatch w = {0}` knows nothing. */
/* Of sequence `s`: its schema and name, then those of the table and column that own it, if any. */
#define SQL_SEQUENCE_NAMES                                                                         \
    "sn.nspname, s.relname, tn.nspname, t.relname, attname FROM pg_class s"                        \
    "  JOIN pg_namespace sn ON sn.oid = s.relnamespace"                                            \
    "  LEFT JOIN pg_depend ON (classid, objid, refclassid) = (s.tableoid, s.oid, s.tableoid)"      \
    "   AND deptype IN ('a', 'i')"                                                                 \
    "  LEFT JOIN pg_class t ON t.oid = refobjid"                                                   \
    "  LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace"                                       \
    "  LEFT JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)"

typedef struct {
    char *epoch;     /* of both sides' catalogs; the rest lapses with it */
    PGresult *lists; /* of the OIDs of the job's sequences on the source */
    OidMap values;   /* as text, those that the target has been given */
} SequenceWatch;

/* One round. Returns false if it had to leave some out, as for a lock. */
bool sequences_keep_up(SequenceWatch *watch, Conn *source, Conn *target);

void sequence_watch_free(SequenceWatch *watch);

#endif
