#include "inspect.h"

#include <stdlib.h>

#include "advance.h"
#include "base/hint.h"
#include "base/mem.h"
#include "lax.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "sink/target.h"
#include "store/sequences.h"
#include "store/shards.h"

enum {
    MOST_COLUMNS_AT_ONCE = 1000, /* the answers are held in memory */
};

/*
 * These are planned at every start, perhaps on a cold cache, and then run for thousands of tables.
 * So each catalog is reached through a subquery of its own, which leaves the planner no join to
 * weigh and no reason to read it whole, and what is rare is behind a cheap condition.
 *
 * pg_partition_tree() would lock the partitions of all the tables at once.
 */
static const char tables_sql[] = SQL_FOR_EACH_TABLE(
    "SELECT c.oid, relkind = 'p', family, fire OR relhasrules AND EXISTS ("
    "   SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R') OFFSET 0),"
    "  fire_late, relkind = 'r' AND has_table_privilege(c.oid, 'TRUNCATE') AND refer IS NOT TRUE,"
    "  " FINGERPRINT_SQL ", " SQL_HAS_USERCODE ", relispartition,"
    "  EXISTS (SELECT FROM pg_constraint WHERE conrelid = ANY (family) AND condeferrable"
    "   AND contype <> 'f')"
    " FROM pg_class c, LATERAL (SELECT CASE WHEN relkind = 'r' THEN ARRAY[c.oid] ELSE ARRAY("
    "   WITH RECURSIVE tree (id) AS (SELECT c.oid UNION ALL SELECT inhrelid FROM tree,"
    "    LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = id OFFSET 0) child)"
    "   TABLE tree) END OFFSET 0) AS f (family),"
    "  LATERAL (SELECT bool_or(tgenabled IN ('A', 'R')),"
    "    bool_or(tgenabled IN ('A', 'R') AND tgdeferrable), bool_or(tgconstrrelid <> 0)"
    "   FROM pg_trigger WHERE tgrelid = ANY (family) AND (relhastriggers OR relkind = 'p'))"
    "   AS triggers (fire, fire_late, refer)"
    " WHERE c.oid = rel AND relkind IN ('r', 'p')");

static const char columns_sql[] = SQL_FOR_EACH_TABLE(
    "SELECT attname, format_type(base.oid, -1), format_type(base.oid, base.typmod), atttypid,"
    "  atttypmod, attgenerated <> '', attidentity = 'a', attnotnull,"
    "  EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
    "   AND refobjid = attrelid AND refobjsubid = attnum AND CASE classid"
    "    WHEN 'pg_constraint'::regclass THEN (SELECT contype IN ('c', 'p', 'u', 'x')"
    "     FROM pg_constraint WHERE oid = objid)"
    "    WHEN 'pg_class'::regclass THEN objsubid <> 0 OR (SELECT"
    "     indisunique OR indexprs IS NOT NULL FROM pg_index WHERE indexrelid = objid)"
    "    WHEN 'pg_attrdef'::regclass THEN deptype = 'n' END OFFSET 0),"
    "  (base.oid >= 10000 OR base.oid = 'regclass'::regtype) AND (SELECT castmethod = 'f'"
    "   FROM pg_cast WHERE castsource = 'text'::regtype AND casttarget = base.oid),"
    "  " SQL_COLUMN_TAKES_BINARY ", attnum, " SQL_COLUMN_MAY_BE_FED
    " FROM pg_attribute, LATERAL " SQL_BASE_TYPE " base"
    " WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped ORDER BY attnum");

/* A row for each key column of each plain B-tree index, the most selective indexes first. */
static const char indexes_sql[] = SQL_FOR_EACH_TABLE(
    "SELECT indexrelid, indnkeyatts, indisunique, indimmediate, attname, equals"
    " FROM pg_index, generate_series(0, indnkeyatts - 1) n,"
    "  LATERAL (SELECT attname FROM pg_attribute WHERE attrelid = indrelid AND attnum = indkey[n]"
    "   AND attcollation = indcollation[n] OFFSET 0) a,"
    "  LATERAL (SELECT opcfamily, opcintype FROM pg_opclass WHERE oid = indclass[n]"
    "   AND opcmethod = 403 OFFSET 0) btree,"
    "  LATERAL (SELECT (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)"
    "    FROM pg_operator WHERE oid = amopopr) FROM pg_amop WHERE amopfamily = opcfamily"
    "   AND amoplefttype = opcintype AND amoprighttype = opcintype AND amopstrategy = 3 OFFSET 0)"
    "   AS op (equals)"
    " WHERE indrelid = rel AND indisvalid AND indpred IS NULL"
    " ORDER BY indisunique AND indimmediate DESC, indisprimary DESC, indisunique DESC,"
    "  indnkeyatts DESC, indexrelid, n");

/* The rows `first` up to `end` of a result of SQL_FOR_EACH_TABLE, which are one table's. */
typedef struct {
    PGresult *result;
    int first;
    int end;
} Answer;

/* Goes on to the table in this place, from 0, which is later than the last. */
static void answer_seek(Answer *answer, size_t place)
{
    const int count = PQntuples(answer->result);
    const int last = PQnfields(answer->result) - 1;

    answer->first = answer->end;
    while (answer->first < count && result_number(answer->result, answer->first, last) <= place)
        answer->first++;
    answer->end = answer->first;
    while (answer->end < count && result_number(answer->result, answer->end, last) == place + 1)
        answer->end++;
}

static void read_columns(Table *table, const Conn *conn, const Answer *answer)
{
    const PGresult *result = answer->result;
    TargetTable *target = table->target;
    const bool converts =
        strcmp(PQparameterStatus(conn->pg, "client_encoding"), conn_server_encoding(conn)) != 0;

    target->casts_from_text = target->takes_binary = true;
    for (int row = answer->first; row < answer->end; row++) {
        const int32_t at = relation_column(table->relation, PQgetvalue(result, row, 0));
        const bool generated = result_bool(result, row, 5);
        Buf name = {0};

        target->may_be_fed |= result_bool(result, row, 12);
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

static void read_indexes(Table *table, const Answer *answer)
{
    const PGresult *rows = answer->result;

    for (int first = answer->first, end = first; first < answer->end; first = end) {
        int streamed = 0;

        for (;
             end < answer->end && strcmp(PQgetvalue(rows, end, 0), PQgetvalue(rows, first, 0)) == 0;
             end++)
            streamed += relation_column(table->relation, PQgetvalue(rows, end, 4)) >= 0;
        if (!table->target->indexed && (uint64_t) streamed == result_number(rows, first, 1))
            consider_for_lookup(table, rows, first, streamed);
    }
}

static void read_table(TargetTable *target, const PGresult *result, int row)
{
    target->partitioned = result_bool(result, row, 1);
    target->family = result_copy(result, row, 2);
    target->has_triggers = result_bool(result, row, 3);
    target->has_deferred_triggers = result_bool(result, row, 4);
    target->freezable = result_bool(result, row, 5) && !target->has_triggers;
    target->fingerprint = result_copy(result, row, 6);
    target->may_run_usercode = result_bool(result, row, 7);
    target->may_be_fed = result_bool(result, row, 8);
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

/* The fingerprint comes first, so that it is outdated by any change to what follows. */
enum {
    TABLE,
    COLUMNS,
    INDEXES,
    PARTS
};

static bool read_answers(Table *table, Conn *target, const Answer *answers, Problem *problem)
{
    TargetTable *found = table->target;
    const PGresult *result = answers[TABLE].result;
    const int row = answers[TABLE].first;

    if (row == answers[TABLE].end) {
        problem_set(
            problem, xsprintf("table \"%s\" does not exist on the target", table->label),
            for_job("If it was renamed on the source, rename it on the target and run again. "
                    "Otherwise \"pgs resync\" with its name creates and copies it."));
        return false;
    }
    if (table->bound_to && table->bound_to != result_oid(result, row, 0)) {
        problem_set(problem, xsprintf("table \"%s\" is another table on the target", table->label),
                    "Rename the target's tables as the source's were, then run again.");
        return false;
    }

    read_table(found, result, row);
    found->own = shard_condition(target);
    found->rows = shard_rows(target, found->scan);
    found->freezable &= !table->shard;
    read_columns(table, target, &answers[COLUMNS]);
    if (!has_all_columns(table, problem))
        return false;
    read_indexes(table, &answers[INDEXES]);
    if (result_bool(result, row, 9))
        lax_describe(table, target);
    return true;
}

/* As a text[], newly allocated. */
static char *list_names(Table *const *tables, size_t count)
{
    Buf list = {0};

    for (size_t i = 0; i < count; i++) {
        buf_puts(&list, i == 0 ? "{\"" : "\",\"");
        for (const char *c = tables[i]->target->name; *c; c++) {
            if (*c == '"' || *c == '\\')
                buf_put_u8(&list, '\\');
            buf_put_u8(&list, (uint8_t) *c);
        }
    }
    buf_puts(&list, "\"}");
    return buf_str(&list);
}

static void find_sequences(Table *const *tables, size_t count, Conn *target)
{
    char *names = list_names(tables, count);
    Answer answer = {.result = query_often(target, sequences_of_tables_sql, PARAMS(names))};

    for (size_t i = 0; i < count; i++) {
        answer_seek(&answer, i);
        for (int row = answer.first; row < answer.end; row++)
            advance_read(tables[i], answer.result, row);
    }
    PQclear(answer.result);
    free(names);
}

static void begin_description(Table *table)
{
    table->target = xcalloc(1, sizeof *table->target);
    table->target->name = sql_table_name(table->relation->schema, table->relation->name);
    table->target->columns = xcalloc(table->relation->column_count, sizeof(TargetColumn));
}

/* Those that cannot be used lose their `target` again. */
static bool finish_descriptions(Table *const *tables, size_t count, Conn *target, Problem *problem)
{
    const char *const sqls[PARTS] = {tables_sql, columns_sql, indexes_sql};
    char *names = list_names(tables, count);
    PGresult *results[PARTS];
    Answer answers[PARTS];
    Table **fed = NULL;
    size_t fed_count = 0;
    bool usable = true;

    query_together(target, sqls, results, PARTS, PARAMS(names));
    for (size_t k = 0; k < PARTS; k++)
        answers[k] = (Answer){.result = results[k]};
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < PARTS; k++)
            answer_seek(&answers[k], i);
        if (!read_answers(tables[i], target, answers, problem)) {
            problem->misshapen = tables[i]->relation->oid;
            table_forget_target(tables[i]);
            usable = false;
        } else if (tables[i]->target->may_be_fed) {
            *APPEND(fed, fed_count) = tables[i];
        }
    }
    if (fed_count > 0)
        find_sequences(fed, fed_count, target);

    for (size_t k = 0; k < PARTS; k++)
        PQclear(results[k]);
    free((void *) fed);
    free(names);
    return usable;
}

bool table_describe(Table *table, Conn *target, Problem *problem)
{
    if (table->target)
        return true;
    begin_description(table);
    return finish_descriptions(&table, 1, target, problem);
}

void range_describe(const Range *range, Pipeline *pipeline)
{
    const Item *const end = range->items + range->item_count;
    Problem problem = {0};
    bool usable = true;

    for (const Item *item = range->items; item < end && usable;) {
        Table **tables = NULL;
        size_t count = 0;

        for (size_t columns = 0; item < end && columns < MOST_COLUMNS_AT_ONCE; item++) {
            if (item->table && !item->table->target) {
                begin_description(item->table);
                *APPEND(tables, count) = item->table;
                columns += item->table->relation->column_count;
            }
        }
        if (count > 0) {
            pipeline_finish(pipeline); /* the last batch's commit */
            usable = finish_descriptions(tables, count, pipeline->conn, &problem);
        }
        free((void *) tables);
    }
    problem_set(&problem, NULL, NULL);
}
