#include "watch.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/description.h"
#include "source/publication.h"
#include "source/trigger.h"

#define PREFIX "pgs_watch_"

static Conn *watching;
static char *own_name;

static void drop_quietly(Conn *source, const char *name)
{
    char *sql = xsprintf("DROP PUBLICATION IF EXISTS %s", name);

    PQclear(query_try(source, sql, NO_PARAMS));
    free(sql);
}

void watch_sweep(Conn *source)
{
    PGresult *result =
        query(source,
              "SELECT pubname FROM pg_publication WHERE pubname ~ '^" PREFIX "[0-9]+$'"
              " AND obj_description(oid, 'pg_publication') = $1 AND pg_has_role(pubowner, 'USAGE')"
              " AND pubname NOT IN (SELECT '" PREFIX "' || pid FROM pg_stat_activity"
              "                     UNION SELECT slot_name FROM pg_replication_slots)",
              PARAMS(OWNER_COMMENT));

    for (int row = 0; row < PQntuples(result); row++)
        drop_quietly(source, PQgetvalue(result, row, 0));
    PQclear(result);

    result =
        query(source,
              "SELECT job FROM unnest(" SQL_TRIGGER_JOBS ") job WHERE job ~ '^" PREFIX "[0-9]+$'"
              " AND NOT pg_is_in_recovery() AND (SELECT pg_has_role(nspowner, 'USAGE')"
              "  FROM pg_namespace WHERE nspname = '" TRIGGER_SCHEMA "')"
              " EXCEPT SELECT '" PREFIX "' || pid FROM pg_stat_activity",
              NO_PARAMS);
    for (int row = 0; row < PQntuples(result); row++)
        trigger_release(source, PQgetvalue(result, row, 0));
    PQclear(result);
}

static void drop_own(void)
{
    if (!setting_given(SET_PUBLICATION) || strcmp(publication_name(), own_name) == 0)
        drop_quietly(watching, own_name);
    if (setting_number(SET_DDL) == DDL_FOLLOW && PQstatus(watching->pg) == CONNECTION_OK &&
        PQtransactionStatus(watching->pg) == PQTRANS_IDLE)
        trigger_release(watching, own_name);
}

void watch_begin(Conn *source)
{
    own_name = xsprintf(PREFIX "%d", PQbackendPID(source->pg));
    setting_assign(SET_JOB, own_name, "");
    watching = source;
    (void) atexit(drop_own);
}
