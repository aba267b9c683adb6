/* The foreign keys among some tables, and the references that a filter adds to them. */
#ifndef PGS_SOURCE_LINKS_H
#define PGS_SOURCE_LINKS_H

#include "base/oidmap.h"
#include "pg/conn.h"

typedef enum {
    LINK_CHILD,
    LINK_PARENT,
} LinkEnd;

typedef struct {
    OidMap tables[2]; /* at each end, those that hold the rows: partitions, if it has any */
    char *from[2];    /* each end, as FROM takes it */
    char *columns[2]; /* between commas */
    char *match;      /* the condition on the child's row `c` and the parent's `p` */
} Link;

typedef struct {
    Link *items;
    size_t count;
} Links;

/* The links' maps take their values from `tables`, and have no other keys than that. */
Links links_read(Conn *source, const OidMap *tables);

void links_free(Links *links);

#endif
