/* What made-up values are made of. Users' masked copies depend on every word and its place. */
#ifndef PGS_RULES_WORDS_H
#define PGS_RULES_WORDS_H

#include <stdint.h>

typedef enum {
    WORDS_FIRST_NAMES,
    WORDS_LAST_NAMES,
    WORDS_STREETS,
    WORDS_STREET_KINDS,
    WORDS_PROSE,
} WordList;

uint32_t words_count(WordList list);

/* ASCII letters, at most ten. */
const char *words_at(WordList list, uint32_t index);

#endif
