/* Runs one statement of a schema change, if the mode allows, and judges the result. */
#ifndef PGS_APPLY_EDIT_H
#define PGS_APPLY_EDIT_H

#include "pg/query.h"
#include "policy.h"

/* SQLSTATE codes. */
#define UNDEFINED_TABLE "42P01"
#define OVERLAPPING_BOUNDS "42P17"

typedef struct {
    Conn *target;
    DdlMode mode;
    bool whole;        /* the target is meant to have every object */
    bool filtered;     /* a filter may have held back what an object needs */
    bool older;        /* the target is a way back, and of an earlier version */
    bool puts_off;     /* foreign keys can be validated beside the stream */
    bool caught_up;    /* all its tables have come to where the descriptions were taken */
    bool progress;     /* something has been done since this was last cleared */
    bool keeps_order;  /* some things are held back, until nothing else can be done */
    bool urgent;       /* values would be altered if they came before the user has acted */
    bool has_given_up; /* a drop or a rename, and so a name is still taken */
    Buf asked;         /* SQL for the user to run */
} Editor;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_MOOT, /* it is so already, or the mode leaves it */
    OUTCOME_OPEN, /* the object says whether it waits, has failed, or has given it up */
} Outcome;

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
