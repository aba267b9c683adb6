/* A one-off copy, to a target or an archive. It takes a job's pipes, and none of its life. */
#ifndef PGS_SUPERVISE_CLONE_H
#define PGS_SUPERVISE_CLONE_H

#include "run.h"

void clone_set_up(Run *run);

/* For pipe_fork(), with a Run. Each attempt starts from nothing. */
void clone_make(void *argument);

#endif
