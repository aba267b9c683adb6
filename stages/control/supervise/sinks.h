/* The kinds of sink that a job can have. */
#ifndef PGS_SUPERVISE_SINKS_H
#define PGS_SUPERVISE_SINKS_H

#include "run.h"

extern const Sink target_sink;
extern const Sink archive_sink; /* with operands, these are the targets of a fanout */
extern const Sink file_sink;
extern const Sink command_sink;
extern const Sink stdout_sink;

/* Each sets up the run of the command of that name, and forgets the settings of other sinks. */
void sinks_for_run(Run *run);
void sinks_for_copy(Run *run);
void sinks_for_any(Run *run);
void sinks_for_resync(Run *run);
void sinks_for_json(Run *run);
void sinks_for_capture(Run *run);

#endif
