/* What the target has under an object's name, described as the source's objects are. */
#ifndef PGS_APPLY_NAMESAKE_H
#define PGS_APPLY_NAMESAKE_H

#include "policy.h"

/*
 * True if the target is as the statement would leave it. A server asks for the right to do a thing
 * before it looks whether another role has done it.
 */
bool namesake_shows(Conn *target, const Object *object, Edit edit, const char *sql);

/* Notes as applied the grants that the target's default privileges have given a new object. */
void namesake_note_grants(Conn *target, Object *object);

#endif
