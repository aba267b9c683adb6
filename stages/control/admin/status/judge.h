/* Which state a job is in, and the exit code that a monitor should see. */
#ifndef PGS_STATUS_JUDGE_H
#define PGS_STATUS_JUDGE_H

#include <jansson.h>

#include "sample.h"

typedef enum {
    STATE_COPYING,
    STATE_INDEXING,
    STATE_STREAMING,
    STATE_STOPPED,
    STATE_FAILED,
    STATE_LOST,
    STATE_CUT_OVER,
    STATE_ABSENT,
    STATE_UNREACHABLE,
    STATE_UNKNOWN,
    STATE_COUNT,
} State;

/* These are in JSON and in metrics, and must stay. */
extern const char *const state_names[STATE_COUNT];

typedef struct {
    State state;
    ExitCode code;
    const char *problem; /* NULL if there is none to add */
} Judgement;

/* NULL if the source still has all that the job needs. */
const char *judge_find_loss(Conn *source, const Sample *sample);

/* `status` has the job's figures. The problem lasts until the next call. */
Judgement judge(const json_t *status, Conn *source, const Sample *sample);

#endif
