/* The ordered path: a statement for each change, in source order. It defines what is correct. */
#ifndef PGS_APPLY_ORDERED_H
#define PGS_APPLY_ORDERED_H

#include "batch.h"
#include "pipeline.h"

/* The items' tables must be described. */
void ordered_send(Pipeline *pipeline, const Item *items, size_t count);

/* The same for one item, as this row. */
void ordered_send_change(Pipeline *pipeline, const Item *item, const Row *row);

/* Sends one row through the statement's first form. `frame` is the change to name if it fails. */
void ordered_send_row(Pipeline *pipeline, Statement *statement, const Row *row,
                      const uint8_t *frame);

#endif
