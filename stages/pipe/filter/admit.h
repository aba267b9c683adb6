/*
 * Decides what becomes of each table and column in the stream. Only what a rule names or the roster
 * knows may pass, and a rule holds on to what it has once covered, under any other name.
 */
#ifndef PGS_FILTER_ADMIT_H
#define PGS_FILTER_ADMIT_H

#include "schema/roster.h"

typedef struct {
    const Rules *rules;
    json_t *roster;
    OidMap catalog;   /* each table as the filter first met it */
    json_t *withheld; /* a set, of the ids whose latest description was held back */
} Gate;

/* For a filter that has no reading's roster: all that is in the catalog counts as known. */
void admit_catalog(const Settings *settings, Gate *gate);

/*
 * False if the table is left out. Otherwise it fills in each column's rule, or NULL. Exits with
 * PGS_EXIT_CONFLICT if something may not pass.
 */
bool admit_table(const Settings *settings, Gate *gate, const Relation *relation,
                 const Rule **of_columns);

/* True if its rows are left out. */
bool admit_no_rows(const Gate *gate, const Relation *relation);

/* Exits likewise if a known table is described with such a column, and so with its old rows' value.
 */
void admit_family(const Settings *settings, const Gate *gate, const json_t *family);

#endif
