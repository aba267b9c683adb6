/* How one catalog differs from another, and the SQL that brings it into line. */
#ifndef PGS_SCHEMA_DIFFERENCE_H
#define PGS_SCHEMA_DIFFERENCE_H

#include "schema/catalog.h"

typedef enum {
    DIFFERENCE_MISSING, /* only the wanted catalog has it */
    DIFFERENCE_EXTRA,
    DIFFERENCE_CHANGED,
    DIFFERENCE_IN_THE_WAY, /* it is dropped, and a later difference makes it again */
} DifferenceKind;

typedef struct {
    DifferenceKind kind;
    const CatalogObject *object;
    const char *property; /* NULL if it is the whole object */
    char *sql;            /* statements, each with its semicolon; NULL if there are none to give */
    bool minor;           /* the two serve the same purpose even so */
} Difference;

typedef struct {
    Difference *items; /* in the order in which to run their SQL */
    size_t count;
} Differences;

/*
 * `present` was read from `conn`, where probes are run and rolled back. The result points into both
 * catalogs. Nothing that holds rows is dropped in order to be made again.
 */
Differences differences_find(const Catalog *wanted, const Catalog *present, Conn *conn);
void differences_free(Differences *differences);

/* In words, newly allocated, where the present catalog is the target's. */
char *difference_text(const Difference *difference);

#endif
