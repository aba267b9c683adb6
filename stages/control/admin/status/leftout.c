/* The tables that a job is meant to have and lacks. One that a user has taken out is not among
 * them. */
#include <stdlib.h>

#include "job/ruled.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "source/fingerprints.h"
#include "source/publication.h"
#include "status.h"

/* Of the unpublished tables $2, those in $3 have no identity; $4 is what the patterns match. */
static const char left_out_sql[] =
    "SELECT c.oid, nspname, relname, CASE WHEN keyless THEN 'it has no replica identity'"
    "   ELSE format('role %I may not publish it', pg_get_userbyid(pubowner)) END"
    " FROM pg_publication, pg_class c JOIN pg_namespace n ON n.oid = relnamespace,"
    "  LATERAL (SELECT c.oid = ANY (string_to_array($3, ',')::oid[])) AS k (keyless)"
    " WHERE pubname = $1 AND relkind = 'r' AND c.oid = ANY (string_to_array($2, ',')::oid[])"
    "  AND c.oid = ANY (string_to_array(coalesce($4, $2), ',')::oid[])"
    "  AND (keyless OR NOT pg_has_role(pubowner, relowner, 'USAGE')) ORDER BY 2, 3";

/* Only a run has the rules, so of a table that it has not judged nothing is known. */
static bool may_be_omitted(const Job *job, const json_t *probe, const OidMap *seen, uint32_t oid)
{
    return job->filter != FILTER_NONE && (!json_is_object(json_object_get(probe, "ruled")) ||
                                          !oidmap_get(seen, oid) || ruled_was_omitted(probe, oid));
}

static json_t *describe(Conn *source, const PGresult *tables, int row)
{
    char *sql = publication_adding_sql(source, publication_name(source->settings),
                                       PQgetvalue(tables, row, 0));
    json_t *table = json_pack("{so so so so}", "schema", output_text(PQgetvalue(tables, row, 1)),
                              "table", output_text(PQgetvalue(tables, row, 2)), "reason",
                              output_text(PQgetvalue(tables, row, 3)), "repair", output_text(sql));

    free(sql);
    return table;
}

json_t *status_list_left_out(Conn *source, Store *store, const Job *job)
{
    json_t *list = json_array();
    json_t *probe = publication_is_own(source) ? store_load_reading(store) : NULL;

    if (!probe)
        return list;

    char *fingerprints = fingerprints_read(source, true, ALL_FINGERPRINTS);
    OidMap now = fingerprints_parse(fingerprints);
    OidMap seen = fingerprints_parse(field_text(probe, KEY_FINGERPRINTS));
    Buf unpublished = {0};
    Buf keyless = {0};

    for (size_t i = 0; i < now.count; i++) {
        const Fingerprint *fingerprint = now.entries[i].value;

        if (fingerprint->root != 0 || may_be_omitted(job, probe, &seen, fingerprint->oid))
            continue;
        sql_list_oid(&unpublished, fingerprint->oid);
        if (!fingerprint->membership)
            sql_list_oid(&keyless, fingerprint->oid);
    }

    const char *patterns = field_text(probe, "tables");
    char *matches = *patterns ? patterns_match(source, patterns, PGS_EXIT_OK) : NULL;
    PGresult *tables = query(source, left_out_sql,
                             PARAMS(publication_name(source->settings), buf_str(&unpublished),
                                    buf_str(&keyless), matches));

    for (int row = 0; row < PQntuples(tables); row++)
        json_array_append_new(list, describe(source, tables, row));

    PQclear(tables);
    free(matches);
    buf_free(&keyless);
    buf_free(&unpublished);
    oidmap_clear(&seen, free);
    oidmap_clear(&now, free);
    free(fingerprints);
    json_decref(probe);
    return list;
}
