/*
 * From 18, a source may invalidate a slot that nobody has used for idle_replication_slot_timeout.
 * Nothing streams from the job's slot while tables are copied and indexes built.
 */
#ifndef PGS_SOURCE_IDLE_H
#define PGS_SOURCE_IDLE_H

#include "pg/conn.h"

/*
 * Returns a new session that keeps the slot from counting as idle until its socket closes, and
 * needs no attention. NULL if the source has no such timeout.
 */
Conn *idle_prevent(Conn *source);

#endif
