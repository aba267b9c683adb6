#include "job/fit.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/builtin.h"
#include "pg/query.h"
#include "rules/mask.h"
#include "sink/target.h"
#include "source/dumper.h"
#include "source/publication.h"
#include "store/copies.h"
#include "store/shards.h"
#include "store/tables.h"

/* What keeps the role from changing table $2 of schema $1, which messages call $3, on side $4. */
static const char access_sql[] =
    "SELECT problem, remedy FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,"
    " format('%I.%I', nspname, relname) name, LATERAL (VALUES"
    "  (relkind NOT IN ('r', 'p'),"
    "   format('\"%s\" is not a table on the %s', $3::text, $4::text), 'Drop or rename it.'),"
    "  (NOT has_schema_privilege(n.oid, 'USAGE') OR NOT (SELECT bool_and(has_table_privilege("
    "    c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p),"
    "   format('role \"%s\" may not change table \"%s\" on the %s', current_user, $3, $4),"
    "   format('Run GRANT USAGE ON SCHEMA %I TO %I; GRANT SELECT, INSERT, UPDATE, DELETE, "
    "TRUNCATE ON %s TO %2$I.', nspname, current_user, name)),"
    "  (row_security_active(c.oid),"
    "   format('row security guards table \"%s\" on the %s', $3, $4),"
    "   format('Run ALTER ROLE %I BYPASSRLS.', current_user))) v (applies, problem, remedy)"
    " WHERE nspname = $1 AND relname = $2 AND applies";

/* A copy that is given up leaves its tables so. $1 is the table, which messages call $2. */
static const char unindexed_sql[] =
    "SELECT format('table \"%s\" has a key on the source, and no index on the target', $2::text),"
    " 'It is used as it is. Drop it first if the job is to create it with its indexes and "
    "constraints.'"
    " WHERE NOT EXISTS (SELECT FROM pg_index WHERE indrelid = $1::regclass)";

static bool is_portable(const Rules *rules, const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const Rule *rule = rules_for_column(rules, relation->schema, relation->name, column->name);

        if (!type_is_portable(column->type_oid) || (rule && !mask_takes_binary(rule, column)))
            return false;
    }
    return true;
}

/* Returns true if the table can take the source's values in binary. */
static bool check_columns(Conn *target, const Relation *relation, const char *name,
                          const char *label, Findings *findings)
{
    PGresult *result =
        query(target,
              "SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod),"
              "  attnotnull AND NOT atthasdef AND attidentity = '', " SQL_COLUMN_TAKES_BINARY
              " FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0"
              "  AND NOT attisdropped",
              PARAMS(name));
    bool *found = xcalloc(relation->column_count, sizeof *found);
    bool takes_binary = true;

    findings_on(findings, TOPIC_COLUMNS);
    for (int row = 0; row < PQntuples(result); row++) {
        const char *column = PQgetvalue(result, row, 0);
        const int32_t at = relation_column(relation, column);

        takes_binary &= result_bool(result, row, 5);
        if (at < 0 && result_bool(result, row, 4))
            findings_add(findings, GRADE_FAIL,
                         xsprintf("column \"%s\" of table \"%s\" must have a value on the target, "
                                  "and the source sends none",
                                  column, label),
                         xstrdup("Give it a default there, or drop its NOT NULL."));
        if (at < 0)
            continue;

        const Column *sent = &relation->columns[at];
        const int32_t typmod = (int32_t) result_oid(result, row, 2);
        const bool same = sent->type_oid == result_oid(result, row, 1);
        found[at] = true;
        takes_binary &= same;
        if (sent->type_oid < FIRST_USER_OID && (!same || (typmod >= 0 && typmod != sent->typmod)))
            findings_add(
                findings, GRADE_WARN,
                xsprintf("column \"%s\" of table \"%s\" has another type on the target: %s", column,
                         label, PQgetvalue(result, row, 3)),
                xstrdup("Values are converted through text, and may be rounded."));
    }

    for (size_t i = 0; i < relation->column_count; i++) {
        if (!found[i])
            findings_add(findings, GRADE_FAIL,
                         xsprintf("column \"%s\" of table \"%s\" does not exist on the target",
                                  relation->columns[i].name, label),
                         xstrdup("Add it there with ALTER TABLE, or drop the table so that the job "
                                 "creates it."));
    }
    free(found);
    PQclear(result);
    return takes_binary;
}

/* A table that lacks the shard's column is refused for that. */
static bool has_own_rows(Conn *target, const char *name, const char *scan)
{
    const Shard shard = shard_of(target);

    if (*shard.column &&
        query_run(target, "SELECT FROM pg_attribute WHERE attrelid = $1::regclass AND attname = $2",
                  PARAMS(name, shard.column)) == 0)
        return false;

    char *rows = shard_rows(target, scan);
    const bool found = target_has_rows(target, rows);

    free(rows);
    return found;
}

static void add_shard_column(const Conn *target, Relation *relation, Findings *findings)
{
    findings_on(findings, TOPIC_COLUMNS);
    if (!shard_widen(target, relation))
        findings_add(findings, GRADE_FAIL,
                     xsprintf("table \"%s.%s\" has a column \"%s\" on the source", relation->schema,
                              relation->name, shard_of(target).column),
                     xstrdup(HINT_SHARD_NAME));
}

/* Returns true if the table can take the source's values in binary. */
static bool check_existing(Conn *target, const Relation *relation, bool ours, Findings *findings)
{
    char *name = sql_table_name(relation->schema, relation->name);
    char *label = xsprintf("%s.%s", relation->schema, relation->name);
    const size_t earlier = findings->count;
    bool takes_binary = false;

    findings_on(findings, TOPIC_TARGET_PRIVILEGES);
    findings_query(findings, GRADE_FAIL, target, access_sql,
                   PARAMS(relation->schema, relation->name, label, conn_side(target)));

    if (findings->count == earlier) {
        char *scan = query_text(target,
                                "SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || $1::text"
                                " FROM pg_class WHERE oid = $1::text::regclass",
                                PARAMS(name));

        takes_binary = check_columns(target, relation, name, label, findings);
        if (!ours && !shard_text(target) && relation->identity != IDENTITY_FULL &&
            relation_has_key(relation))
            findings_query(findings, GRADE_WARN, target, unindexed_sql, PARAMS(name, label));
        findings_on(findings, TOPIC_EMPTY);
        if (!ours && !setting_is_on(target->settings, SET_REPLACE) &&
            has_own_rows(target, name, scan))
            findings_add(findings, GRADE_FAIL,
                         xsprintf("table \"%s\" is not empty on the target", label),
                         xstrdup(HINT_NOT_EMPTY));
        free(scan);
    }
    free(label);
    free(name);
    return takes_binary;
}

/* A renamed table's indexes and sequences keep their names, which a namesake would have taken. */
static void check_old_name(Conn *target, const Relation *relation, const Relation *landed,
                           Findings *findings)
{
    if (strcmp(relation->name, landed->name) != 0 &&
        target_has_table(target, landed->schema, relation->name))
        findings_add(
            findings, GRADE_FAIL,
            xsprintf("cannot create table \"%s.%s\" beside \"%s\", whose indexes would have the "
                     "same names",
                     landed->schema, landed->name, relation->name),
            xstrdup("Create it on the target yourself, or rename it into another schema."));
}

/* The table will be created with its row security, which if it is forced binds its owner too. */
static void check_forced_security(Conn *source, Conn *target, const Relation *relation,
                                  Findings *findings)
{
    PGresult *forced = query_often(
        source, "SELECT FROM pg_class WHERE oid = $1 AND relrowsecurity AND relforcerowsecurity",
        PARAMS(number_text(relation->oid).text));

    findings_on(findings, TOPIC_TARGET_PRIVILEGES);
    if (PQntuples(forced) > 0)
        findings_query(
            findings, GRADE_FAIL, target,
            "SELECT format('forced row security would guard table \"%s.%s\" on the "
            "target', $1::text, $2::text), format('Run ALTER ROLE %I BYPASSRLS there.', rolname)"
            " FROM pg_roles WHERE rolname = current_user AND NOT (rolsuper OR rolbypassrls)",
            PARAMS(relation->schema, relation->name));
    PQclear(forced);
}

/* Such a table's new rows are joined to all its old ones, which is best done once. */
static bool replaces_beside_own_columns(Conn *target, const Relation *relation)
{
    return setting_is_on(target->settings, SET_REPLACE) &&
           query_is_true(
               target,
               "SELECT count(*) > $3 FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
               " JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2"
               " AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
               PARAMS(relation->schema, relation->name, number_text(relation->column_count).text));
}

static bool has_ancestor_on_target(Conn *source, Conn *target, uint32_t oid)
{
    PGresult *above = query_often(source,
                                  "SELECT nspname, relname FROM pg_partition_ancestors($1::oid)"
                                  " JOIN pg_class c ON c.oid = relid AND c.oid <> $1"
                                  " JOIN pg_namespace n ON n.oid = relnamespace",
                                  PARAMS(number_text(oid).text));
    bool found = false;

    for (int row = 0; row < PQntuples(above) && !found; row++) {
        const Landing landing = rules_landing(rules_of(source->settings), PQgetvalue(above, row, 0),
                                              PQgetvalue(above, row, 1));
        found = target_has_table(target, landing.schema, landing.table);
    }
    PQclear(above);
    return found;
}

void fit_tables(WorkList *list, Conn *source, Conn *target, const char *publication,
                bool job_started, Findings *findings)
{
    /* A file must serve any target: so it has the schema, and text, and no pieces. */
    const bool for_file = setting_given(source->settings, SET_TEE);
    char *oids = worklist_oids(list, 0, list->count, 0);
    OidMap tables = publication_describe(source, publication, oids);
    bool any_missing = false;

    findings_on(findings, TOPIC_COLUMNS);
    if (shard_text(target) && setting_number(target->settings, SET_DDL) == DDL_FOLLOW)
        findings_add(findings, GRADE_FAIL, xstrdup("a shard cannot use --ddl follow"),
                     xstrdup(HINT_SHARD_MODE));
    findings_on(findings, TOPIC_EMPTY);
    for (Work *work = list->items; work < list->items + list->count; work++) {
        const PublishedTable *table = oidmap_get(&tables, work->oid);

        if (!table || rules_omit_table(rules_of(source->settings), table->relation->schema,
                                       table->relation->name))
            continue;

        Relation *relation = rules_landed_relation(rules_of(source->settings), table->relation);
        add_shard_column(target, relation, findings);

        char *filled = job_started ? copies_find_earlier(target, work->oid) : NULL;
        const bool missing = !target_has_table(target, relation->schema, relation->name);
        const bool may_take_binary = missing || check_existing(target, relation, filled, findings);

        if (missing) {
            check_old_name(target, table->relation, relation, findings);
            check_forced_security(source, target, table->relation, findings);
        }
        if (missing && has_ancestor_on_target(source, target, work->oid))
            work->flags |= WORK_JOINS;
        any_missing |= missing;
        if (!for_file && may_take_binary &&
            is_portable(rules_of(source->settings), table->relation) &&
            target->version / 10000 >= source->version / 10000 &&
            (!missing ||
             table_takes_binary(source, table->relation->schema, table->relation->name)))
            work->flags |= WORK_BINARY;
        if (!for_file && !(filled && *filled == 't') &&
            !replaces_beside_own_columns(target, relation))
            work->flags |= WORK_SPLIT;
        free(filled);
        relation_free(relation);
    }

    if (job_started || !(any_missing || for_file))
        worklist_leave_creation(list);
    else if (list->count > 0)
        free(dumper_find(source, findings));
    oidmap_clear(&tables, published_table_free);
    free(oids);
}

void fit_new_tables(WorkList *list, Conn *source, Conn *target, Findings *findings)
{
    char *oids = worklist_oids(list, 0, list->count, 0);
    OidMap tables = publication_describe(source, NO_PUBLICATION, oids);

    for (Work *work = list->items; work < list->items + list->count; work++) {
        const Relation *relation =
            ((const PublishedTable *) relation_lookup(&tables, work->oid))->relation;

        check_forced_security(source, target, relation, findings);
        work->flags |= WORK_SPLIT;
        if (is_portable(rules_of(source->settings), relation) &&
            target->version / 10000 >= source->version / 10000 &&
            table_takes_binary(source, relation->schema, relation->name))
            work->flags |= WORK_BINARY;
    }
    oidmap_clear(&tables, published_table_free);
    free(oids);
}
