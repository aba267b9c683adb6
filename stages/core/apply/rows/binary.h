/*
 * Turns the text of common built-in types into their binary form. The target's one session is what
 * limits a catch-up, and it reads that form faster.
 *
 * Only the plainest spellings of valid values are taken, and give just what the type's input
 * function would. Everything else is left to that function.
 */
#ifndef PGS_APPLY_BINARY_H
#define PGS_APPLY_BINARY_H

#include "format/tuple.h"

/* Appends the value after its length. False if it must stay text, and `out` is then of no use. */
bool binary_put(Buf *out, uint32_t type, Value text);

#endif
