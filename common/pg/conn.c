#include "pg/conn.h"

#include <stdlib.h>

#include "base/mem.h"

Setting conn_setting(ConnKind kind)
{
    return kind == CONN_TARGET ? SET_TARGET : SET_SOURCE;
}

void conn_close(Conn *conn)
{
    if (!conn)
        return;
    PQfinish(conn->pg);
    free((void *) conn->prepared);
    free(conn->source_path);
    free(conn->enter_sql);
    free(conn->shard);
    free(conn);
}

const char *conn_job(const Conn *conn)
{
    return setting_text(conn->settings, SET_JOB);
}

const char *conn_side(const Conn *conn)
{
    return (conn->kind == CONN_TARGET) != conn->settings->of_twin ? "target" : "source";
}

const char *conn_server_encoding(const Conn *conn)
{
    const char *encoding = PQparameterStatus(conn->pg, "server_encoding");
    return encoding ? encoding : "SQL_ASCII";
}

bool conn_server_is_closing(const Conn *conn)
{
    const char *const keywords[] = {"dbname", "host", "port", "connect_timeout", NULL};
    const char *const values[] = {setting_required(conn->settings, conn_setting(conn->kind)),
                                  PQhost(conn->pg), PQport(conn->pg), "2", NULL};

    return PQpingParams(keywords, values, true) == PQPING_REJECT;
}
