/*
 * A reader's session, which runs lookups.
 *
 * It has the writer's role and search_path. Each lookup is a read-only transaction that is rolled
 * back, and sent whole, so that the server ends it whatever becomes of this process. It waits for
 * no lock, and holds its own for a second at most.
 */
#ifndef PGS_APPLY_SCOUT_H
#define PGS_APPLY_SCOUT_H

#include "lookup.h"

enum {
    MOST_PROBES = 256, /* that a session keeps prepared */
};

typedef struct Scout Scout;

/* Exits if it cannot connect. */
Scout *scout_open(const Conn *writer);

/* A lookup that fails is dropped. Exits once the connection is lost. */
void scout_run(Scout *scout, const Lookup *lookup);

void scout_close(Scout *scout);

#endif
