/* What a column's rule does to its values. */
#ifndef PGS_RULES_MASK_H
#define PGS_RULES_MASK_H

#include "format/tuple.h"
#include "rules/rules.h"

typedef struct MaskType MaskType;

typedef struct {
    const Rule *rule; /* NULL if the values stay as they are */
    const MaskType *type;
    size_t width; /* the most characters that the column takes */
    bool binary;
} Mask;

/* True if the rule can work on the column's values in their binary form. */
bool mask_takes_binary(const Rule *rule, const Column *column);

/* Exits with PGS_EXIT_USAGE if the column cannot do without its values, or hold the mask's. */
Mask mask_for(const Rule *rule, const Relation *relation, const Column *column);

/* Appends the masked value as value_put() would. A NULL stays NULL. */
void mask_put(Buf *out, Mask mask, Value value);

#endif
