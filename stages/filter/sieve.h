/* The rules, worked out for one description of a table. */
#ifndef PGS_FILTER_SIEVE_H
#define PGS_FILTER_SIEVE_H

#include "filter/mask.h"

typedef struct {
    Relation *relation;
    Mask *masks;     /* one for each column */
    bool omitted;    /* the whole table */
    bool untouched;  /* its rows pass as they are */
    Buf description; /* its RELATION frame for the target */
} Sieve;

/*
 * Takes the relation. `vetted` is the same table as the rules were checked against. They hold on
 * to it and its columns under any other name, so that a rename cannot uncover anything.
 */
Sieve *sieve_new(Relation *relation, const Relation *vetted);

/* Takes a Sieve, or NULL; the type suits oidmap_clear(). */
void sieve_free(void *sieve);

/* Appends what is left of each tuple. */
void sieve_tuples(const Sieve *sieve, Bytes tuples, Buf *out);

#endif
