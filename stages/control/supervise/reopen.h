/* Backing out of a cutover. */
#ifndef PGS_SUPERVISE_REOPEN_H
#define PGS_SUPERVISE_REOPEN_H

#include "store/state.h"

/*
 * Lets a job that has been cut over follow its source again. Exits with PGS_EXIT_CONFLICT if its
 * tables may have been written to since; under the replace setting those are marked for a copy.
 */
void reopen(Conn *target, const Job *job);

#endif
