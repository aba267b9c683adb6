/* Runs one statement of a schema change, if the mode allows, and judges the result. */
#ifndef PGS_APPLY_EDIT_H
#define PGS_APPLY_EDIT_H

#include "editor.h"
#include "pg/query.h"

/* SQLSTATE codes. */
#define UNDEFINED_TABLE "42P01"
#define OVERLAPPING_BOUNDS "42P17"

/* An empty statement is moot. An `optional` one is given up if it fails, unless it takes a right
 * away. */
Outcome edit_run(Editor *editor, Object *object, Edit edit, const char *sql, bool optional);

/* Gives up a statement that is for the user to run, unless the target is so already. */
Outcome edit_leave(Editor *editor, Object *object, Edit edit, const char *sql, const char *reason);

/* As query_try(), but an error leaves the transaction usable, and a passing fault exits. */
PGresult *edit_try(Conn *target, const char *sql);
bool edit_was_duplicate(const PGresult *result);

/*
 * Deletes the rows of the table with this name and of its descendants, if they await a copy. They
 * do if any table does that it is to come under, whose ids are in `above` unless that is NULL.
 */
void edit_empty_stale(Conn *target, const char *handle, const json_t *above);

#endif
