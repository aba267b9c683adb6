/*
 * The tables whose rows a feed has yet to send: those that have joined it with rows that the stream
 * never had, those that have taken another's name, and those that `resync` has asked for.
 *
 * If the reader has never had a table's rows, its changes are passed over until they come. If the
 * reader may have rows under that name, a truncate goes before the new ones.
 */
#ifndef PGS_SUPERVISE_UNSENT_H
#define PGS_SUPERVISE_UNSENT_H

#include "run.h"

/* Has those that the new reading finds wait, and lists all that do. Adds what the next reading
 * needs. */
char *unsent_find(Run *run, const char *published);

/* A copy of a list of ids, without the tables that are passed over. */
json_t *unsent_leave_out(Run *run, const json_t *ids);

/* What pgs-json must know of them, for a stream or `for_rows`. */
json_t *unsent_brief(Run *run, bool for_rows);

#endif
