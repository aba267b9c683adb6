/* What the fold knows of each key that a batch has touched. */
#ifndef PGS_BATCH_KEYMAP_H
#define PGS_BATCH_KEYMAP_H

#include "format/relation.h"
#include "format/tuple.h"

#define NO_CHANGE UINT32_MAX

typedef struct {
    uint32_t free_from; /* the first round in which nothing else touches the key */
    uint32_t writer;    /* the change that wrote the row now under the key, or NO_CHANGE */
} KeyState;

typedef struct {
    uint32_t hash;
    uint32_t len;
    size_t offset; /* of the key's bytes in `spellings` */
    KeyState state;
} KeyEntry;

/* `KeyMap m = {0}` is an empty one. */
typedef struct {
    Buf spellings;
    Buf entries;     /* of KeyEntry */
    uint32_t *slots; /* each an index into `entries`, plus one; open addressing */
    size_t slot_count;
} KeyMap;

/* Keys are equal if their bytes are. The result is valid until the next call. */
KeyState *keymap_find(KeyMap *map, const Relation *relation, const Value *row);

void keymap_clear(KeyMap *map);
void keymap_free(KeyMap *map);

#endif
