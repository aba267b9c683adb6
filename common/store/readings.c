#include "store/readings.h"

#include <stdlib.h>

#include "pg/query.h"
#include "store/objects.h"
#include "store/state.h"

ReadingSummary readings_load_summary(Conn *target)
{
    PGresult *result =
        query(target,
              "SELECT position, ddl = 'follow', ddl = 'stop', whole, EXISTS ("
              "  SELECT FROM pgs.object WHERE job = $1 AND NOT settled), ddl = 'mirror'"
              " FROM (SELECT) AS one LEFT JOIN " SQL_READINGS " ON job = $1",
              PARAMS(conn_job(target)));
    const ReadingSummary summary = {
        .position = result_lsn(result, 0, 0),
        .mode = result_bool(result, 0, 1)   ? DDL_FOLLOW
                : result_bool(result, 0, 5) ? DDL_MIRROR
                : result_bool(result, 0, 2) ? DDL_STOP
                                            : DDL_ADD,
        .whole = result_bool(result, 0, 3),
        .unsettled = result_bool(result, 0, 4),
    };

    PQclear(result);
    return summary;
}

void readings_save(Conn *target, const json_t *reading, Lsn position)
{
    const ReadingSummary last = readings_load_summary(target);
    char *ruled = description_text(json_object_get(reading, "ruled"));

    if (mode_drops(description_mode(reading)) && last.position != LSN_NONE &&
        !mode_drops(last.mode))
        objects_doubt(target);

    /* Once the stream has passed the last reading, no change bears the names from before that. */
    query_run(
        target,
        "UPDATE pgs.object SET former_names = NULL WHERE job = $1 AND former_names IS NOT NULL"
        " AND (SELECT j.position >= r.position FROM pgs.job j JOIN " SQL_READINGS " r"
        "  ON job = name WHERE name = $1)",
        PARAMS(conn_job(target)));
    query_run(target,
              "INSERT INTO " SQL_READINGS " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (job)"
              " DO UPDATE SET position = $2, ddl = $3, whole = $4, " SQL_FINGERPRINTS
              " = $5, ruled = $6, versions = $7",
              PARAMS(conn_job(target), lsn_text(position).text, field_text(reading, "ddl"),
                     field_flag(reading, "whole") ? "t" : "f",
                     field_text(reading, KEY_FINGERPRINTS), ruled,
                     field_text(reading, "versions")));
    free(ruled);
}
