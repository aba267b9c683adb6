/* A short hash that needs no key. Users store it, so it never changes. */
#ifndef PGS_RULES_DIGEST_H
#define PGS_RULES_DIGEST_H

typedef struct {
    char text[17];
} Digest;

/* It stands for a name or a rule where that should not be spelled out. */
Digest digest_of(const char *text);

#endif
