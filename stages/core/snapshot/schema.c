#include "schema.h"

#include <stdlib.h>

#include "base/mem.h"
#include "choose.h"
#include "describe.h"
#include "format/snapshot.h"
#include "parts.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "source/keyless.h"
#include "source/publication.h"
#include "values.h"

/* Kinds whose owner is given apart from their creation, through ALTER. */
static const char *const owned_kinds[] = {
    "AGGREGATE",
    "COLLATION",
    "CONVERSION",
    "DOMAIN",
    "FUNCTION",
    "EVENT TRIGGER",
    "FOREIGN TABLE",
    "FOREIGN DATA WRAPPER",
    "OPERATOR",
    "PROCEDURE",
    "OPERATOR CLASS",
    "OPERATOR FAMILY",
    "SCHEMA",
    "SEQUENCE",
    "MATERIALIZED VIEW",
    "PROCEDURAL LANGUAGE",
    "SERVER",
    "STATISTICS",
    "TABLE",
    "TEXT SEARCH CONFIGURATION",
    "TYPE",
    "VIEW",
    "TEXT SEARCH DICTIONARY",
};

/* Kinds that a target's role may well lack the right to create, and that hold no rows. */
static const char *const optional_kinds[] = {
    "ACCESS METHOD",
    "CAST",
    "DEFAULT ACL",
    "EVENT TRIGGER",
    "FOREIGN DATA WRAPPER",
    "FOREIGN TABLE",
    "OPERATOR CLASS",
    "OPERATOR FAMILY",
    "PROCEDURAL LANGUAGE",
    "SERVER",
    "TEXT SEARCH PARSER",
    "TEXT SEARCH TEMPLATE",
    "TRANSFORM",
};

typedef struct {
    Writer *out;
    const Dump *dump;
    const Choice *choices;
    OidMap listed; /* of PublishedTable: those with column lists, under their relatives' OIDs too */
    bool partial_rows; /* a row filter, or an operation that is not published, leaves rows out */
    Step *steps;       /* the main step of each entry, once it is written */
    uint32_t last_id;
    OidMap late_partitions;
} StepWriter;

static void put_step(StepWriter *w, Step *step)
{
    step->id = ++w->last_id;
    step_put(writer_buf(w->out), step);
}

/* A step for the same object, which the copy can do without. */
static void put_follow_up(StepWriter *w, const Step *main, const char *kind, const char *sql)
{
    Step step = *main;

    step.parent = main->id;
    step.phase = main->phase == PHASE_INDEX ? PHASE_ATTACH : main->phase;
    step.optional = true;
    step.kind = kind;
    step.sql = sql;
    put_step(w, &step);
}

/* The DROP command has the object's kind and full name, just as ALTER wants them. */
static void put_owner(StepWriter *w, const Entry *entry, const Step *main)
{
    const char *end = strrchr(entry->drop, ';');
    bool owned = false;
    Buf sql = {0};

    for (size_t i = 0; i < LENGTH(owned_kinds); i++)
        owned |= entry_is(entry, owned_kinds[i]);
    if (!owned || !*entry->owner)
        return;

    if (entry_is(entry, "SCHEMA")) {
        buf_puts(&sql, "ALTER SCHEMA ");
        sql_put_name(&sql, entry->tag);
    } else if (end && strncmp(entry->drop, "DROP ", 5) == 0) {
        const bool cascades = end - entry->drop > 8 && strncmp(end - 8, " CASCADE", 8) == 0;
        buf_printf(&sql, "ALTER %.*s", (int) (end - entry->drop) - 5 - (cascades ? 8 : 0),
                   entry->drop + 5);
    } else {
        return;
    }
    buf_puts(&sql, " OWNER TO ");
    sql_put_name(&sql, entry->owner);
    put_follow_up(w, main, "the owner of", buf_str(&sql));
    buf_free(&sql);
}

/* A step for each GRANT, so that one missing role does not cost the others their rights. */
static void put_grants(StepWriter *w, const Step *step, const char *sql)
{
    bool quoted = false;
    bool as_grantor = false;

    for (const char *start = sql, *line = sql, *c = sql; *c; c++) {
        quoted ^= *c == '"';
        if (quoted || *c != '\n')
            continue;
        if (strncmp(line, "SET SESSION", 11) == 0 || strncmp(line, "RESET SESSION", 13) == 0)
            as_grantor = *line == 'S';
        line = c + 1;
        if (as_grantor)
            continue;

        Step grant = *step;
        char *text = xstrndup(start, (size_t) (c - start));
        grant.kind = "a grant on";
        grant.sql = text;
        put_step(w, &grant);
        free(text);
        start = line;
    }
}

/* A column that is not published stays NULL on the target. */
static void put_relaxed_columns(StepWriter *w, Conn *source, const Step *main)
{
    const PublishedTable *table = oidmap_get(&w->listed, main->relation);

    if (!table)
        return;

    PGresult *result =
        query(source,
              "SELECT attname, format('ALTER TABLE %s ALTER %I DROP NOT NULL',"
              "  attrelid::regclass, attname) FROM pg_attribute WHERE attrelid = $1"
              " AND attnum > 0 AND attnotnull AND NOT atthasdef AND attidentity = ''",
              PARAMS(number_text(main->relation).text));
    for (int row = 0; row < PQntuples(result); row++) {
        if (relation_column(table->relation, PQgetvalue(result, row, 0)) < 0)
            put_follow_up(w, main, "dropping NOT NULL from a column of",
                          PQgetvalue(result, row, 1));
    }
    PQclear(result);
}

static Phase phase_of(const Entry *entry, const Step *parent, bool of_late_partition)
{
    if (entry->section == SECTION_NONE && parent)
        return parent->phase == PHASE_INDEX       ? PHASE_ATTACH
               : parent->phase == PHASE_REFERENCE ? PHASE_LAST
                                                  : parent->phase;
    if (entry->section != SECTION_POST_DATA)
        return PHASE_DEFINE;
    if (entry_is(entry, "FK CONSTRAINT"))
        return PHASE_REFERENCE;
    if (entry_is(entry, "EVENT TRIGGER"))
        return PHASE_LAST; /* so that it fires for none of the others */

    /* A materialized view may itself have to wait for a constraint. */
    const bool builds_index = entry_is(entry, "INDEX") || entry_is(entry, "CONSTRAINT");
    if (builds_index && of_late_partition)
        return PHASE_DEFINE;
    return builds_index && parent && parent->phase == PHASE_DEFINE ? PHASE_INDEX : PHASE_ATTACH;
}

static bool is_optional(const Entry *entry)
{
    bool optional = false;

    for (size_t i = 0; i < LENGTH(optional_kinds); i++)
        optional |= entry_is(entry, optional_kinds[i]);
    return optional;
}

static void put_entry(StepWriter *w, Conn *source, size_t index)
{
    const Entry *entry = &w->dump->entries[index];
    const Entry *above = w->choices[index].parent;
    const Step parent = above ? w->steps[above - w->dump->entries] : (Step){0};
    Step *step = &w->steps[index];
    Buf sql = {0};

    *step = (Step){
        .parent = parent.id,
        .phase = phase_of(entry, above ? &parent : NULL,
                          above && oidmap_get(&w->late_partitions, above->oid)),
        .optional = entry->section == SECTION_NONE || is_optional(entry) ||
                    (entry_is(entry, "FK CONSTRAINT") && w->partial_rows),
        .relation = entry_is(entry, "TABLE") ? entry->oid : parent.relation,
        .kind = entry->kind,
        .schema = entry->schema,
        .name = entry->tag,
    };
    if (entry_is(entry, "ACL") || entry_is(entry, "DEFAULT ACL")) {
        put_grants(w, step, entry->create);
        return;
    }

    if (*entry->access_method) {
        buf_puts(&sql, "SET LOCAL default_table_access_method = ");
        sql_put_literal(&sql, entry->access_method);
        buf_puts(&sql, ";\n");
    }
    buf_puts(&sql, entry->create);
    step->sql = buf_str(&sql);
    put_step(w, step);
    buf_free(&sql);

    if (entry_is(entry, "TABLE"))
        put_relaxed_columns(w, source, step);
    put_owner(w, entry, step);
}

/* The tables with their partitions, and with the roots of which they are partitions. */
static OidMap with_relatives(Conn *source, const char *tables)
{
    PGresult *result = query(source,
                             "SELECT DISTINCT relative::oid"
                             " FROM unnest(string_to_array($1, ',')::oid[]) t,"
                             "  LATERAL (SELECT t::regclass UNION ALL SELECT relid FROM"
                             "   pg_partition_tree(t) UNION ALL SELECT pg_partition_ancestors(t))"
                             "  AS r (relative) ORDER BY 1",
                             PARAMS(tables));
    static char present;
    OidMap set = {0};

    for (int row = 0; row < PQntuples(result); row++)
        oidmap_put(&set, result_oid(result, row, 0), &present);
    PQclear(result);
    return set;
}

static OidMap with_column_lists(Conn *source, const OidMap *tables)
{
    OidMap listed = {0};

    for (size_t i = 0; i < tables->count; i++) {
        PublishedTable *table = tables->entries[i].value;

        if (!table->has_column_list)
            continue;

        OidMap relatives = with_relatives(source, number_text(table->relation->oid).text);
        for (size_t k = 0; k < relatives.count; k++)
            oidmap_put(&listed, relatives.entries[k].oid, table);
        oidmap_clear(&relatives, NULL);
    }
    return listed;
}

static bool covers_database(Conn *source, const OidMap *tables)
{
    PGresult *result = query(source,
                             "SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n"
                             " ON n.oid = relnamespace WHERE relkind = 'r' AND " SQL_IS_USER_TABLE,
                             NO_PARAMS);
    bool all = true;

    for (int row = 0; row < PQntuples(result); row++)
        all &= oidmap_get(tables, result_oid(result, row, 0)) != NULL ||
               rules_omit_table(rules_of(source->settings), PQgetvalue(result, row, 1),
                                PQgetvalue(result, row, 2));
    PQclear(result);
    return all;
}

static bool has_partial_rows(Conn *source, const Export *export, const OidMap *tables)
{
    for (size_t i = 0; i < tables->count; i++) {
        const PublishedTable *table = tables->entries[i].value;

        if (table->row_filter && !table->emptied)
            return true;
    }
    return query_is_true(source,
                         "SELECT NOT (pubinsert AND pubupdate AND pubdelete) FROM pg_publication"
                         " WHERE oid = $1",
                         PARAMS(number_text(export->header.publication_oid).text));
}

static Entry *entry_with_oid(const Dump *dump, uint32_t oid)
{
    for (size_t i = 0; i < dump->count; i++) {
        if (dump->entries[i].oid == oid)
            return &dump->entries[i];
    }
    return NULL;
}

/* pg_dump does not list what an exclusion constraint needs by way of its index. */
static void add_exclusion_needs(Conn *source, const Dump *dump)
{
    PGresult *result =
        query(source,
              "SELECT c.oid, coalesce(member.refobjid, d.refobjid) FROM pg_constraint c"
              " JOIN pg_depend d ON (d.classid, d.objid, d.deptype)"
              "  = ('pg_class'::regclass, conindid, 'n')"
              " LEFT JOIN pg_depend member ON (member.classid, member.objid, member.deptype)"
              "  = (d.refclassid, d.refobjid, 'e') WHERE contype = 'x'",
              NO_PARAMS);

    for (int row = 0; row < PQntuples(result); row++) {
        Entry *constraint = entry_with_oid(dump, result_oid(result, row, 0));
        const Entry *needed = entry_with_oid(dump, result_oid(result, row, 1));

        if (constraint && needed)
            *APPEND(constraint->needs, constraint->need_count) = needed->id;
    }
    PQclear(result);
}

/* The target's tables get the replica identities that the source's had before any job. */
static void restore_identities(Conn *source, const Dump *dump)
{
    static const char full[] = "FULL;\n";
    OidMap lent = keyless_read_lent(source);

    for (Entry *entry = dump->entries; entry < dump->entries + dump->count; entry++) {
        const char *own = entry_is(entry, "TABLE") ? oidmap_get(&lent, entry->oid) : NULL;
        const char *last = NULL;

        for (const char *at = entry->create; own && (at = strstr(at, full)); at++)
            last = at;
        if (!last)
            continue;

        char *create = xsprintf("%.*s%s;\n%s", (int) (last - entry->create), entry->create, own,
                                last + strlen(full));
        free(entry->create);
        entry->create = create;
    }
    oidmap_clear(&lent, free);
}

/*
 * A partition may meet a parent whose indexes exist. Attaching it would make its own under other
 * names, so then they come first.
 */
static void put_entries(StepWriter *w, Conn *source, bool parents_may_exist)
{
    const Dump *dump = w->dump;

    for (size_t i = 0; i < dump->count && parents_may_exist; i++) {
        if (entry_is(&dump->entries[i], "TABLE ATTACH") && w->choices[i].parent)
            oidmap_put(&w->late_partitions, w->choices[i].parent->oid, w);
    }
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = 0; i < dump->count; i++) {
            const bool is_late = parents_may_exist && entry_is(&dump->entries[i], "TABLE ATTACH");

            if (w->choices[i].chosen && is_late == (turn == 1))
                put_entry(w, source, i);
        }
    }
    oidmap_clear(&w->late_partitions, NULL);
}

/* A view may read what the target cannot, such as a foreign table, and is then left empty. */
static void put_values(StepWriter *w, Conn *source)
{
    for (size_t i = 0; i < w->dump->count; i++) {
        const Entry *entry = &w->dump->entries[i];
        char *sql = w->choices[i].chosen ? values_sql(source, entry) : NULL;
        const bool is_view = !entry_is(entry, "SEQUENCE");

        if (sql)
            put_step(w, &(Step){.parent = w->steps[i].id,
                                .phase = is_view ? PHASE_LAST : PHASE_ATTACH,
                                .optional = is_view,
                                .kind = is_view ? "the contents of" : "the value of",
                                .schema = entry->schema,
                                .name = entry->tag,
                                .sql = sql});
        free(sql);
    }
}

static void write_steps(Writer *out, Conn *source, const Export *export, const char *to_create,
                        const OidMap *tables, bool parents_may_exist)
{
    Dump dump = dump_take(source, export);

    export_begin(export, source);
    add_exclusion_needs(source, &dump);
    restore_identities(source, &dump);
    char *all = export_is_plain(export) ? xstrdup(to_create)
                                        : publication_tables(source, export->header.publication);
    OidMap published = with_relatives(source, all);
    OidMap wanted = with_relatives(source, to_create);
    Choice *choices =
        choose_objects(&dump, covers_database(source, &wanted) ? NULL : &wanted, &published);
    StepWriter writer = {.out = out,
                         .dump = &dump,
                         .choices = choices,
                         .listed = with_column_lists(source, tables),
                         .partial_rows = has_partial_rows(source, export, tables),
                         .steps = xcalloc(dump.count, sizeof(Step))};

    put_entries(&writer, source, parents_may_exist);
    if (export_is_plain(export))
        put_values(&writer, source);
    query_run(source, "ROLLBACK", NO_PARAMS);

    oidmap_clear(&writer.listed, NULL);
    free(writer.steps);
    free(choices);
    oidmap_clear(&wanted, NULL);
    oidmap_clear(&published, NULL);
    free(all);
    dump_free(&dump);
}

void schema_write(Writer *out, Conn *source, const Export *export, const WorkList *list,
                  const OidMap *tables, json_t *reading)
{
    char *to_create = worklist_oids(list, 0, list->count, WORK_CREATE);
    bool parents_may_exist = export->header.start != export->lsn; /* the job has begun */

    schema_begin_put(writer_buf(out), export->lsn);
    if (reading)
        describe_reading(out, source, export, reading, list);
    for (size_t i = 0; i < list->count; i++) {
        const Work *work = &list->items[i];
        const PublishedTable *table = oidmap_get(tables, work->oid);

        parents_may_exist |= (work->flags & WORK_JOINS) != 0;
        if (table) {
            relation_put(writer_buf(out), table->relation);
            table_notice_put(
                writer_buf(out),
                &(TableNotice){work->oid, work_pieces(source->settings, work), work->size});
        }
    }
    if (*to_create)
        write_steps(out, source, export, to_create, tables, parents_may_exist);
    frame_put_empty(writer_buf(out), FRAME_SCHEMA_END);
    writer_flush(out);
    free(to_create);
}
