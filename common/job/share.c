#include "job/share.h"

#include <stdlib.h>

#include "base/mem.h"
#include "rules/rules.h"
#include "schema/description.h"
#include "schema/rename.h"
#include "source/publication.h"
#include "store/neighbours.h"

typedef struct {
    const OidMap *tables; /* the job's, as PublishedTable */
    bool everything;      /* it stands for the whole database, less what its filter leaves out */
    bool alone;           /* and nothing else has a reason to be on the target */
} Share;

static const PublishedTable *published(const Share *share, const CatalogObject *table)
{
    return table->rank == RANK_TABLE ? oidmap_get(share->tables, id_oid(table->id)) : NULL;
}

static const Rule *rule_of(const Rules *rules, const CatalogObject *column)
{
    return column->rank == RANK_COLUMN && column->parent && column->parent->rank == RANK_TABLE
               ? rules_for_column(rules, column->schema, column->parent->name, column->name)
               : NULL;
}

static bool is_unlisted(const Share *share, const CatalogObject *column)
{
    const PublishedTable *table =
        column->rank == RANK_COLUMN && column->parent ? published(share, column->parent) : NULL;

    if (!table || !table->has_column_list)
        return false;
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (strcmp(table->relation->columns[i].name, column->name) == 0)
            return false;
    }
    return true;
}

static bool is_left_out(const Rules *rules, const Share *share, const CatalogObject *object)
{
    const Rule *rule = rule_of(rules, object);

    if (object->rank == RANK_TABLE || object->rank == RANK_VIEW)
        return rules_omit_table(rules, object->schema, object->name);
    if ((rule && rule->action == RULE_OMIT) || is_unlisted(share, object))
        return true;

    /* Masked values would not pass a check, and only some stay apart. */
    for (size_t i = 0; object->restricts && i < object->need_count; i++) {
        rule = rule_of(rules, object->needs[i]);
        if (rule && (!rule_keeps_apart(rule) || strcmp(object->restricts, "values") == 0))
            return true;
    }
    return false;
}

/* Whatever needs something that is ignored cannot be expected either. */
static void spread_ignorance(Catalog *catalog)
{
    for (bool more = true; more;) {
        more = false;
        for (CatalogObject *o = catalog->objects; o < catalog->objects + catalog->count; o++) {
            for (size_t i = 0; i < o->need_count && !o->ignored; i++) {
                o->ignored = o->needs[i]->ignored;
                more |= o->ignored;
            }
        }
    }
}

static bool mark(const Catalog *catalog, bool *marks, const CatalogObject *object)
{
    const bool is_new = !marks[object - catalog->objects];

    marks[object - catalog->objects] = true;
    return is_new;
}

/* The job's tables, with the partitions that they stand for and the parents that they are in. */
static void mark_tables(const Share *share, const Catalog *catalog, bool *marks)
{
    for (size_t i = 0; i < catalog->count; i++)
        marks[i] = published(share, &catalog->objects[i]) != NULL;
    for (int downward = 1; downward >= 0; downward--) {
        for (bool more = true; more;) {
            more = false;
            for (const CatalogObject *o = catalog->objects; o < catalog->objects + catalog->count;
                 o++) {
                if (o->rank != RANK_TIE || !o->made_with || !o->parent)
                    continue;
                if (downward && *o->parent->self.value && marks[o->parent - catalog->objects])
                    more |= mark(catalog, marks, o->made_with);
                if (!downward && marks[o->made_with - catalog->objects])
                    more |= mark(catalog, marks, o->parent);
            }
        }
    }
}

static void narrow_to_tables(const Share *share, Catalog *catalog)
{
    bool *marks = xcalloc(catalog->count + 1, sizeof *marks);

    mark_tables(share, catalog, marks);
    for (size_t i = 0; i < catalog->count; i++)
        catalog->objects[i].ignored |= catalog->objects[i].rank == RANK_TABLE && !marks[i];
    spread_ignorance(catalog);

    for (bool more = true; more;) {
        more = false;
        for (const CatalogObject *o = catalog->objects; o < catalog->objects + catalog->count;
             o++) {
            if (o->ignored)
                continue;
            if (o->parent && marks[o->parent - catalog->objects])
                more |= mark(catalog, marks, o);
            for (size_t i = 0; marks[o - catalog->objects] && i < o->need_count; i++)
                more |= mark(catalog, marks, o->needs[i]);
        }
    }
    for (size_t i = 0; i < catalog->count; i++)
        catalog->objects[i].ignored |= !marks[i] && catalog->objects[i].rank != RANK_DATABASE;
    free(marks);
}

static void remove_property(CatalogObject *object, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < object->property_count; i++) {
        if (strcmp(object->properties[i].name, name) != 0)
            object->properties[kept++] = object->properties[i];
    }
    object->property_count = kept;
}

/* Schema public has an owner and rights from initdb, which do not go along to another name. */
static void forget_public(const Rules *rules, const Catalog *source, const Catalog *target)
{
    CatalogObject *schema = catalog_find(source, "SCHEMA public");
    const char *landed = rules_landing(rules, "public", NULL).schema;

    if (!schema || strcmp(landed, "public") == 0)
        return;
    remove_property(schema, "USAGE right of PUBLIC");
    remove_property(schema, "CREATE right of PUBLIC");
    for (CatalogObject *o = target->objects; o < target->objects + target->count; o++) {
        if (o->rank == RANK_SCHEMA && strcmp(o->schema, landed) == 0 &&
            !catalog_property(schema, "owner"))
            remove_property(o, "owner");
    }
}

/* What only the target has counts if it is part of something that the job has. */
static void spare_the_targets_own(const Catalog *source, Catalog *target)
{
    for (CatalogObject *o = target->objects; o < target->objects + target->count; o++) {
        const CatalogObject *parent = o->parent ? catalog_find(source, o->parent->key) : NULL;

        o->ignored = !catalog_find(source, o->key) && (!parent || parent->ignored);
    }
}

/* Makes the source's catalog into what the target should have, and has both ignore the rest. */
static void narrow(const Share *share, Catalog *source, Catalog *target, Conn *conn)
{
    for (CatalogObject *o = source->objects; o < source->objects + source->count; o++) {
        const Rule *rule = rule_of(rules_of(conn->settings), o);

        o->ignored = is_left_out(rules_of(conn->settings), share, o);
        if (rule && rule->action == RULE_NULL)
            remove_property(o, "not null");
    }
    forget_public(rules_of(conn->settings), source, target);
    if (share->everything)
        spread_ignorance(source);
    else
        narrow_to_tables(share, source);
    rename_as_landed(source, conn);
    if (!share->alone)
        spare_the_targets_own(source, target);
}

/* A role that only one side has, and that the job logs in with, has its rights for the job. */
static Catalog read_side(Conn *conn, Conn *other, Conn *target)
{
    char *database = query_text(target, "SELECT current_database()", NO_PARAMS);
    char *role = query_text(conn, "SELECT session_user", NO_PARAMS);
    const bool shared =
        query_run(other, "SELECT FROM pg_roles WHERE rolname = $1", PARAMS(role)) > 0;
    const Catalog catalog = catalog_read(
        conn, &(CatalogTerms){MIN(conn->version, other->version), database, shared ? NULL : role});

    free(role);
    free(database);
    return catalog;
}

Schemas share_compare(Conn *source, Conn *target, const Job *job, const Scope *scope)
{
    OidMap tables = publication_describe(source, job->publication, scope->published);
    const Share share = {&tables, scope->unabridged,
                         scope->whole && neighbours_count_jobs(target) == 1};
    Schemas schemas = {.fingerprint = catalog_fingerprint(source)};

    schemas.wanted = read_side(source, target, target);
    schemas.present = read_side(target, source, target);
    narrow(&share, &schemas.wanted, &schemas.present, target);
    schemas.differences = differences_find(&schemas.wanted, &schemas.present, target);
    oidmap_clear(&tables, published_table_free);
    return schemas;
}

void share_free(Schemas *schemas)
{
    differences_free(&schemas->differences);
    catalog_free(&schemas->present);
    catalog_free(&schemas->wanted);
    free(schemas->fingerprint);
    schemas->fingerprint = NULL;
}

bool share_has_changed(const Schemas *schemas, Conn *source, Conn *target)
{
    char *fingerprint = schemas->fingerprint ? catalog_fingerprint(source) : NULL;
    const bool touched = fingerprint && strcmp(fingerprint, schemas->fingerprint) != 0;

    free(fingerprint);
    if (!touched)
        return false;

    Catalog now = read_side(source, target, target);
    const bool changed = catalog_has_changed(&schemas->wanted, &now);

    catalog_free(&now);
    return changed;
}
