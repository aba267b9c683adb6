/* Fits the descriptions in DDL and READING frames to the rules, as schema.h does for steps. */
#ifndef PGS_FILTER_DESCRIPTIONS_H
#define PGS_FILTER_DESCRIPTIONS_H

#include "admit.h"
#include "format/frame.h"

/*
 * Appends the frame as the target is to have it. A reading gets the roster. With `warns`, what has
 * to go with a filtered table or column is named.
 */
void descriptions_filter(const Settings *settings, const Frame *frame, Gate *gate, bool warns,
                         Buf *out);

#endif
