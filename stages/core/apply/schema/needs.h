/* Which of the statements that the target refuses the job can go on without. */
#ifndef PGS_APPLY_NEEDS_H
#define PGS_APPLY_NEEDS_H

#include "policy.h"

bool needs_is_revocation(const char *sql);

/* Without it, a role would keep on the target what it has lost on the source. */
bool needs_for_rights(const Object *object, Edit edit, const char *sql);

/* Without it, rows would not fit or would get other values. */
bool needs_for_rows(Conn *target, const Object *object, Edit edit, const char *sql);

/* True if one that could not be dropped or renamed has its name, and would be taken for it. */
bool needs_held_name(const Objects *objects, const Object *object);

/* Puts the SQL that was given up for what this object's family needs, and returns its reason. */
const char *needs_put_unmet(Buf *sql, const Objects *objects, const Object *object);

#endif
