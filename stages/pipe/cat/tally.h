/* Counts what streams hold, and on the way checks their rows and that each continues the last. */
#ifndef PGS_CAT_TALLY_H
#define PGS_CAT_TALLY_H

#include "base/oidmap.h"
#include "format/header.h"

/* `Tally t = {0}` is ready for use. */
typedef struct {
    Header header;
    Bookmark bookmark;
    Lsn start;
    OidMap described; /* by the current stream */
    OidMap counts;
    OidMap open_counts; /* of the open unit, which may yet be withdrawn */
    uint32_t copying;
    uint64_t streams;
    uint64_t transactions;
    uint64_t undecoded;
    Timestamp first_time;
    Timestamp last_time;
} Tally;

void tally_take(Tally *tally, const Frame *frame);
void tally_print(const Tally *tally);

#endif
