/* The named objects that a schema's steps have made so far, and references to them in SQL. */
#ifndef PGS_FILTER_NAMED_H
#define PGS_FILTER_NAMED_H

#include <jansson.h>

#include "format/snapshot.h"
#include "rules/rules.h"
#include "tokens.h"

typedef enum {
    OBJECT_UNKNOWN, /* the system's or an extension's, or no object at all */
    OBJECT_KEPT,
    OBJECT_GONE,
} ObjectState;

typedef json_t Objects;

/*
 * Records the object that the step creates, if other SQL can refer to it by name. `target_schema`
 * is the target's schema for one that must stay beside its table, or else NULL.
 */
void objects_record(Objects *objects, const Step *step, const Tokens *sql, ObjectState state,
                    const char *target_schema);

/* The state of the object whose schema and name start at the token. */
ObjectState objects_at(const Objects *objects, const Tokens *sql, size_t index);

/* The index of the next reference from `index` on, or the count of tokens. */
size_t objects_next(const Objects *objects, const Tokens *sql, size_t index);

/* The step's SQL with the target's names, newly allocated. Function bodies stay as they are. */
char *objects_rename(const Rules *rules, const Objects *objects, const Step *step,
                     const Tokens *sql);

#endif
