/*
 * The queries that make the target read what a change will need. Each takes, for each argument, a
 * text[] with an element for each of a lookup's rows.
 */
#ifndef PGS_APPLY_PROBE_H
#define PGS_APPLY_PROBE_H

#include "lookup.h"

/*
 * These read the catalog, and leave `sql` NULL if they cannot. `path` is the search_path that the
 * query will run under.
 */

/*
 * Reads each row that is to change, and the page of each B-tree or hash index where its new version
 * will go. `relation` is the name or OID of the table, or of one of its partitions.
 */
Form probe_pages(Conn *conn, const char *path, const Outline *table, const char *relation,
                 FrameKind kind);

/* Its second column is the OID of each row's partition, or NULL. It locks none of them. */
Form probe_partitions(Conn *conn, const char *path, const Outline *table);

#endif
