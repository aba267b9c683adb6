#include "job/counters.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "source/publication.h"
#include "store/readings.h"
#include "store/sequences.h"
#include "store/tables.h"

/* Reading a sequence locks it until the transaction ends, so each list is short. */
static const char lists_sql[] =
    "SELECT array_agg(oid) FROM (SELECT c.oid, (row_number() OVER (ORDER BY c.oid) - 1) / "
    "500" SQL_FROM_SEQUENCES "  AND has_table_privilege(c.oid, 'SELECT')"
    "  AND (relpersistence = 'p' OR NOT pg_is_in_recovery())) AS s (oid, list) GROUP BY list";

static const char values_sql[] = "SELECT id, pg_sequence_last_value(id) FROM unnest($1::oid[]) id";

/* For when that has failed: passes over any that has been dropped, or that DDL has locked. */
static const char wary_values_sql[] =
    "SELECT id, pg_sequence_last_value(id) FROM (SELECT seqrelid FROM pg_sequence"
    "  WHERE seqrelid = ANY ($1::oid[]) EXCEPT SELECT relation FROM pg_locks"
    "  WHERE mode ~ '^(AccessExclusive|Exclusive|ShareRowExclusive|Share)Lock') AS free (id)";

static const char names_sql[] =
    "SELECT s.oid, " SQL_SEQUENCE_NAMES " WHERE s.oid = ANY (string_to_array($1, ',')::oid[])";

void sequence_watch_free(SequenceWatch *watch)
{
    free(watch->epoch);
    PQclear(watch->lists);
    oidmap_clear(&watch->values, free);
    *watch = (SequenceWatch){0};
}

static PGresult *list_sequences(Conn *source, Conn *target)
{
    char *tables = tables_list_oids(target);
    const bool whole =
        rules_of(source->settings)->count == 0 &&
        (readings_load_summary(target).whole || publication_covers_database(source, tables));
    PGresult *lists = query(source, lists_sql, PARAMS(whole ? NULL : tables));

    free(tables);
    return lists;
}

static void put_name(Buf *rows, const char *schema, const char *name)
{
    char *quoted = sql_table_name(schema, name);

    sql_put_literal(rows, quoted);
    free(quoted);
}

/* As sequences_advance() takes them. */
static char *describe_moved(const SequenceWatch *watch, Conn *source, const char *oids)
{
    const Rules *rules = rules_of(source->settings);
    PGresult *names = query(source, names_sql, PARAMS(oids));
    Buf rows = {0};

    buf_puts(&rows, "(NULL, NULL, NULL, NULL::int8)");
    for (int row = 0; row < PQntuples(names); row++) {
        const Landing table =
            rules_landing(rules, PQgetvalue(names, row, 3), PQgetvalue(names, row, 4));

        buf_puts(&rows, ", (");
        if (PQgetisnull(names, row, 5))
            buf_puts(&rows, "NULL");
        else
            put_name(&rows, table.schema, table.table);
        buf_puts(&rows, ", ");
        sql_put_literal(&rows, PQgetvalue(names, row, 5));
        buf_puts(&rows, ", ");
        put_name(&rows, rules_landing(rules, PQgetvalue(names, row, 1), NULL).schema,
                 PQgetvalue(names, row, 2));
        buf_puts(&rows, ", ");
        sql_put_literal(&rows, oidmap_get(&watch->values, result_oid(names, row, 0)));
        buf_puts(&rows, ")");
    }
    PQclear(names);
    return buf_str(&rows);
}

/* Returns the OIDs of those that have moved. One that has never been used has no value. */
static char *note_values(SequenceWatch *watch, const PGresult *values)
{
    Buf moved = {0};

    for (int row = 0; row < PQntuples(values); row++) {
        const uint32_t oid = result_oid(values, row, 0);
        const char *known = oidmap_get(&watch->values, oid);

        if (PQgetisnull(values, row, 1) ||
            (known && strcmp(known, PQgetvalue(values, row, 1)) == 0))
            continue;
        free(oidmap_put(&watch->values, oid, result_copy(values, row, 1)));
        sql_list_oid(&moved, oid);
    }
    return buf_str(&moved);
}

static bool keep_up_list(SequenceWatch *watch, Conn *source, Conn *target, const char *list)
{
    PGresult *values = query_try_often(source, values_sql, PARAMS(list));
    bool complete = result_is_ok(values);

    if (!complete) {
        PQclear(values);
        values = query_try(source, wary_values_sql, PARAMS(list));
    }
    if (PQstatus(source->pg) != CONNECTION_OK)
        error_die(source, values, "read the sequences");

    char *moved = note_values(watch, values);
    char *rows = *moved ? describe_moved(watch, source, moved) : NULL;

    if (rows && !sequences_advance(target, rows)) {
        for (int row = 0; row < PQntuples(values); row++)
            free(oidmap_put(&watch->values, result_oid(values, row, 0), NULL));
        complete = false;
    }
    free(rows);
    free(moved);
    PQclear(values);
    return complete;
}

bool sequences_keep_up(SequenceWatch *watch, Conn *source, Conn *target)
{
    char *theirs = sequences_read_epoch(target);
    bool complete = true;

    if (!theirs)
        return true;

    char *epoch = query_text(source, "SELECT concat(" SQL_SEQUENCES_DIGEST ", ' ', $1::text)",
                             PARAMS(theirs));
    free(theirs);
    if (!watch->epoch || strcmp(watch->epoch, epoch) != 0) {
        sequence_watch_free(watch);
        sequences_name_writer(target, "source");
        *watch = (SequenceWatch){.epoch = xstrdup(epoch), .lists = list_sequences(source, target)};
    }
    free(epoch);
    if (PQntuples(watch->lists) == 0)
        return true;

    /* No DDL on the source is to wait long for a sequence that this holds. */
    query_run(source, "SET lock_timeout = '30ms'", NO_PARAMS);
    for (int row = 0; row < PQntuples(watch->lists); row++)
        complete &= keep_up_list(watch, source, target, PQgetvalue(watch->lists, row, 0));
    query_run(source, "SET lock_timeout = 0", NO_PARAMS);
    return complete;
}
