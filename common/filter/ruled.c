#include "filter/ruled.h"

#include <stdlib.h>

#include "filter/vet.h"
#include "mem.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "pg/stamps.h"
#include "schema/description.h"

/* A row for each table, with number 0, and then for each of its columns. */
static const char names_sql[] =
    "SELECT c.oid, number, concat_ws('/', 'pg_class', c.oid, nullif(number, 0)), nspname, relname,"
    "  attname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (SELECT 0, ''"
    "  UNION ALL SELECT attnum, attname FROM pg_attribute"
    "  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS a (number, attname)"
    " WHERE " SQL_IS_USER_TABLE " ORDER BY 1, 2";

/* The row of the table with this OID, or -1. */
static int find_table(const PGresult *rows, uint32_t oid)
{
    for (int row = 0; row < PQntuples(rows); row++) {
        if (result_oid(rows, row, 0) == oid)
            return row;
    }
    return -1;
}

/* A partition's rows come under the rules of whichever table they are published as. */
static void review_move(const PGresult *rows, int row, uint32_t old_root, uint32_t new_root)
{
    const int from = find_table(rows, old_root);
    const int to = find_table(rows, new_root);
    const char *column = PQgetvalue(rows, row, 5);

    if (from < 0 || to < 0 || !*column)
        return;

    const char *const was[] = {PQgetvalue(rows, from, 3), PQgetvalue(rows, from, 4)};
    const char *const is[] = {PQgetvalue(rows, to, 3), PQgetvalue(rows, to, 4)};
    if ((rules_omit_table(was[0], was[1]) || rules_for_column(was[0], was[1], column)) &&
        !rules_omit_table(is[0], is[1]) && !rules_cover_column(is[0], is[1], column))
        die_hint(PGS_EXIT_CONFLICT, "Give it a rule there too, then run again.",
                 "rows of table \"%s.%s\" are now in \"%s.%s\", where no rule covers column \"%s\"",
                 was[0], was[1], is[0], is[1], column);
}

void ruled_review(json_t *look, const json_t *last, Conn *source, const OidMap *then,
                  const OidMap *now)
{
    json_t *ruled = json_array();
    bool has_rules = false;

    json_object_set_new(look, "ruled", ruled);
    if (rules_all()->count == 0)
        return;

    PGresult *rows = query(source, names_sql, NO_PARAMS);
    for (int row = 0; row < PQntuples(rows); row++) {
        const Stamp *before = oidmap_get(then, result_oid(rows, row, 0));
        const Stamp *stamp = oidmap_get(now, result_oid(rows, row, 0));
        const uint64_t number = result_number(rows, row, 1);
        const char *id = PQgetvalue(rows, row, 2);
        const char *schema = PQgetvalue(rows, row, 3);
        const char *table = PQgetvalue(rows, row, 4);
        const char *column = PQgetvalue(rows, row, 5);
        const bool omitted = rules_omit_table(schema, table);
        const Rule *rule = omitted ? NULL : rules_for_column(schema, table, column);
        const bool covered = omitted || rules_cover_column(schema, table, column);

        has_rules &= number > 0;
        if (number == 0 ? omitted : rule != NULL)
            json_array_append_new(ruled, json_string(id));
        if (!before || !stamp || !stamp_has_changed(before, stamp))
            continue;

        if (before->root != stamp->root)
            review_move(rows, row, before->root, stamp->root);
        if (!covered && field_lists(last, "ruled", id))
            die_hint(PGS_EXIT_CONFLICT, "Give the rule the new name, then run again.",
                     "\"%s.%s%s%s\" was filtered under another name, and no rule covers it now",
                     schema, table, number > 0 ? "." : "", column);
        if (number <= before->columns || before->root != stamp->oid)
            has_rules |= rule != NULL;
        else if (has_rules && !covered)
            vet_refuse_new_column(schema, table, column);
        else if (rule && rule->action != RULE_OMIT)
            json_array_append_new(json_object_get(look, "copied"), table_id(stamp->oid));
    }
    PQclear(rows);
}
