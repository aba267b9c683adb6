/* Checks of a job's surroundings: what may go wrong later, and what will stay behind. */
#ifndef PGS_JOB_ADVICE_H
#define PGS_JOB_ADVICE_H

#include "pg/findings.h"

/* Warns if it leaves this host unencrypted. */
void advise_on_connection(Findings *findings, const Conn *conn);

/* The limit on retained WAL, long transactions, and what the stream does not carry. */
void advise_on_source(Findings *findings, Conn *source);

/* Versions, encodings, and the extensions and roles that the schema of these tables names. */
void advise_on_pair(Findings *findings, Conn *source, Conn *target, const char *tables);

#endif
