/*
 * libpq copies all of a statement's parameters, and a bytea is twice its size as text. So a huge
 * one is packed into the first half of its place in the frame, and the other half is given back.
 * Only ordered_send_row() can read it then.
 */
#ifndef PGS_APPLY_PACKED_H
#define PGS_APPLY_PACKED_H

#include "batch.h"
#include "statement.h"

/* Packs those of the statement's arguments. */
void packed_make(const Statement *statement, const Row *row);

/* Restores the frames, which must be done before they are explained or tried again. */
void packed_undo(const Range *range);

/* The binary form of a packed value, or else no bytes. A NUL marks it, which no text holds. */
static inline Bytes packed_bytes(Value value)
{
    return value.len >= DISCARD_SIZE && value.data[0] == '\0'
               ? (Bytes){value.data + 2, (size_t) value.len / 2 - 1}
               : (Bytes){0};
}

#endif
