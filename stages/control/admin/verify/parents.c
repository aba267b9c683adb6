#include "parents.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "sink/target.h"
#include "store/neighbours.h"

/* Each table, paired with itself and with each of its descendants. */
static const char pairs_sql[] =
    "WITH RECURSIVE named AS NOT MATERIALIZED (SELECT c.oid, nspname, relname, relkind FROM "
    "pg_class c"
    "  JOIN pg_namespace n ON n.oid = relnamespace WHERE " SQL_IS_USER_SCHEMA "),"
    " pair (top, parent, child) AS (SELECT oid, oid, oid FROM named WHERE relkind IN ('r', 'p')"
    "  UNION ALL SELECT top, inhparent, inhrelid FROM pair JOIN pg_inherits ON inhparent = child)"
    "SELECT t.oid, t.nspname, t.relname, t.relkind = 'p', c.oid, c.nspname, c.relname, c.relkind = "
    "'r',"
    " c.oid::regclass, format(CASE t.relkind WHEN 'p' THEN 'ALTER TABLE %s DETACH PARTITION %s'"
    "  ELSE 'ALTER TABLE %2$s NO INHERIT %1$s' END, parent::regclass, child::regclass)"
    " FROM pair JOIN named t ON t.oid = top JOIN named c ON c.oid = child ORDER BY 1, 5";

enum {
    TOP = 0, /* with the next two: a table's OID, schema and name */
    TOP_IS_PARTITIONED = 3,
    BELOW = 4, /* likewise */
    BELOW_HOLDS_ROWS = 7,
    BELOW_HANDLE,
    DETACHMENT,
};

static Landing name_at(const PGresult *pairs, int row, int table)
{
    return (Landing){PQgetvalue(pairs, row, table + 1), PQgetvalue(pairs, row, table + 2)};
}

static char *key_of(const Rules *rules, Landing name)
{
    const Landing landing = rules ? rules_landing(rules, name.schema, name.table) : name;

    return sql_table_name(landing.schema, landing.table);
}

/*
 * By the target's name, each of the source's tables: the `row` that first has it, the set of those
 * `below` it, and whether any of these is `compared`, or `holds` rows.
 */
static json_t *index_source(const Rules *rules, const PGresult *pairs, const OidMap *subjects)
{
    json_t *tables = json_object();

    for (int row = 0; row < PQntuples(pairs); row++) {
        char *top = key_of(rules, name_at(pairs, row, TOP));
        char *below = key_of(rules, name_at(pairs, row, BELOW));
        json_t *table = json_object_get(tables, top);

        if (!table)
            json_object_set_new_nocheck(tables, top,
                                        table = json_pack("{si s{}}", "row", row, "below"));
        json_object_set_new_nocheck(json_object_get(table, "below"), below, json_true());
        if (oidmap_get(subjects, result_oid(pairs, row, BELOW)))
            json_object_set_new(table, "compared", json_true());
        if (result_bool(pairs, row, BELOW_HOLDS_ROWS))
            json_object_set_new(table, "holds", json_true());
        free(below);
        free(top);
    }
    return tables;
}

static bool shows_stray_rows(Conn *target, const PGresult *pairs, int row, const json_t *original)
{
    const Landing child = name_at(pairs, row, BELOW);
    char *name = key_of(NULL, child);
    char *scan = xsprintf("ONLY %s", name);
    const bool shows = result_bool(pairs, row, BELOW_HOLDS_ROWS) &&
                       !json_object_get(json_object_get(original, "below"), name) &&
                       !neighbours_feed(target, child.schema, child.table) &&
                       target_has_rows(target, scan);

    free(scan);
    free(name);
    return shows;
}

static void note_difference(Comparison *comparison, uint32_t oid, Landing name,
                            const PGresult *pairs, int row)
{
    Subject *subject = comparison->subjects;

    while (subject < comparison->subjects + comparison->count && subject->oid != oid)
        subject++;
    if (subject == comparison->subjects + comparison->count) {
        subject = APPEND(comparison->subjects, comparison->count);
        *subject = (Subject){.oid = oid, .outcome = OUTCOME_SAME};
        subject_start_report(subject, name, name_at(pairs, row, TOP));
    }
    if (subject->outcome != OUTCOME_SAME)
        return;

    char *problem = xsprintf("on the target it also shows the rows of %s",
                             PQgetvalue(pairs, row, BELOW_HANDLE));
    subject->outcome = OUTCOME_DIFFERENT;
    json_object_set_new(subject->report, "problem", output_text(problem));
    if (!comparison->cut_over)
        json_object_set_new(subject->report, "repair",
                            output_text(PQgetvalue(pairs, row, DETACHMENT)));
    free(problem);
}

void parents_compare(const Pool *pool, Comparison *comparison, bool childless)
{
    static char present;
    Conn *target = pool->lanes[TARGET].conn;
    PGresult *ours = query(pool->lanes[SOURCE].conn, pairs_sql, NO_PARAMS);
    PGresult *theirs = query(target, pairs_sql, NO_PARAMS);
    OidMap subjects = {0};

    for (size_t i = 0; i < comparison->count; i++)
        oidmap_put(&subjects, comparison->subjects[i].oid, &present);

    json_t *originals = index_source(rules_of(pool->settings), ours, &subjects);
    for (int row = 0; row < PQntuples(theirs); row++) {
        char *top = key_of(NULL, name_at(theirs, row, TOP));
        const json_t *original = json_object_get(originals, top);
        const int at = (int) json_integer_value(json_object_get(original, "row"));
        const bool concerned = json_object_get(original, "compared") ||
                               (original && childless && !json_object_get(original, "holds"));

        /* A subject that is partitioned on the target has been read whole. */
        if (concerned &&
            !(result_bool(theirs, row, TOP_IS_PARTITIONED) &&
              oidmap_get(&subjects, result_oid(ours, at, TOP))) &&
            shows_stray_rows(target, theirs, row, original))
            note_difference(comparison, result_oid(ours, at, TOP), name_at(ours, at, TOP), theirs,
                            row);
        free(top);
    }
    json_decref(originals);
    oidmap_clear(&subjects, NULL);
    PQclear(theirs);
    PQclear(ours);
}
