/*
 * Rules go by name, so a change of the source's schema could uncover what they hide. A look lists
 * the ids of the tables and columns that have rules, and the next holds the schema to that list.
 *
 * Changes that are still on their way may have a column that the source has dropped since. If that
 * had a rule, or no look ever saw it, the list gains a doubt: the table's id, "@" and a position.
 */
#ifndef PGS_FILTER_RULED_H
#define PGS_FILTER_RULED_H

#include <jansson.h>

#include "lsn.h"
#include "oidmap.h"
#include "pg/conn.h"

/*
 * Fills in the look's `ruled`, and adds to its `copied` each table with a new column to mask. Exits
 * with PGS_EXIT_CONFLICT if a table has changed, between the two maps of stamps, and now has
 * something uncovered: a new column beside ruled ones, or what had a rule under another name.
 */
void ruled_review(json_t *look, const json_t *last, Conn *source, const OidMap *then,
                  const OidMap *now);

/* True if a transaction that commits there may have such a column. `look` may be NULL. */
bool ruled_doubts(const json_t *look, uint32_t table, Lsn commit_lsn);

#endif
