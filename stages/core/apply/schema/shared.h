/*
 * When to change an object that other shards have too, each at its own point in a migration.
 *
 *   What lets rows in is done by the first shard to come to it.
 *   What keeps rows out, or drops something, is left to the last.
 *   What suits no shard but those that have it, as a new name does, is awaited by all of them.
 *
 * Shards take turns to change the schema, and each goes by what the others have noted as applied.
 */
#ifndef PGS_APPLY_SHARED_H
#define PGS_APPLY_SHARED_H

#include "editor.h"

typedef Outcome (*Attempt)(Editor *, Object *, Edit, const char *sql, bool optional);

/* Has `attempt` run a shard's statement, if that is up to this shard. */
Outcome shared_run(Editor *editor, Object *object, Edit edit, const char *sql, bool optional,
                   Attempt attempt);

/* True if it is for a later shard to set or unset this property. */
bool shared_leaves_property(const Editor *editor, const Object *object, const char *name,
                            bool unsets);

/* For a column that was there already: has the table copied if this shard's values are wrong. */
void shared_check_column(const Editor *editor, Object *column);

/* After the edits. If some must be awaited, it rolls back and exits with a passing fault. */
void shared_finish(Editor *editor);

#endif
