#include "keymap.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/mem.h"

enum {
    FEWEST_SLOTS = 256,
    SPELLINGS_KEPT = 8 << 20,
};

static KeyEntry *entries(const KeyMap *map)
{
    return (KeyEntry *) (void *) map->entries.data;
}

static size_t entry_count(const KeyMap *map)
{
    return map->entries.len / sizeof(KeyEntry);
}

/* The slot that holds this key, or the empty one where it belongs. */
static uint32_t *probe(const KeyMap *map, const KeyEntry *key)
{
    const uint8_t *bytes = map->spellings.data;

    for (size_t at = key->hash;; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (*slot == 0)
            return slot;

        const KeyEntry *other = &entries(map)[*slot - 1];
        if (other->hash == key->hash && other->len == key->len &&
            memcmp(bytes + other->offset, bytes + key->offset, key->len) == 0)
            return slot;
    }
}

static void resize(KeyMap *map, size_t slot_count)
{
    free(map->slots);
    map->slot_count = slot_count;
    map->slots = xcalloc(slot_count, sizeof *map->slots);
    for (uint32_t i = 0; i < entry_count(map); i++)
        *probe(map, &entries(map)[i]) = i + 1;
}

KeyState *keymap_find(KeyMap *map, const Relation *relation, const Value *row)
{
    KeyEntry key = {.offset = map->spellings.len, .state.writer = NO_CHANGE};

    buf_put_u32(&map->spellings, relation->oid);
    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i].is_key)
            value_put(&map->spellings, row[i]);
    }
    key.len = (uint32_t) (map->spellings.len - key.offset);
    key.hash = (uint32_t) XXH3_64bits(map->spellings.data + key.offset, key.len);

    if (entry_count(map) * 2 >= map->slot_count)
        resize(map, MAX(map->slot_count * 4, FEWEST_SLOTS));

    uint32_t *slot = probe(map, &key);
    if (*slot == 0) {
        buf_put(&map->entries, &key, sizeof key);
        *slot = (uint32_t) entry_count(map);
    } else {
        map->spellings.len = key.offset;
    }
    return &entries(map)[*slot - 1].state;
}

void keymap_clear(KeyMap *map)
{
    free(map->slots);
    map->slots = NULL;
    map->slot_count = map->entries.len = 0;
    buf_reset(&map->spellings, SPELLINGS_KEPT);
}

void keymap_free(KeyMap *map)
{
    keymap_clear(map);
    buf_free(&map->spellings);
    buf_free(&map->entries);
}
