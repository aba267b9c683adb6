/*
 * Holds the source's schema to the rules at each reading. Rules go by name, and the roster by OID
 * and column number, so between them they tell what is new, what a rename would uncover, and whose
 * rules have changed. `last` is the last reading, or NULL for a new job, which takes what it finds.
 */
#ifndef PGS_JOB_RULED_H
#define PGS_JOB_RULED_H

#include <jansson.h>

#include "base/oidmap.h"
#include "pg/conn.h"

/*
 * Gives the reading its roster, and lists as `copied` the tables whose older rows no longer fit the
 * rules. Exits with PGS_EXIT_CONFLICT if anything would pass that neither a rule nor the last
 * roster allows, and otherwise as vet_rules() does. `fingerprints` are the reading's.
 */
void ruled_review(json_t *reading, const json_t *last, Conn *source, const OidMap *fingerprints);

/* Exits as that review would, were the table published. */
void ruled_review_newcomer(const json_t *last, Conn *source, uint32_t oid);

bool ruled_was_omitted(const json_t *last, uint32_t oid);

/* Exits with PGS_EXIT_USAGE if there is a filter, and the job on the target has other rules. */
void ruled_require_in_force(Conn *target);

/* Exits with PGS_EXIT_CONFLICT while the target holds what the rules have come to leave out. */
void ruled_require_purged(const json_t *reading, Conn *target);

#endif
