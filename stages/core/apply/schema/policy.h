/* What each mode does about each kind of difference. */
#ifndef PGS_APPLY_POLICY_H
#define PGS_APPLY_POLICY_H

#include "store/objects.h"

typedef enum {
    EDIT_CREATE,
    EDIT_DROP,
    EDIT_RENAME, /* or move to another schema */
    EDIT_RETYPE,
    EDIT_EXPRESSION, /* set or drop a generated column's */
    EDIT_RELAX,      /* drop a column's NOT NULL */
    EDIT_REFRESH,    /* fill or empty a materialized view */
    EDIT_PROPERTY,   /* set or unset any other property */
} Edit;

typedef enum {
    POLICY_DO,
    POLICY_DO_WHEN_CAUGHT_UP, /* earlier changes would not fit afterwards */
    POLICY_ASK,               /* it is for the user to do */
    POLICY_IGNORE,
} Policy;

Policy policy_for(DdlMode mode, const Object *object, Edit edit);

/* True if no waiting change depends on it, so that a failure may mend as the target catches up. */
bool policy_lets_wait(const Object *object, Edit edit);

#endif
