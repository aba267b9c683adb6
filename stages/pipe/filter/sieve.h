/* The rules, worked out for one description of a table. */
#ifndef PGS_FILTER_SIEVE_H
#define PGS_FILTER_SIEVE_H

#include "admit.h"
#include "rules/mask.h"

typedef struct {
    Relation *relation;
    Mask *masks;     /* one for each column */
    bool omitted;    /* the whole table */
    bool emptied;    /* only its rows */
    bool untouched;  /* its rows pass as they are */
    Buf description; /* its RELATION frame for the target */
} Sieve;

/* Takes the relation, which must be in the gate's catalog. Exits as admit_table() does. */
Sieve *sieve_new(const Settings *settings, Relation *relation, Gate *gate);

/* Takes a Sieve, or NULL; the type suits oidmap_clear(). */
void sieve_free(void *sieve);

/* Appends what is left of each tuple. */
void sieve_tuples(const Sieve *sieve, Bytes tuples, Buf *out);

#endif
