/* Reads from the target's catalog what statements for a table depend on. */
#ifndef PGS_APPLY_INSPECT_H
#define PGS_APPLY_INSPECT_H

#include "batch.h"
#include "pipeline.h"

/* Of the table in the columns `rel` and `family`. The first word tells if it is `known_large`. */
#define FINGERPRINT_SQL                                                                            \
    "concat_ws(' ',"                                                                               \
    " (SELECT sum(reltuples) >= 10000 FROM pg_class WHERE oid = ANY (family)), rel,"               \
    " (SELECT sum(xmin::text::int8) FROM pg_attribute WHERE attrelid = rel),"                      \
    " (SELECT sum(xmin::text::int8) FROM pg_index WHERE indrelid = rel),"                          \
    " (SELECT sum(xmin::text::int8) FROM pg_constraint WHERE conrelid = rel),"                     \
    " (SELECT sum(xmin::text::int8) FROM pg_inherits WHERE inhparent = ANY (family)),"             \
    " (SELECT sum(xmin::text::int8) FROM pg_rewrite WHERE ev_class = rel),"                        \
    " (SELECT sum(xmin::text::int8) FROM pg_trigger WHERE tgrelid = ANY (family)))"

/* Fills in `target`, unless that is done. False if the table or a column is missing. */
bool table_describe(Table *table, Conn *target, Problem *problem);

/* The same for many at once, which is cheaper. It leaves a problem for table_describe() to tell. */
void range_describe(const Range *range, Pipeline *pipeline);

#endif
