/*
 * Telling a pooler that shares its sessions from a server. Through one, pgs's settings and locks
 * would pass to the application, and its own statements would run without them.
 */
#ifndef PGS_PG_POOLER_H
#define PGS_PG_POOLER_H

#include "pg/conn.h"

/* Exits with PGS_EXIT_PREREQUISITE unless the session is the connection's own. It sets nothing. */
void pooler_refuse(Conn *conn);

#endif
