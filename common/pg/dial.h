/* Making a connection with libpq, and finding out why one cannot be made. */
#ifndef PGS_PG_DIAL_H
#define PGS_PG_DIAL_H

#include "pg/conn.h"

/* Sets `conn->pg` to a session as the server gives it, or says why not. `why` may be NULL. */
bool dial(Conn *conn, Failure *why);

/* What both ends of a connection are to use, so that each gives up after about --timeout. */
enum {
    KEEPALIVE_PROBES = 4
};
int64_t dial_probe_seconds(const Settings *settings);

#endif
