/* What `check` tells of a filter: the columns that it lets through, and the rows of its subset. */
#ifndef PGS_ADMIN_EXPOSURE_H
#define PGS_ADMIN_EXPOSURE_H

#include <jansson.h>

#include "pg/findings.h"

/* True if the settings are a clone's, which it then completes. */
bool exposure_is_of_clone(Settings *settings);

/*
 * An array of {schema, table, rows, unmasked, partly_masked}. `rows` is null for a table that comes
 * whole. Without a filter, NULL.
 */
json_t *exposure_survey(Conn *source);

/* All that `check` does for a clone. It returns the survey, unless a finding is in the way. */
json_t *exposure_check_clone(Findings *findings, Conn *source, Conn *target);

void exposure_print(const json_t *survey);

#endif
