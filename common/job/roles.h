/* The roles that own the job's objects, hold rights on them, or are named in their policies. */
#ifndef PGS_JOB_ROLES_H
#define PGS_JOB_ROLES_H

#include "pg/findings.h"

/*
 * Adds a finding for each that the target lacks. It is a failure if the job mirrors the schema and
 * is not to create roles, or is to and may not. `tables` are the job's, by OID.
 */
void roles_check(Findings *findings, Conn *source, Conn *target, const char *tables);

/*
 * Creates them, with their members, the roles that they are members of, and the memberships among
 * all these. What the target's role may not give is left out with a warning. No role that the
 * target has is altered, except by joining another.
 */
void roles_create(Conn *source, Conn *target, const char *tables);

#endif
