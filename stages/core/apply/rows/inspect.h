/* Reads from the target's catalog what statements for a table depend on. */
#ifndef PGS_APPLY_INSPECT_H
#define PGS_APPLY_INSPECT_H

#include "core/apply/table.h"

/* Of table $1, whose `family` is a column. The first word tells whether it is `known_large`. */
#define FINGERPRINT_SQL                                                                            \
    "(SELECT concat_ws(' ',"                                                                       \
    "  (SELECT sum(reltuples) >= 10000 FROM pg_class WHERE oid = ANY (family)), t,"                \
    "  (SELECT sum(xmin::text::int8) FROM pg_attribute WHERE attrelid = t),"                       \
    "  (SELECT sum(xmin::text::int8) FROM pg_index WHERE indrelid = t),"                           \
    "  (SELECT sum(xmin::text::int8) FROM pg_constraint WHERE conrelid = t),"                      \
    "  (SELECT sum(xmin::text::int8) FROM pg_inherits WHERE inhparent = ANY (family)),"            \
    "  (SELECT sum(xmin::text::int8) FROM pg_rewrite WHERE ev_class = t),"                         \
    "  (SELECT sum(xmin::text::int8) FROM pg_trigger WHERE tgrelid = ANY (family)))"               \
    " FROM CAST(to_regclass($1) AS oid) t)"

/* Fills in `target`, unless that is done. False if the table or a column is missing. */
bool table_describe(Table *table, Conn *target, Problem *problem);

#endif
