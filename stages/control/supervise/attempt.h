/* One run of a command's script, and the verdict on it. */
#ifndef PGS_SUPERVISE_ATTEMPT_H
#define PGS_SUPERVISE_ATTEMPT_H

#include <stdbool.h>
#include <stdint.h>

#include "verdict.h"

/* From here on SIGINT and SIGTERM ask for a stop. */
void attempt_catch_signals(void);
bool attempt_stop_requested(void);

/* Returns once every process that the script started has gone. */
Verdict attempt_run(char *const *argv);

/* Returns early on a request to stop. */
void attempt_pause(int64_t ms);

#endif
