/*
 * The publication of someone who only watches a source that has no job. It is named after the
 * session that made it, so that one left behind by a kill can be told from one in use.
 */
#ifndef PGS_ATTACH_WATCH_H
#define PGS_ATTACH_WATCH_H

#include "pg/conn.h"

/* Drops the publications that this role's killed watchers have left. */
void watch_sweep(Conn *source);

/* Gives the job a watcher's name. Its own publication is dropped at exit, on this connection. */
void watch_begin(Conn *source);

#endif
