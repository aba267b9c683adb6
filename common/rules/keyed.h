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

/* As many numbers as are wanted, all following from one message and the key. */
typedef struct {
    KeyedHash seed;
    KeyedHash block;
    uint32_t words; /* of 64 bits, used so far */
    uint64_t pool;
    uint32_t bits; /* of the pool that are unused */
} Dice;

typedef enum {
    DICE_WORDS,
    DICE_SCRAMBLE,
    DICE_DATE,
    DICE_MORE,
    DICE_PURPOSES,
} DicePurpose;

Dice keyed_dice(DicePurpose purpose, Bytes message);

void dice_refill(Dice *dice);

/* A number below `sides`, which is 1 to 65536. The pool is a fraction, and this its next digit. */
static inline uint32_t dice_roll(Dice *dice, uint32_t sides)
{
    const uint32_t bits = 32 - (uint32_t) __builtin_clz(sides);

    if (dice->bits < bits + 10) /* or some numbers would come up noticeably more often */
        dice_refill(dice);

    const uint64_t high = (dice->pool >> 32) * sides + ((dice->pool & UINT32_MAX) * sides >> 32);
    dice->pool *= sides;
    dice->bits -= bits;
    return (uint32_t) (high >> 32);
}

/* What a stream's header says of the current rules and key; see Header. */
uint64_t keyed_filter_mark(const Rules *rules);

#endif
