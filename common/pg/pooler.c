#include "pg/pooler.h"

#include "base/mem.h"
#include "pg/dial.h"
#include "pg/query.h"

enum {
    ROUNDS = 8
};

static uint32_t backend_of(Conn *conn)
{
    PGresult *result = query(conn, "SELECT pg_catalog.pg_backend_pid()", NO_PARAMS);
    const uint32_t pid = result_oid(result, 0, 0);

    PQclear(result);
    return pid;
}

/*
 * A pool that lends the session it last got back gives ours to a second client. One that takes
 * turns, or is busy, gives us another.
 */
static bool is_shared(Conn *conn, uint32_t backend)
{
    Conn other = {.settings = conn->settings, .kind = conn->kind};
    Failure why;
    bool shared = false;

    if (!dial(&other, &why))
        die_of(&why);
    for (int round = 0; round < ROUNDS && !shared; round++)
        shared = backend_of(conn) != backend || backend_of(&other) == backend ||
                 backend_of(conn) != backend;
    PQfinish(other.pg);
    return shared;
}

static bool is_walsender(Conn *conn)
{
    return query_is_true(conn,
                         "SELECT backend_type = 'walsender'"
                         " FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())",
                         NO_PARAMS);
}

void pooler_refuse(Conn *conn)
{
    const uint32_t backend = backend_of(conn);

    /* Whatever stands in between makes up a process id, though it may be a harmless proxy. */
    if (backend == (uint32_t) PQbackendPID(conn->pg))
        return;

    const bool replicates = conn->kind == CONN_WALSENDER;
    if (replicates ? !is_walsender(conn) : is_shared(conn, backend))
        die_hint(PGS_EXIT_PREREQUISITE,
                 xsprintf("Give --%s the host and port of the server itself.", conn_side(conn)),
                 "the %s is reached through a pooler that %s", conn_side(conn),
                 replicates ? "does not pass on replication connections"
                            : "shares its sessions between clients");
}
