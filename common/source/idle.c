#include "source/idle.h"

#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"

/* Advancing a slot to where it is changes nothing, but counts as a use. */
static const char loop_sql[] =
    "DO $$ DECLARE patience interval; BEGIN LOOP"
    "  patience := current_setting('idle_replication_slot_timeout')::interval / 4;"
    "  BEGIN"
    "   PERFORM pg_replication_slot_advance(slot_name, confirmed_flush_lsn)"
    "    FROM pg_replication_slots WHERE slot_name = current_setting('pgs.slot')"
    "    AND patience > '0' AND NOT active AND inactive_since < clock_timestamp() - patience;"
    "  EXCEPTION WHEN object_in_use OR undefined_object THEN END;"
    "  PERFORM pg_sleep_for(least(nullif(patience, '0'), '1 s'));"
    "  COMMIT;"
    " END LOOP; END $$";

Conn *idle_prevent(Conn *source)
{
    if (!query_is_true(source,
                       "SELECT current_setting('idle_replication_slot_timeout', true) <> '0'",
                       NO_PARAMS))
        return NULL;

    Conn *keeper = conn_open(source->settings, CONN_SOURCE);
    query_run(keeper,
              "SELECT set_config('pgs.slot', $1, false),"
              " set_config('client_connection_check_interval', '200ms', false)",
              PARAMS(conn_job(source)));
    if (!PQsendQuery(keeper->pg, loop_sql))
        error_die(keeper, NULL, "keep the slot in use");
    return keeper;
}
