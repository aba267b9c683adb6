/* How the target's schema differs from the source's. */
#ifndef PGS_VERIFY_DRIFT_H
#define PGS_VERIFY_DRIFT_H

#include <jansson.h>

#include "job/scope.h"

/*
 * A list of {problem, repair, fails}. A difference fails the comparison if the job answers for it:
 * it has made that object, is meant to keep it the same, and knows of nothing that is left to do.
 */
json_t *drift_find(Conn *source, Conn *target, const Job *job, const Scope *scope);

bool drift_fails(const json_t *drift);
void drift_print(const json_t *drift);

#endif
