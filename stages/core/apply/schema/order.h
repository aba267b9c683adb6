/* Inherited columns: made in the source's order, and dropped along with their parent's.
 */
#ifndef PGS_APPLY_ORDER_H
#define PGS_APPLY_ORDER_H

#include "store/objects.h"

/* Has a parent's column take the children's along, new children's too, unless one keeps its own. */
void order_drop_together(const Objects *objects);

bool order_matters(const Objects *objects);

/* True if this table or column must not be made before some other column that is due. */
bool order_holds_back(const Objects *objects, const Object *object);

#endif
