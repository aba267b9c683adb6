#include "rules/keyed.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "format/header.h"

enum {
    SHORTEST_KEY = 16,
    FEISTEL_ROUNDS = 10,
};

static EVP_MAC_CTX *start_hmac(void)
{
    static char digest[] = "SHA256";
    const OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                                 OSSL_PARAM_construct_end()};
    const char *key = getenv(KEY_VARIABLE);

    if (!key || strlen(key) < SHORTEST_KEY)
        die_hint(PGS_EXIT_USAGE, "Make one with \"openssl rand -hex 32\", and keep it secret.",
                 "a keyed mask needs a key of at least %d bytes in " KEY_VARIABLE, SHORTEST_KEY);

    EVP_MAC *mac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    EVP_MAC_CTX *context = mac ? EVP_MAC_CTX_new(mac) : NULL;
    if (!context || !EVP_MAC_init(context, (const uint8_t *) key, strlen(key), params))
        die(PGS_EXIT_PREREQUISITE, "OpenSSL does not provide HMAC-SHA-256");
    EVP_MAC_free(mac);
    return context;
}

KeyedHash keyed_hash(Bytes value)
{
    static EVP_MAC_CTX *context;
    uint8_t digest[EVP_MAX_MD_SIZE];
    size_t len = 0;
    KeyedHash hash;

    if (!context)
        context = start_hmac();
    if (!EVP_MAC_init(context, NULL, 0, NULL) || !EVP_MAC_update(context, value.data, value.len) ||
        !EVP_MAC_final(context, digest, &len, sizeof digest))
        die(PGS_EXIT_FAILURE, "could not compute a hash");
    memcpy(hash.bytes, digest, sizeof hash.bytes);
    return hash;
}

/* The message starts with a NUL, so it is never a column's value. */
static uint64_t scramble(uint8_t purpose, uint8_t round, uint64_t half)
{
    uint8_t message[3 + sizeof(uint32_t)] = {0, purpose, round};

    store_u32(message + 3, (uint32_t) half);

    const KeyedHash hash = keyed_hash((Bytes){message, sizeof message});
    return (uint64_t) load_u32(hash.bytes) << 32 | load_u32(hash.bytes + 4);
}

/* A Feistel network over the numbers of `bits` bits. */
static uint64_t permute(uint64_t value, unsigned bits, bool negative)
{
    const uint8_t purpose = (uint8_t) (bits * 2 + negative);
    const unsigned low_bits = bits / 2;
    const uint64_t low_mask = (UINT64_C(1) << low_bits) - 1;
    const uint64_t high_mask = (UINT64_C(1) << (bits - low_bits)) - 1;
    uint64_t low = value & low_mask;
    uint64_t high = value >> low_bits;

    for (unsigned round = 0; round < FEISTEL_ROUNDS; round += 2) {
        high ^= scramble(purpose, (uint8_t) round, low) & high_mask;
        low ^= scramble(purpose, (uint8_t) (round + 1), high) & low_mask;
    }
    return high << low_bits | low;
}

int64_t keyed_integer(int64_t value)
{
    const bool negative = value < 0;
    uint64_t size = negative ? ~(uint64_t) value : (uint64_t) value;
    const unsigned bits = size <= INT16_MAX ? 15 : size <= INT32_MAX ? 31 : 63;
    const uint64_t smallest = bits == 15 ? 0 : UINT64_C(1) << (bits / 2);

    /* A result that belongs to a narrower type is permuted again, which keeps this one to one. */
    do
        size = permute(size, bits, negative);
    while (size < smallest);
    return (int64_t) (negative ? ~size : size);
}

/* SipHash is several times as quick as HMAC. Each purpose has a key that HMAC derives. */
static KeyedHash quick_hash(DicePurpose purpose, Bytes message)
{
    static EVP_MAC_CTX *context;
    static KeyedHash keys[DICE_PURPOSES];
    KeyedHash hash;
    size_t len = 0;

    if (!context) {
        EVP_MAC *mac = EVP_MAC_fetch(NULL, "SIPHASH", NULL);

        if (!mac || !(context = EVP_MAC_CTX_new(mac)))
            die(PGS_EXIT_PREREQUISITE, "OpenSSL does not provide SipHash");
        EVP_MAC_free(mac);
        for (size_t i = 0; i < DICE_PURPOSES; i++)
            keys[i] = keyed_hash((Bytes){(const uint8_t[]){0, (uint8_t) i}, 2});
    }
    if (!EVP_MAC_init(context, keys[purpose].bytes, KEYED_HASH_SIZE, NULL) ||
        !EVP_MAC_update(context, message.data, message.len) ||
        !EVP_MAC_final(context, hash.bytes, &len, sizeof hash.bytes))
        die(PGS_EXIT_FAILURE, "could not compute a hash");
    return hash;
}

Dice keyed_dice(DicePurpose purpose, Bytes message)
{
    const KeyedHash seed = quick_hash(purpose, message);

    return (Dice){.seed = seed, .block = seed};
}

void dice_refill(Dice *dice)
{
    if (dice->words > 0 && dice->words % 2 == 0) {
        uint8_t message[KEYED_HASH_SIZE + sizeof(uint32_t)];

        memcpy(message, dice->seed.bytes, KEYED_HASH_SIZE);
        store_u32(message + KEYED_HASH_SIZE, dice->words);
        dice->block = quick_hash(DICE_MORE, (Bytes){message, sizeof message});
    }

    const uint8_t *word = dice->block.bytes + dice->words++ % 2 * sizeof(uint64_t);
    dice->pool = (uint64_t) load_u32(word) << 32 | load_u32(word + 4);
    dice->bits = 64;
}

uint64_t keyed_filter_mark(const Rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->items[i].action == RULE_HASH || rules->items[i].fake)
            return scramble(0, 0, 0) | (FILTER_WITHOUT_KEY + 1);
    }
    return rules->count > 0 ? FILTER_WITHOUT_KEY : FILTER_NONE;
}
