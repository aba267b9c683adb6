/*
 * A fingerprint is a few numbers that change whenever a table's columns, files or place in the
 * publication do. As text, fingerprints are a line for each table; OID 0 stands for all enums.
 */
#ifndef PGS_SOURCE_FINGERPRINTS_H
#define PGS_SOURCE_FINGERPRINTS_H

#include "base/oidmap.h"
#include "pg/conn.h"

enum {
    ALL_FINGERPRINTS = UINT32_MAX,
    ENUMS_FINGERPRINT = 0,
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
} Fingerprint;

/* The text, newly allocated. A job's `own` publication may grow, so it has all tables
 * fingerprinted. */
char *fingerprints_read(Conn *source, bool own, uint32_t which);

/* Maps OIDs to Fingerprint. */
OidMap fingerprints_parse(const char *text);

/* Either may be NULL. A new file alone is as a rule no change: TRUNCATE and VACUUM FULL make one.
 */
bool fingerprint_has_changed(const Fingerprint *then, const Fingerprint *now);

/* True if it has come into the publication, or under another root, and may have brought rows. */
bool fingerprint_has_joined(const Fingerprint *then, const Fingerprint *now);

/* Of two that differ: true if no table that was published before is concerned. */
bool fingerprint_is_newcomer(const Fingerprint *then, const Fingerprint *now);

/* True if it is of one of these tables, or of a partition that is published as one. */
bool fingerprint_belongs_to(const Fingerprint *fingerprint, const OidMap *tables);

/* True if the stream cannot have brought the rows from `then`, which may be NULL, to `now`. */
bool fingerprint_calls_for_copy(const Fingerprint *then, const Fingerprint *now, bool following);

#endif
