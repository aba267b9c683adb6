#include "job/cloning.h"

#include <stdlib.h>

#include "job/advice.h"
#include "job/checks.h"
#include "job/feeders.h"
#include "job/fit.h"
#include "pg/patterns.h"
#include "rules/digest.h"
#include "rules/lineage.h"
#include "schema/families.h"
#include "schema/roster.h"
#include "source/dumper.h"
#include "source/publication.h"
#include "source/ties.h"
#include "source/vet.h"
#include "store/clones.h"

enum {
    DROPS_PER_COMMIT = 100, /* few enough for their locks to fit in the server's table */
};

#define TABLES                                                                                     \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,"                                \
    " format('%s.%s', nspname, relname) label WHERE c.oid = ANY (string_to_array($1, ',')::oid[])"

#define IS_UNREADABLE "(relpersistence = 'u' AND pg_is_in_recovery())"

/* What stands in a user's schema in its own right. */
#define OBJECTS                                                                                    \
    " FROM pg_depend d JOIN pg_namespace n ON (refclassid, refobjid) = (n.tableoid, n.oid),"       \
    "  pg_identify_object(classid, objid, 0) o WHERE deptype = 'n' AND " SQL_IS_USER_SCHEMA        \
    " AND classid <> 'pg_extension'::regclass AND NOT EXISTS (SELECT FROM pg_depend"               \
    "  WHERE (classid, objid, objsubid) = (d.classid, d.objid, 0) AND deptype IN ('e', 'i'))"

/* $1 lists the tables whose rows are read. */
static const Check source_checks[] = {
    {TOPIC_SOURCE_PRIVILEGES, GRADE_FAIL,
     "SELECT format('row security would hide rows of table \"%s\" from the clone', label),"
     "  format('Run ALTER ROLE %I BYPASSRLS on the source, or put the table under \"empty\".',"
     "   current_user)" TABLES " AND row_security_active(c.oid) ORDER BY label"},

    {TOPIC_NOT_CARRIED, GRADE_WARN,
     "SELECT 'a clone has no large objects', 'Copy them with pg_dump, if they hold nothing secret.'"
     " WHERE $1::text IS NOT NULL AND EXISTS (SELECT FROM pg_largeobject_metadata)"},
};

static const char unreadable_sql[] =
    "SELECT format('role \"%s\" may not read table \"%s\"', current_user, label),"
    "  format('Run GRANT USAGE ON SCHEMA %I TO %I; GRANT SELECT ON %s TO %2$I on the source.',"
    "   nspname, current_user, c.oid::regclass)" TABLES
    " AND NOT (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'))"
    " ORDER BY label";

void cloning_settle(Settings *settings)
{
    static const Setting unused[] = {SET_UNTIL, SET_TEE,       SET_HOSTS, SET_STRICT,
                                     SET_WORK,  SET_TAKE_OVER, SET_SHARD, SET_ON_CONFLICT};

    if (setting_given(settings, SET_PUBLICATION))
        die_hint(PGS_EXIT_USAGE,
                 "Take it out of the job file and PGS_PUBLICATION, and use --tables or --filter.",
                 "a clone cannot go by a publication");
    for (size_t i = 0; i < LENGTH(unused); i++)
        setting_put(settings, unused[i], NULL);
    setting_put(settings, SET_CLONE, "true");
    setting_put(settings, SET_JOB, "pgs_clone");
    setting_put(settings, SET_DDL, "stop");
}

char *cloning_list_tables(Conn *source)
{
    const char *patterns = setting_text(source->settings, SET_TABLES);
    char *matches = patterns ? patterns_match(source, patterns, PGS_EXIT_PREREQUISITE) : NULL;

    lineage_read(source);

    char *tables = publication_unless_omitted(
        rules_of(source->settings),
        query(source,
              "SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = "
              "relnamespace"
              " WHERE relkind = 'r' AND " SQL_IS_USER_SCHEMA " AND " SQL_IS_USERS_OWN
              " AND ($1::text IS NULL OR c.oid = ANY (string_to_array($1, ',')::oid[]))",
              PARAMS(matches)));
    free(matches);
    return tables;
}

WorkList cloning_measure(Conn *source)
{
    char *tables = cloning_list_tables(source);
    const WorkList list = worklist_measure(source, tables);
    PGresult *result =
        query(source, "SELECT c.oid, nspname, relname, " IS_UNREADABLE TABLES, PARAMS(tables));
    OidMap works = {0};

    for (size_t i = 0; i < list.count; i++)
        oidmap_put(&works, list.items[i].oid, &list.items[i]);
    for (int row = 0; row < PQntuples(result); row++) {
        const char *schema = PQgetvalue(result, row, 1);
        const char *name = PQgetvalue(result, row, 2);
        const bool emptied = rules_emptying(rules_of(source->settings), schema, name);
        Work *work = oidmap_get(&works, result_oid(result, row, 0));

        if (!emptied && result_bool(result, row, 3))
            log_warning("table \"%s.%s\" is unlogged, so a standby has none of its rows", schema,
                        name);
        if (work && (emptied || result_bool(result, row, 3)))
            *work = (Work){.oid = work->oid, .flags = work->flags | WORK_NO_ROWS};
    }
    oidmap_clear(&works, NULL);
    PQclear(result);
    free(tables);
    return list;
}

/* True if it has nothing but what may be dropped. */
static bool check_vacant(Findings *findings, Conn *target)
{
    const CloneState state = clone_read_state(target);
    const size_t earlier = findings->count;
    char *job = clone_find_other_job(target);

    findings_on(findings, TOPIC_EMPTY);
    if (job)
        findings_add(findings, GRADE_FAIL, xsprintf("the target belongs to job \"%s\"", job),
                     xstrdup("Give the clone a database of its own."));
    else if (state == CLONE_FINISHED && !setting_is_on(target->settings, SET_REPLACE))
        findings_add(findings, GRADE_FAIL, xstrdup("the target has an earlier clone"),
                     xstrdup("Add --replace to drop all that is in it, and clone again."));
    else if (state == CLONE_NONE)
        findings_query(
            findings, GRADE_FAIL, target,
            "SELECT format('the target is not empty, and pgs clone did not make it: it has %s %s',"
            " o.type, o.identity), 'Give the clone a new database. Not even --replace empties this "
            "one.'" OBJECTS " LIMIT 1",
            NO_PARAMS);
    free(job);
    return findings->count == earlier;
}

void cloning_check(Findings *findings, Conn *source, Conn *target, WorkList *list)
{
    char *tables = worklist_oids(list, 0, list->count, 0);
    Buf read = {0};

    for (size_t i = 0; i < list->count; i++) {
        if (!(list->items[i].flags & WORK_NO_ROWS))
            sql_list_oid(&read, list->items[i].oid);
    }
    ties_keep_unique(source, tables);
    vet_rules_on_source(source, NO_PUBLICATION, tables);
    advise_on_connection(findings, source);
    findings_on(findings, TOPIC_SOURCE_PRIVILEGES);
    findings_query(findings, GRADE_FAIL, source, unreadable_sql, PARAMS(tables));
    checks_run(findings, source, source_checks, LENGTH(source_checks), PARAMS(buf_str(&read)));
    free(dumper_find(source, findings));
    if (list->count == 0)
        findings_add(findings, GRADE_FAIL, xstrdup("there is no table to clone"),
                     xstrdup("Check the database in --source."));

    if (target && check_target_server(findings, target, source)) {
        advise_on_connection(findings, target);
        advise_on_pair(findings, source, target, tables);
        if (feeders_check(findings, source, target, tables) && check_vacant(findings, target))
            fit_new_tables(list, source, target, findings);
    }
    buf_free(&read);
    free(tables);
}

/* What the last clone knew of, and this one does: digests of names, which may be secret too. */
typedef struct {
    json_t *earlier; /* a set; NULL if the clone takes what it finds */
    Buf now;         /* a list, with blanks between */
} Known;

/* Notes a table, or its column. A partition goes by its root, so a later one needs no rule. */
static bool is_new(Known *known, const Relation *table, const char *column)
{
    const Ancestors above = lineage_above_partition(table->schema, table->name);
    const Kin *root = above.count > 0 ? above.items[above.count - 1] : NULL;
    Buf name = {0};

    sql_put_name(&name, root ? root->schema : table->schema);
    buf_put_u8(&name, '.');
    sql_put_name(&name, root ? root->name : table->name);
    buf_printf(&name, ".%s", column);

    const Digest digest = digest_of(buf_str(&name));
    buf_printf(&known->now, "%s ", digest.text);
    buf_free(&name);
    free((void *) above.items);
    return known->earlier && !json_object_get(known->earlier, digest.text);
}

static void admit_table(const Rules *rules, Known *known, const Relation *table)
{
    const bool table_is_new = is_new(known, table, "");

    for (size_t i = 0; i < table->column_count; i++) {
        const char *column = table->columns[i].name;

        if (is_new(known, table, column) &&
            !rules_admit_column(rules, table->schema, table->name, column, table_is_new))
            roster_refuse_new(table->schema, table->name, table_is_new ? NULL : column);
    }
}

char *cloning_admit(Conn *source, Conn *target, const WorkList *list)
{
    if (!setting_given(source->settings, SET_FILTER))
        return NULL;

    char *earlier = clone_read_known(target);
    char *oids = worklist_oids(list, 0, list->count, 0);
    OidMap tables = publication_describe(source, NO_PUBLICATION, oids);
    Known known = {.earlier = earlier ? json_object() : NULL};

    for (char *rest = earlier; rest;)
        json_object_set_new(known.earlier, strsep(&rest, " "), json_true());
    for (size_t i = 0; i < tables.count; i++)
        admit_table(rules_of(source->settings), &known,
                    ((const PublishedTable *) tables.entries[i].value)->relation);
    json_decref(known.earlier);
    oidmap_clear(&tables, published_table_free);
    free(oids);
    free(earlier);
    return buf_str(&known.now);
}

/* Tables go first, so that a failure leaves the fewest rows. Partitions go before their roots. */
void cloning_clear(Conn *target)
{
    static const char *const drops[] = {
        "SELECT format('DROP %s IF EXISTS %s CASCADE', CASE o.type WHEN 'statistics object'"
        " THEN 'statistics' ELSE o.type END, o.identity)" OBJECTS
        " ORDER BY o.type <> 'table', objid IN (SELECT partrelid FROM pg_partitioned_table), objid "
        "DESC",

        "SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace n "
        "WHERE " SQL_IS_USER_SCHEMA
        " AND nspname <> 'public' AND pg_has_role(nspowner, 'USAGE') AND " SQL_IS_NO_MEMBER(
            "n") " AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid, deptype) = "
                 "(n.tableoid, n.oid, 'n'))",
    };

    query_run(target, "SET session_replication_role = replica", NO_PARAMS);
    for (size_t i = 0; i < LENGTH(drops); i++) {
        PGresult *statements = query(target, drops[i], NO_PARAMS);
        Buf sql = {0};

        for (int row = 0; row < PQntuples(statements); row++) {
            buf_printf(&sql, "%s;", PQgetvalue(statements, row, 0));
            if ((row + 1) % DROPS_PER_COMMIT == 0 || row + 1 == PQntuples(statements)) {
                query_run(target, buf_str(&sql), NO_PARAMS);
                sql.len = 0;
            }
        }
        buf_free(&sql);
        PQclear(statements);
    }
}
