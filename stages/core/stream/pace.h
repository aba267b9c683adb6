/*
 * A client that takes each message as it comes makes the walsender wake it for each, and send a
 * packet for each. So in a burst, pgs-stream pauses whenever it has emptied the socket. That halves
 * the walsender's processor time in steady heavy traffic. Light traffic does not wait.
 */
#ifndef PGS_STREAM_PACE_H
#define PGS_STREAM_PACE_H

#include <stddef.h>
#include <stdint.h>

/* `Pace p = {0}` is outside any burst. */
typedef struct {
    size_t gathered; /* bytes since the last pause, or the start of the burst */
    int64_t pause_ms;
} Pace;

/* Notes a read. Returns how many milliseconds to pause before the next, which is often 0. */
int64_t pace_after_read(Pace *pace, size_t bytes);

/* Notes a wait for the server, which may show that the burst is over. */
void pace_after_wait(Pace *pace, int64_t waited_ms);

#endif
