/* Keyed permutations of text and of dates. Different values never get the same result. */
#ifndef PGS_RULES_SCRAMBLE_H
#define PGS_RULES_SCRAMBLE_H

#include <stdbool.h>

#include "base/buf.h"

/*
 * Appends the text with another digit for each digit, and another letter of its case and script for
 * each letter. Texts that differ only by case still do. The first `kept` digits stay.
 */
void scramble_text(Buf *out, Bytes text, size_t kept);

/*
 * Appends an ISO date or timestamp with its day moved by 1 to `days`, either way. False, with
 * nothing appended, if the text does not start with a date.
 */
bool scramble_date(Buf *out, Bytes text, uint32_t days);

#endif
