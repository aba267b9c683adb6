/* Reads what a rule says beyond its name. Each function returns why it cannot, or NULL. */
#ifndef PGS_RULES_SPEC_H
#define PGS_RULES_SPEC_H

#include <jansson.h>

#include "rules/rule.h"

/* Sets the rule's action, and what goes with that. */
const char *spec_read_mask(Rule *rule, json_t *value);

/* Reads "schema.table.column" or "schema.table(column, ...)". */
const char *spec_read_key(KeyName *key, const char *text);

#endif
