/*
 * Names as psql takes them: folded to lowercase unless in double quotes, with * and ? as wildcards.
 * Each is read into a pattern for LIKE.
 */
#ifndef PGS_BASE_PATTERN_H
#define PGS_BASE_PATTERN_H

#include "base/buf.h"

/* Reads one name, and returns what follows it; NULL if there is none. */
const char *pattern_read_name(const char *text, Buf *like);

/* The start of the next pattern in a list, or NULL at its end. */
const char *pattern_next(const char *list);

/*
 * Reads `schema.table` from a list, or `table` for that name in any schema, and returns what
 * follows. Exits if it is invalid.
 */
const char *pattern_read_table(const char *start, Buf *schema, Buf *table);

/* As LIKE would, for a name in UTF-8. */
bool pattern_matches(const char *like, const char *name);

/* The one name that matches, newly allocated; NULL if the pattern has a wildcard. */
char *pattern_only_match(const char *like);

#endif
