/* Keeps the columns of a table that inherits in the source's order, which is that of their making.
 */
#ifndef PGS_APPLY_ORDER_H
#define PGS_APPLY_ORDER_H

#include "store/objects.h"

bool order_matters(const Objects *objects);

/* True if this table or column must not be made before some other column that is due. */
bool order_holds_back(const Objects *objects, const Object *object);

#endif
