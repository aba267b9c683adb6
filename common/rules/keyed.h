/* Hashes under the key in PGS_MASK_KEY. Their results are stored by users, so they never change. */
#ifndef PGS_RULES_KEYED_H
#define PGS_RULES_KEYED_H

#include "base/buf.h"
#include "rules/rules.h"

#define KEY_VARIABLE "PGS_MASK_KEY"

enum {
    KEYED_HASH_SIZE = 16
};

typedef struct {
    uint8_t bytes[KEYED_HASH_SIZE];
} KeyedHash;

/* The start of HMAC-SHA-256. Exits with PGS_EXIT_USAGE if the key is missing or short. */
KeyedHash keyed_hash(Bytes value);

/* A permutation that keeps the sign, and the narrowest integer type that holds the value. */
int64_t keyed_integer(int64_t value);

/* What a stream's header says of the current rules and key; see Header. */
uint64_t keyed_filter_mark(const Rules *rules);

#endif
