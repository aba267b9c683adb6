/* Inherited columns: made in the source's order, and dropped along with their parent's. */
#ifndef PGS_APPLY_ORDER_H
#define PGS_APPLY_ORDER_H

#include "store/objects.h"

typedef struct {
    json_t *places;   /* for each table, by id, its columns' indexes */
    json_t *children; /* for each parent, by id, its children's ids */
    Object *objects;
    Object **own; /* the columns that are due for a child that is no partition, and not inherited */
    size_t own_count;
} Order;

Order order_begin(const Objects *objects);
void order_end(Order *order);

/* Has a parent's column take the children's along, new children's too, unless one keeps its own. */
void order_drop_together(const Order *order);

/* Newly allocated. That for a table's column heeds the above, and has the names of the moment. */
char *order_drop_sql(const Object *object);

bool order_matters(const Order *order);

/* True if this table or column must not be made before some other column that is due. */
bool order_holds_back(const Order *order, const Object *object);

#endif
