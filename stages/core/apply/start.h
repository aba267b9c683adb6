/* What a HEADER frame sets off. */
#ifndef PGS_APPLY_START_H
#define PGS_APPLY_START_H

#include "applier.h"

/* Connects if need be, and exits unless the stream carries on from where the target is. */
void start_stream(Applier *applier, const Frame *header);

/* Between transactions, with no statement prepared: goes on in a new session. */
void start_session_anew(Applier *applier);

#endif
