/* Words for a change to the schema that the target has refused, and that rows depend on. */
#ifndef PGS_APPLY_REFUSAL_H
#define PGS_APPLY_REFUSAL_H

#include "core/apply/table.h"
#include "store/objects.h"

void refusal_explain(const Objects *objects, const Object *failed, Problem *problem);

#endif
