/*
 * Opening connections. Each has the same pinned settings, so that a value printed by one server is
 * read back unchanged by the other, and an empty search_path.
 */
#ifndef PGS_PG_CONNECT_H
#define PGS_PG_CONNECT_H

#include "pg/conn.h"

/* Exits with PGS_EXIT_USAGE if the connection string is missing or malformed. */
void conn_check_string(const Settings *settings, ConnKind kind);

/* The connection speaks UTF-8, or raw bytes to a SQL_ASCII database. */
Conn *conn_open(const Settings *settings, ConnKind kind);

/*
 * As conn_open(), but returns NULL, and the reason unless `why` is NULL. Bad usage still exits, and
 * so does a pooler that shares its sessions.
 */
Conn *conn_try_open(const Settings *settings, ConnKind kind, Failure *why);

void conn_set_encoding(Conn *conn, const char *encoding);

/* Has the target take raw bytes, if that is what the source gives. */
void conn_pair(const Conn *source, Conn *target);

#endif
