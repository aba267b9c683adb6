/*
 * The old rows of a table that is being copied again, which wait in pgs.kept for the sake of the
 * target's own columns. They are text, in the order of the column numbers. `bound_to` is the name,
 * as SQL, of the target's table that they are rows of.
 */
#ifndef PGS_STORE_KEPT_H
#define PGS_STORE_KEPT_H

#include "pg/conn.h"

/* Saves the rows of `scan`, less the columns whose numbers are listed in `unneeded`. */
void kept_save(Conn *target, const char *bound_to, const char *scan, const char *unneeded);

/*
 * The table that a copy of the source's one goes to, newly allocated; NULL unless it has columns of
 * the target's own, as far as the schema's description tells.
 */
char *kept_find_table(Conn *target, const char *source_oid);

bool kept_has_rows(Conn *target, const char *bound_to);

/* True if some row has a value in the column of this number. */
bool kept_has_values(Conn *target, const char *bound_to, uint32_t column);

/* A name for a table that this session may make for the new rows, newly allocated. */
char *kept_stage_name(const Conn *target);

/*
 * For FROM, newly allocated: each row `a.new` of the stage, with the old row `k` of the same key,
 * if any. A key has a comma before each expression, of the stage's row `s` or of the old `fields`.
 * The statement's $1 and $2 must be the job and the table.
 */
char *kept_pairing_sql(const char *stage, const char *new_key, const char *old_key);

/*
 * One row of two lists, with a comma before each item: the names of the saved columns whose numbers
 * are not in `streamed`, and their values in `k`.
 */
PGresult *kept_own_columns(Conn *target, const char *bound_to, const char *streamed);

void kept_release(Conn *target, const char *bound_to);

#endif
