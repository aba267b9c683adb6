/*
 * Which descriptions a filter holds back: those of what its rules leave out, and of what cannot be
 * without that. Their SQL would give away names and values. What depends on these at a remove that
 * cannot be seen from here is for the target to do without.
 */
#ifndef PGS_FILTER_WITHHELD_H
#define PGS_FILTER_WITHHELD_H

#include "admit.h"

/* Removes them from a message that still has the source's names. With `warns`, it names them. */
void withheld_remove(Gate *gate, json_t *message, bool warns);

#endif
