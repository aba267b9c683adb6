#include "lax.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "sink/target.h"

enum {
    FIELD_OID,
    FIELD_NAME,
    FIELD_IS_EXCLUSION,
    FIELD_NULLS_CONFLICT,
    FIELD_SCAN,
    FIELD_PREDICATE,
    FIELD_ELEMENT,
    FIELD_OPERATOR,
    FIELD_COLUMN, /* empty unless the element is a column, in its own collation */
};

/*
 * A row for each element. What a partition has from its parent is checked through that. OFFSET
 * keeps the planner from reading a whole catalog for each table.
 */
static const char lax_sql[] =
    "SELECT k.oid, conname, conexclop IS NOT NULL, to_jsonb(i)->>'indnullsnotdistinct' = 'true',"
    "  CASE c.relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || c.oid::regclass,"
    "  coalesce(pg_get_expr(indpred, indrelid), 'true'),"
    "  concat('(', pg_get_indexdef(indexrelid, n + 1, false), ')',"
    "   '::' || format_type(base.oid, -1), ' COLLATE ' || nullif(indcollation[n], "
    "0)::regcollation),"
    "  format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),"
    "  CASE WHEN indcollation[n] = attcollation THEN attname END"
    " FROM unnest(ARRAY(SELECT to_regclass($1) UNION"
    "   SELECT relid FROM pg_partition_tree(to_regclass($1)))) AS member (id)"
    "  CROSS JOIN LATERAL (SELECT * FROM pg_constraint WHERE conrelid = id AND condeferrable"
    "   AND contype IN ('p', 'u', 'x') OFFSET 0) k"
    "  CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = conrelid OFFSET 0) c"
    "  CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indexrelid = conindid OFFSET 0) i"
    "  CROSS JOIN generate_series(0, indnkeyatts - 1) n"
    "  LEFT JOIN pg_attribute ON attrelid = id AND attnum = indkey[n]"
    "  LEFT JOIN LATERAL " SQL_BASE_TYPE " base ON true"
    "  CROSS JOIN LATERAL (SELECT * FROM pg_operator WHERE oid = coalesce(conexclop[n + 1],"
    "   (SELECT amopopr"
    "   FROM pg_opclass class JOIN pg_amop ON amopfamily = opcfamily AND amopstrategy = 3"
    "    AND amoplefttype = opcintype AND amoprighttype = opcintype"
    "   WHERE class.oid = indclass[n] LIMIT 1)) OFFSET 0) op"
    " WHERE conparentid = 0 OR id = to_regclass($1)"
    " ORDER BY k.oid, n";

static void add_clue(LaxConstraint *lax, size_t column, const char *comparison, bool or_null)
{
    *APPEND(lax->clues, lax->clue_count) = (Clue){column, xstrdup(comparison), or_null};
}

/*
 * The table's key leads to the changed row. Failing that, the constraint's own columns lead to
 * the rows that it may conflict with, which is as good.
 */
static void find_clues(LaxConstraint *lax, const Table *table, const PGresult *rows, int first,
                       int end)
{
    const TargetColumn *columns = table->target->columns;

    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (columns[i].equals)
            add_clue(lax, i, columns[i].equals, table->relation->identity == IDENTITY_FULL);
    }
    for (int row = first; row < end && !table->target->indexed; row++) {
        const int32_t at = relation_column(table->relation, PQgetvalue(rows, row, FIELD_COLUMN));

        if (at >= 0 && !columns[at].generated)
            add_clue(lax, (size_t) at, PQgetvalue(rows, row, FIELD_OPERATOR),
                     result_bool(rows, row, FIELD_NULLS_CONFLICT));
    }
}

/* The LIMIT has the planner look up each row's rivals in the constraint's index. */
static void add_constraint(Table *table, const PGresult *rows, int first, int end)
{
    LaxConstraint *lax = APPEND(table->target->lax, table->target->lax_count);
    Buf covered = {0};
    Buf conflict = {0};

    buf_puts(&covered, "SELECT t.tableoid AS part, t.ctid AS tid");
    for (int row = first; row < end; row++) {
        buf_printf(&covered, ", %s AS e%d", PQgetvalue(rows, row, FIELD_ELEMENT), row);
        buf_printf(&conflict, " AND (b.e%d %s a.e%d", row, PQgetvalue(rows, row, FIELD_OPERATOR),
                   row);
        if (result_bool(rows, row, FIELD_NULLS_CONFLICT))
            buf_printf(&conflict,
                       " OR b.e%d IS NOT DISTINCT FROM NULL AND a.e%d IS NOT DISTINCT FROM NULL",
                       row, row);
        buf_puts(&conflict, ")");
    }
    buf_printf(&covered, " FROM %s t WHERE (%s)", PQgetvalue(rows, first, FIELD_SCAN),
               PQgetvalue(rows, first, FIELD_PREDICATE));

    *lax = (LaxConstraint){
        .breach = xsprintf(result_bool(rows, first, FIELD_IS_EXCLUSION)
                               ? "conflicting key value violates deferrable constraint \"%s\""
                               : "duplicate key value violates deferrable constraint \"%s\"",
                           PQgetvalue(rows, first, FIELD_NAME)),
        .head = xsprintf("SELECT FROM (%s", buf_str(&covered)),
        .tail = xsprintf(") a, LATERAL (SELECT FROM (%s) b"
                         " WHERE (b.part, b.tid) <> (a.part, a.tid)%s LIMIT 1) b",
                         buf_str(&covered), buf_str(&conflict)),
    };
    find_clues(lax, table, rows, first, end);
    buf_free(&conflict);
    buf_free(&covered);
}

void lax_describe(Table *table, Conn *target)
{
    PGresult *rows = query_often(target, lax_sql, PARAMS(table->target->name));

    for (int first = 0, end = 0; first < PQntuples(rows); first = end) {
        while (end < PQntuples(rows) &&
               result_oid(rows, end, FIELD_OID) == result_oid(rows, first, FIELD_OID))
            end++;
        add_constraint(table, rows, first, end);
    }
    PQclear(rows);
}

char *lax_find_any(const LaxConstraint *lax)
{
    return xsprintf("%s%s LIMIT 1", lax->head, lax->tail);
}
