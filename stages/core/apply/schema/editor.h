/* The state of one pass over a schema's differences. */
#ifndef PGS_APPLY_EDITOR_H
#define PGS_APPLY_EDITOR_H

#include "policy.h"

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

    /* See shared.h. */
    json_t *awaited; /* the statements so far that all shards must come to; or NULL */
    char *late;      /* the jobs that have yet to come to one, or NULL */
    char *late_for;  /* its object, in words */
} Editor;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_MOOT, /* it is so already, or the mode leaves it */
    OUTCOME_OPEN, /* the object says whether it waits, has failed, or has given it up */
} Outcome;

#endif
