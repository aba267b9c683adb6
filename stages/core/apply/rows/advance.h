/* Keeps the target's sequences past the values that rows bring to the columns that they feed. */
#ifndef PGS_APPLY_ADVANCE_H
#define PGS_APPLY_ADVANCE_H

#include "batch.h"
#include "pipeline.h"

/* Gives the table a counter, from a row of the result of sequences_of_tables_sql. */
void advance_read(Table *table, const PGresult *result, int row);

/* For the transaction that writes the range, so that no crash can keep only the rows. */
void advance_send(Pipeline *pipeline, const Range *range);

#endif
