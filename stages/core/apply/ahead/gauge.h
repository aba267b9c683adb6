/*
 * What the writer asks its own session, in its open transaction and with no privilege. An error
 * leaves the transaction as it was, and the answer 0.
 */
#ifndef PGS_APPLY_GAUGE_H
#define PGS_APPLY_GAUGE_H

#include "pg/conn.h"

/*
 * A count that grows with each page of these tables and their indexes that the transaction does not
 * find in the server's buffers. `oids` has commas between them.
 */
int64_t gauge_reads(Conn *writer, const char *oids);

/* The size of the server's buffers, in pages. */
int64_t gauge_buffers(Conn *writer);

/* How many more sessions the server, the database and the role would each allow. */
int64_t gauge_free_connections(Conn *writer);

#endif
