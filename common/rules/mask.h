/* What a column's rule does to its values, which are in text form. */
#ifndef PGS_RULES_MASK_H
#define PGS_RULES_MASK_H

#include "format/tuple.h"
#include "rules/rules.h"

typedef struct MaskType MaskType;

typedef struct {
    const Rule *rule; /* NULL if the values stay as they are */
    const MaskType *type;
} Mask;

/* Exits with PGS_EXIT_USAGE if the column cannot do without its values, or hold the mask's. */
Mask mask_for(const Rule *rule, const Relation *relation, const Column *column);

/* Appends the masked value as value_put() would. A NULL stays NULL. */
void mask_put(Buf *out, Mask mask, Value value);

#endif
