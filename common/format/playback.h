/*
 * The frames of an archive, or of a single file. A missing segment exits with PGS_EXIT_CONTINUITY
 * and damage with PGS_EXIT_DAMAGED, each once everything before it has been yielded.
 *
 * A partial segment may end anywhere; it is given the ABORT and END that it lacks. If it is mended
 * while being followed, it is yielded again from its start.
 */
#ifndef PGS_FORMAT_PLAYBACK_H
#define PGS_FORMAT_PLAYBACK_H

#include "base/lsn.h"
#include "format/frame.h"

typedef struct Playback Playback;

/* `flush` is called before every wait, and before any failure. */
Playback *playback_open(const char *path, bool follow, void (*flush)(void));
void playback_close(Playback *playback);

/* Passes over the segments that hold nothing from `position` on. Call it before the first frame. */
void playback_seek(Playback *playback, Lsn position);

/* False at the end, or, perhaps in the middle of a stream, once the stage is asked to stop. */
bool playback_next(Playback *playback, Frame *frame);

#endif
