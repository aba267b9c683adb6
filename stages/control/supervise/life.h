/* One attempt at a job, from its claim to its end. */
#ifndef PGS_SUPERVISE_LIFE_H
#define PGS_SUPERVISE_LIFE_H

#include "run.h"

/* For pipe_fork(), with a Run. It exits on any failure; a passing one gets another attempt. */
void life_live(void *argument);

#endif
