/* Brings an object's properties, which can be set and unset one by one, to the wanted ones. */
#ifndef PGS_APPLY_PROPERTY_H
#define PGS_APPLY_PROPERTY_H

#include "edit.h"

static inline json_t *properties_of(const json_t *description)
{
    return json_object_get(description, KEY_PROPERTIES);
}

/* These three return false if something is left. */
bool property_unset(Editor *editor, Object *object, const char *name);

/* Those that are not wanted, and those that would stand in the way of a change. */
bool properties_take_away(Editor *editor, Object *object);
bool properties_give(Editor *editor, Object *object);

/* True if one is due that would hold up other changes, and so comes after them. */
bool properties_bind(const Objects *objects);

/* The column's default on the target is not the wanted one, and is to be replaced or dropped. */
void property_note_wrong_default(Object *column);

#endif
