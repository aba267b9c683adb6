/*
 * Decides whether a column that no rule covers may pass. Beside masked columns it may only if it is
 * known to be old, and the stream, which has names and no numbers, cannot always show that.
 */
#ifndef PGS_FILTER_ADMIT_H
#define PGS_FILTER_ADMIT_H

#include <jansson.h>

#include "lsn.h"
#include "sieve.h"

/* What is known besides the stream's own descriptions. */
typedef struct {
    json_t *look;   /* or NULL; whoever took it has held the source's columns to the rules */
    Lsn commit_lsn; /* of the latest transaction to begin */
} Evidence;

/*
 * Exits with PGS_EXIT_CONFLICT unless every column may pass. `previous` is the table's last sieve
 * in this stream, or NULL; `vetted` is as for sieve_new().
 */
void admit_columns(const Sieve *sieve, const Sieve *previous, const Relation *vetted,
                   const Evidence *evidence);

#endif
