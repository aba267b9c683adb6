/* A table that is to be compared: the SQL that hashes its rows on each side, and the outcome. */
#ifndef PGS_VERIFY_SUBJECT_H
#define PGS_VERIFY_SUBJECT_H

#include "cli/output.h"
#include "pool.h"
#include "rules/rules.h"
#include "source/publication.h"

typedef enum {
    OUTCOME_UNSETTLED, /* not compared yet, or rewritten or altered meanwhile */
    OUTCOME_SAME,
    OUTCOME_DIFFERENT,
    OUTCOME_MISSING, /* the job or the target lacks the table or a column */
} Outcome;

/* Pieces of SQL. */
typedef struct {
    char *rows;     /* what follows FROM */
    char *row_hash; /* these two are of type int8 */
    char *key_hash;
    char *key;    /* the key as a JSON object of strings; for a table without one, the ctid */
    char *intact; /* true unless the table was truncated or rewritten after the snapshot */
} Reading;

typedef struct {
    uint32_t oid;
    uint64_t size;
    Outcome outcome;
    Reading readings[SIDES];
    json_t *report; /* the table's entry in the JSON result */
} Subject;

/* With the source's name of the table, and the target's. */
void subject_start_report(Subject *subject, Landing name, Landing landing);

/* Starts the report afresh. True if there are readings to take; else the outcome says why. */
bool subject_describe(Subject *subject, const Pool *pool, const PublishedTable *table,
                      bool portable);

void subject_free(Subject *subject);

/* False if the servers' quick hash function may give different results for the same text. */
bool subject_hashes_agree(const Pool *pool);

#endif
