/*
 * What every program does first.
 *
 * To stop a pipeline, its first stage ends the stream and the others follow. So on SIGINT or
 * SIGTERM a program that `drains` only takes note, and carries on to the end of its input. If
 * that has not come after STOP_GRACE_SECONDS it exits anyway, which is as safe as any kill.
 */
#ifndef PGS_STAGE_H
#define PGS_STAGE_H

#include "log.h"
#include "program.h"

enum {
    STOP_GRACE_SECONDS = 10
};

Operands stage_init(const Program *program, int argc, char **argv);

bool stage_stop_requested(void);

#endif
