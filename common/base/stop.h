/*
 * To stop a pipeline, its first stage ends the stream and the others follow. So on SIGINT or
 * SIGTERM a program may only take note, and carry on to the end of its input. If that has not
 * come after STOP_GRACE_SECONDS it exits anyway, which is as safe as any kill.
 */
#ifndef PGS_BASE_STOP_H
#define PGS_BASE_STOP_H

#include <stdbool.h>

enum {
    STOP_GRACE_SECONDS = 10
};

void stop_catch_signals(void);

/* For the handler of a program that catches them itself, and needs no time limit. */
void stop_request(void);

bool stop_is_requested(void);

#endif
