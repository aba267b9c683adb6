/* A connection to the source or the target. connect.h opens one. */
#ifndef PGS_PG_CONN_H
#define PGS_PG_CONN_H

#include <libpq-fe.h>

#include "base/log.h"
#include "cli/settings.h"

typedef enum {
    CONN_SOURCE,
    CONN_WALSENDER, /* to the source; it takes no query parameters */
    CONN_TARGET,
} ConnKind;

typedef struct {
    PGconn *pg;
    const Settings *settings; /* those that it was opened with, which must outlast it */
    ConnKind kind;
    int version;           /* as 150004 */
    int64_t round_trip_us; /* the time of the quickest query so far */
    const char **prepared; /* see query_often() */
    size_t prepared_count;
    char *source_path; /* these two are for usercode.h */
    char *enter_sql;
    char *shard;        /* see store/shards.h */
    bool ignored_grant; /* set when a GRANT or a REVOKE has no effect, which is only a warning */
} Conn;

/* libpq never shrinks its buffers, so a connection that has carried this much at once is replaced.
 */
enum {
    SWOLLEN_SIZE = 16 << 20
};

#define IGNORED_GRANT "permission denied to grant or revoke that"

/* Takes NULL too. */
void conn_close(Conn *conn);

/* The setting that has its connection string. */
Setting conn_setting(ConnKind kind);

/* The name of the job that it works for. */
const char *conn_job(const Conn *conn);

/* "source" or "target", as the user calls it. */
const char *conn_side(const Conn *conn);

const char *conn_server_encoding(const Conn *conn);

/* True if the server turns new connections away, as it does while it shuts down. */
bool conn_server_is_closing(const Conn *conn);

#endif
