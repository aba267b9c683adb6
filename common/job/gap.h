/*
 * What has become of the source's schema since a reading, by the fingerprints alone. See reading.h.
 */
#ifndef PGS_JOB_GAP_H
#define PGS_JOB_GAP_H

#include <jansson.h>

#include "source/fingerprints.h"

/* Each includes those before it. */
typedef enum {
    GAP_NONE,
    GAP_NEWCOMERS, /* nothing that the stream has to wait for */
    GAP_CHANGES,
} Gap;

/* With `at_all`, fingerprints that have merely aged are a gap too. */
Gap gap_since(const json_t *reading, Conn *source, bool at_all);
Gap gap_between(const Settings *settings, const json_t *earlier, const json_t *later);

/* True if any of these tables has changed between the two. `earlier` may be NULL. */
bool gap_touches(const json_t *earlier, const json_t *later, const OidMap *tables);

/* True if a table may now have a column that the reading has not held to the filter's rules. */
bool gap_hides_columns(const json_t *reading, Conn *source);

#endif
