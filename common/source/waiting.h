/* The transactions that the job's slot has yet to deliver. Looking leaves the slot as it is. */
#ifndef PGS_SOURCE_WAITING_H
#define PGS_SOURCE_WAITING_H

#include "base/clock.h"
#include "base/lsn.h"
#include "pg/conn.h"

typedef struct {
    Lsn commit_lsn; /* LSN_NONE if there is none */
    Timestamp time;
} Waiting;

/* The first that commits at `from` or later, and before `before`. It takes a spare slot. */
Waiting waiting_find(Conn *source, Lsn from, Lsn before);

#endif
