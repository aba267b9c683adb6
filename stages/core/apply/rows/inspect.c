#include "inspect.h"

#include <stdlib.h>

#include "advance.h"
#include "base/mem.h"
#include "lax.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "sink/target.h"
#include "store/sequences.h"
#include "store/shards.h"

/* In each of these, $1 is the table's name. */
static const char table_sql[] =
    "SELECT c.oid, c.relkind = 'p', family,"
    "  EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (family) AND tgenabled IN ('A', 'R'))"
    "   OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R')),"
    "  EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (family) AND tgenabled IN ('A', 'R')"
    "          AND tgdeferrable),"
    "  c.relkind = 'r' AND has_table_privilege(c.oid, 'TRUNCATE') AND NOT EXISTS ("
    "   SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgconstrrelid <> 0)," FINGERPRINT_SQL
    ", " SQL_HAS_USERCODE " FROM pg_class c, LATERAL (SELECT CASE WHEN c.relkind = 'p'"
    "   THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) ELSE ARRAY[c.oid] END)"
    "   AS f (family)"
    " WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p')";

static const char columns_sql[] =
    "SELECT attname, format_type(base.oid, -1), format_type(base.oid, base.typmod), atttypid,"
    "  atttypmod, attgenerated <> '', attidentity = 'a', attnotnull,"
    "  EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
    "   AND refobjid = attrelid AND refobjsubid = attnum AND CASE classid"
    "    WHEN 'pg_constraint'::regclass THEN EXISTS (SELECT FROM pg_constraint"
    "     WHERE oid = objid AND contype IN ('c', 'p', 'u', 'x'))"
    "    WHEN 'pg_class'::regclass THEN objsubid <> 0 OR EXISTS (SELECT FROM pg_index"
    "     WHERE indexrelid = objid AND (indisunique OR indexprs IS NOT NULL))"
    "    WHEN 'pg_attrdef'::regclass THEN deptype = 'n' END),"
    "  EXISTS (SELECT FROM pg_cast WHERE castsource = 'text'::regtype AND casttarget = base.oid"
    "   AND castmethod = 'f' AND (base.oid >= 10000 OR base.oid = 'regclass'::regtype)),"
    "  " SQL_COLUMN_TAKES_BINARY ", attnum"
    " FROM pg_attribute, LATERAL " SQL_BASE_TYPE " base"
    " WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

/* A row for each key column of each plain B-tree index, the most selective indexes first. */
static const char indexes_sql[] =
    "SELECT indexrelid::regclass, indnkeyatts, indisunique, indimmediate, attname,"
    "  format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)"
    " FROM pg_index, generate_series(0, indnkeyatts - 1) n"
    "  , pg_attribute, pg_opclass class, pg_amop, pg_operator op"
    " WHERE indrelid = to_regclass($1) AND indisvalid AND indpred IS NULL"
    "  AND attrelid = indrelid AND attnum = indkey[n] AND indcollation[n] = attcollation"
    "  AND class.oid = indclass[n] AND opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree')"
    "  AND amopfamily = opcfamily AND amopstrategy = 3 AND amoplefttype = opcintype"
    "  AND amoprighttype = opcintype AND op.oid = amopopr"
    " ORDER BY indisunique AND indimmediate DESC, indisprimary DESC, indisunique DESC,"
    "  indnkeyatts DESC, indexrelid, n";

static void read_columns(Table *table, const Conn *conn, const PGresult *result)
{
    TargetTable *target = table->target;
    const bool converts =
        strcmp(PQparameterStatus(conn->pg, "client_encoding"), conn_server_encoding(conn)) != 0;

    target->casts_from_text = target->takes_binary = true;
    for (int row = 0; row < PQntuples(result); row++) {
        const int32_t at = relation_column(table->relation, PQgetvalue(result, row, 0));
        const bool generated = result_bool(result, row, 5);
        Buf name = {0};

        target->takes_binary &= result_bool(result, row, 10);
        sql_put_name(&name, PQgetvalue(result, row, 0));
        if (at >= 0) {
            const Column *source = &table->relation->columns[at];
            const bool same_type =
                source->type_oid < FIRST_USER_OID && source->type_oid == result_oid(result, row, 3);

            target->columns[at] = (TargetColumn){
                .name = xstrdup(buf_str(&name)),
                .type = result_copy(result, row, 1),
                .exact_type = result_copy(result, row, 2),
                .number = result_oid(result, row, 11),
                .same_type = same_type,
                .generated = generated,
                .always_identity = result_bool(result, row, 6),
                .not_null = result_bool(result, row, 7),
                .guarded = result_bool(result, row, 8) || !same_type || converts ||
                           source->typmod != (int32_t) result_oid(result, row, 4) ||
                           target->partitioned,
            };
            target->casts_from_text &= !result_bool(result, row, 9);
        } else if (!generated) {
            buf_printf(&target->other_columns, ", %s", buf_str(&name));
        }
        buf_free(&name);
    }
}

/* Notes the index in rows `first` to `first + count` as the one that finds rows, if it can. */
static void consider_for_lookup(Table *table, const PGresult *rows, int first, int count)
{
    const Relation *relation = table->relation;
    TargetTable *target = table->target;
    bool unique = result_bool(rows, first, 2) && result_bool(rows, first, 3);

    for (int row = first; row < first + count; row++) {
        if (!relation->columns[relation_column(relation, PQgetvalue(rows, row, 4))].is_key)
            return;
    }
    for (int row = first; row < first + count; row++) {
        TargetColumn *column =
            &target->columns[relation_column(relation, PQgetvalue(rows, row, 4))];

        free(column->equals);
        column->equals = result_copy(rows, row, 5);
        unique &= column->not_null || relation->identity != IDENTITY_FULL;
    }

    /* Under FULL, 1.0 and 1.00 are different rows, though no index tells them apart. */
    target->index_is_whole_key = unique && relation->identity != IDENTITY_FULL;
    for (size_t i = 0; i < relation->column_count; i++)
        target->index_is_whole_key &= !relation->columns[i].is_key || target->columns[i].equals;
    target->index_is_unique = unique;
    target->indexed = true;
}

static void read_indexes(Table *table, const PGresult *rows)
{
    for (int first = 0, end = 0; first < PQntuples(rows); first = end) {
        int streamed = 0;

        for (; end < PQntuples(rows) &&
               strcmp(PQgetvalue(rows, end, 0), PQgetvalue(rows, first, 0)) == 0;
             end++)
            streamed += relation_column(table->relation, PQgetvalue(rows, end, 4)) >= 0;
        if (!table->target->indexed && (uint64_t) streamed == result_number(rows, first, 1))
            consider_for_lookup(table, rows, first, streamed);
    }
}

static void read_table(TargetTable *target, const PGresult *result)
{
    target->partitioned = result_bool(result, 0, 1);
    target->family = result_copy(result, 0, 2);
    target->has_triggers = result_bool(result, 0, 3);
    target->has_deferred_triggers = result_bool(result, 0, 4);
    target->freezable = result_bool(result, 0, 5) && !target->has_triggers;
    target->fingerprint = result_copy(result, 0, 6);
    target->may_run_usercode = result_bool(result, 0, 7);
    target->known_large = target->fingerprint[0] == 't';
    target->scan = xsprintf("%s%s", target->partitioned ? "" : "ONLY ", target->name);
}

static bool has_all_columns(const Table *table, Problem *problem)
{
    for (size_t i = 0; i < table->relation->column_count; i++) {
        const TargetColumn *column = &table->target->columns[i];
        const char *name = table->relation->columns[i].name;

        if (!column->name) {
            problem_set(problem,
                        xsprintf("column \"%s\" of table \"%s\" does not exist on the target", name,
                                 table->label),
                        "Make the same change to the table on the target, then run again.");
            return false;
        }
        if (table->relation->binary && !column->same_type && !column->generated) {
            problem_set(
                problem,
                xsprintf("column \"%s\" of table \"%s\" has another type on the target, and "
                         "cannot take binary values",
                         name, table->label),
                "Run again, to copy the table as text.");
            return false;
        }
    }
    return true;
}

bool table_describe(Table *table, Conn *target, Problem *problem)
{
    if (table->target)
        return true;

    TargetTable *found = table->target = xcalloc(1, sizeof *found);
    found->name = sql_table_name(table->relation->schema, table->relation->name);
    found->columns = xcalloc(table->relation->column_count, sizeof *found->columns);

    /* The fingerprint comes first, so that it is outdated by any change to what follows. */
    enum {
        TABLE,
        COLUMNS,
        INDEXES,
        LAX,
        SEQUENCES,
        PARTS
    };
    const char *const sqls[PARTS] = {table_sql, columns_sql, indexes_sql, lax_sql,
                                     sequences_of_table_sql};
    PGresult *results[PARTS];
    query_together(target, sqls, results, PARTS, PARAMS(found->name));

    const bool exists = PQntuples(results[TABLE]) > 0;
    bool usable =
        exists && (!table->bound_to || table->bound_to == result_oid(results[TABLE], 0, 0));
    if (usable) {
        read_table(found, results[TABLE]);
        found->own = shard_condition(target);
        found->rows = shard_rows(target, found->scan);
        found->freezable &= !table->shard;
        read_columns(table, target, results[COLUMNS]);
        usable = has_all_columns(table, problem);
    } else if (exists) {
        problem_set(problem, xsprintf("table \"%s\" is another table on the target", table->label),
                    "Rename the target's tables as the source's were, then run again.");
    } else {
        problem_set(problem, xsprintf("table \"%s\" does not exist on the target", table->label),
                    "If it was renamed on the source, rename it on the target and run again. "
                    "Otherwise \"pgs resync\" with its name creates and copies it.");
    }

    if (usable) {
        read_indexes(table, results[INDEXES]);
        lax_read(table, results[LAX]);
        advance_read(table, results[SEQUENCES]);
    } else {
        problem->misshapen = table->relation->oid;
        table_forget_target(table);
    }
    for (size_t i = 0; i < PARTS; i++)
        PQclear(results[i]);
    return usable;
}
