/* The file of events that a sink has refused. Each is a line of event.h, with a time and a reason.
 */
#ifndef PGS_SINK_DEADLETTER_H
#define PGS_SINK_DEADLETTER_H

#include "sink/event.h"

/* Makes the file if need be, and returns a descriptor. Exits if it cannot be added to. */
int deadletter_open(const char *path);

/* Returns once the letter would survive a crash. The file may be moved away between two calls. */
void deadletter_add(const char *path, const Event *event, const char *reason);

#endif
