/*
 * Moves the target's sequences forward, and records each value that the job has set. A sequence
 * that still has such a value has not been used on the target, so a cutover may set it back.
 */
#ifndef PGS_STORE_SEQUENCES_H
#define PGS_STORE_SEQUENCES_H

#include "pg/query.h"

/* Of a row of pg_attribute. A partition's column may also be fed through a table above it. */
#define SQL_COLUMN_MAY_BE_FED "(atthasdef OR attidentity <> '') AND atttypid IN (20, 21, 23, 1700)"

/*
 * As SQL_FOR_EACH_TABLE, a row for each integer column that takes its default from a sequence: its
 * name, whether the sequence ascends, and a statement that takes that at least as far as its own
 * $1.
 */
extern const char *const sequences_of_tables_sql;

/* SQL that takes the table's sequences past its rows, newly allocated. */
char *sequences_catch_up_sql(const Settings *settings, const char *table);

/* For the sessions that run either. `writer` keeps those of one job from waiting for each other. */
void sequences_name_writer(Conn *target, const char *writer);

/*
 * `rows` is a list for VALUES: the quoted names of a table, a column (bare) and a sequence, and a
 * value. Advances the one that the column owns, or else the one named. False if any was locked.
 */
bool sequences_advance(Conn *target, const char *rows);

/* An SQL expression that changes with any DDL on a sequence that is not temporary. */
#define SQL_SEQUENCES_DIGEST                                                                       \
    "(SELECT sum(hashtext(s.xmin::text || c.xmin::text)) FROM pg_sequence s"                       \
    " JOIN pg_class c ON c.oid = seqrelid WHERE relpersistence <> 't')"

/* Changes whenever a sequence or a table may have come, gone or restarted. NULL after a cutover. */
char *sequences_read_epoch(Conn *target);

/* Returns the values that the job has given this sequence, as an array, and forgets them. */
char *sequences_take_given(Conn *target, const char *name);

#endif
