/*
 * A pipe is a script with all that it starts, or a copy of this process with all that it starts.
 * Each has a directory of its own, through which its stages report and are stopped; see
 * cli/supervision.h. Pipes nest: a process that runs some may itself be a stage.
 */
#ifndef PGS_SUPERVISE_PIPE_H
#define PGS_SUPERVISE_PIPE_H

#include <sys/types.h>

#include "cli/supervision.h"

typedef struct Pipe Pipe;

typedef struct {
    int code;
    bool logged;   /* the stage has shown the failure itself */
    bool outdated; /* nothing is wrong, but the source's schema is no longer as it was read */
    char stage[sizeof((Report){0}).stage];
    char message[sizeof((Report){0}).text];
    char hint[LONGEST_HINT];
} Verdict;

/* What the stages of a pipe have told. */
typedef struct {
    bool newcomers;
    bool tables_moved;
    bool copy_outdated;
    bool copy_begun;
    int64_t tables_copied;
} News;

/*
 * From here on SIGINT and SIGTERM stop all pipes, or with none running end the process unless it
 * `lingers`. The listener gets the reports that concern more than their pipe.
 */
void pipes_supervise(void (*listener)(void *context, const Report *report), void *context,
                     bool lingers);

/* Forks. The child knows nothing of this process's pipes. Returns -1 if there is no room for it. */
pid_t pipes_fork(void);

/* Tends all pipes, for that long at most, until something happens or `fd` is readable. */
void pipes_wait(int fd, int64_t timeout_ms);

/* Runs pipelines/SCRIPT.sh with these settings. `operands` ends with NULL, and may be NULL. */
Pipe *pipe_start(const Settings *settings, const char *script, char *const *operands);

/* Calls the function in a new process of that name, which then exits 0. */
Pipe *pipe_fork(const char *name, void (*function)(void *), void *argument);

/* The caller clears what it has dealt with. */
News *pipe_news(Pipe *pipe);

/* Has pgs-stream end its stream, so that the later stages finish at their own pace. */
void pipe_end_stream(Pipe *pipe);

/* Ends all of its processes at once. */
void pipe_kill(Pipe *pipe);

bool pipe_is_over(const Pipe *pipe);

/* Waits until it is over, and frees it. */
Verdict pipe_finish(Pipe *pipe);

/* Exits unless all went well, so that whoever supervises this process hears of the same cause. */
void verdict_enforce(const Verdict *verdict);

#endif
