/*
 * The table pgs.omission, which has each statement that the target has refused and the job has gone
 * on without. One is an object's, whose two descriptions still differ, or else a step's.
 */
#ifndef PGS_STORE_OMISSIONS_H
#define PGS_STORE_OMISSIONS_H

#include "store/objects.h"

/* Replaces those of the settled objects by what they have `given_up`. */
void omissions_save(Conn *target, const Objects *objects);

void omissions_add_step(Conn *target, const char *object, const char *sql, const char *reason);

bool omissions_exist(Conn *target);
bool omissions_have_steps(Conn *target);

/*
 * A step's SQL knows nothing of what the source has done since. So where everything is described,
 * this forgets it, and has the descriptions show what the target lacks. In a `whole` job it
 * also unsettles those of the rarer kinds that no step has made.
 */
void omissions_pass_to_objects(Conn *target, bool whole);

/* The SQL of the steps' omissions, but for those whose objects are there by now. */
PGresult *omissions_list_steps(Conn *target);
void omissions_remove_step(Conn *target, const char *sql);

/* Unsettles the objects that still bear a name which the source has taken from them. */
void omissions_wake_holders(Conn *target);

/*
 * Unsettles some families that have omissions, few enough for one transaction's locks, from those
 * whose ids come after `after`. Returns the last id, newly allocated, or NULL if there were none.
 */
char *omissions_wake(Conn *target, const char *after);

#endif
