/*
 * A stamp is a few numbers that change whenever a table's columns, files or place in the
 * publication do. As text, stamps are a line for each table; OID 0 stands for all enums.
 */
#ifndef PGS_SOURCE_STAMPS_H
#define PGS_SOURCE_STAMPS_H

#include "base/oidmap.h"
#include "pg/conn.h"

enum {
    ALL_STAMPS = UINT32_MAX,
    ENUMS_STAMP = 0,
};

typedef struct {
    uint32_t oid;
    uint32_t root; /* the table that its changes are published as; 0 if they are not */

    /*
     * What made it a member. For a partition under a root, 0 if it was created empty. For a table
     * that is not published, whether it has a replica identity.
     */
    uint32_t membership;
    uint32_t file;
    uint32_t shape;
    uint32_t columns; /* that it ever had */
    uint32_t names[]; /* a digest of each one's; 0 if it has been dropped */
} Stamp;

/* The text, newly allocated. A job's `own` publication may grow, so it has all tables stamped. */
char *stamps_read(Conn *source, bool own, uint32_t which);

/* Maps OIDs to Stamp. */
OidMap stamps_parse(const char *text);

/* Either may be NULL. A new file alone is as a rule no change: TRUNCATE and VACUUM FULL make one.
 */
bool stamp_has_changed(const Stamp *then, const Stamp *now);

/* True if it has come into the publication, or under another root, and may have brought rows. */
bool stamp_has_joined(const Stamp *then, const Stamp *now);

/* Of two that differ: true if no table that was published before is concerned. */
bool stamp_is_newcomer(const Stamp *then, const Stamp *now);

/* True if it is of one of these tables, or of a partition that is published as one. */
bool stamp_belongs_to(const Stamp *stamp, const OidMap *tables);

/* True if the stream cannot have brought the rows from `then`, which may be NULL, to `now`. */
bool stamp_calls_for_copy(const Stamp *then, const Stamp *now, bool following);

#endif
