/* Masks inside a JSON document. All else in it stays as it was written, numbers and spaces too. */
#ifndef PGS_RULES_PATHS_H
#define PGS_RULES_PATHS_H

#include "base/buf.h"
#include "rules/rule.h"

/* Appends what one of the rule's masks makes of a string's or a number's text. */
typedef void PathMasker(Buf *out, const Rule *rule, const Rule *mask, Bytes text, bool is_number);

/* Appends the document, which the server has found valid, with the rule's paths masked. */
void paths_put(Buf *out, const Rule *rule, Bytes document, PathMasker *masker);

#endif
