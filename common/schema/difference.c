#include "schema/difference.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"

/* All that a probe has made, in this server's words. */
static const char probed_sql[] =
    "WITH made AS (SELECT oid FROM pg_class WHERE relnamespace = pg_my_temp_schema())"
    "SELECT string_agg(part, ';' ORDER BY part) FROM ("
    " SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class IN (TABLE made)"
    " UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid IN (TABLE made)"
    " UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid IN (TABLE made)"
    " UNION ALL SELECT concat_ws(' ', polcmd, polpermissive, polroles,"
    "  'USING ' || pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))"
    "  FROM pg_policy WHERE polrelid IN (TABLE made)"
    " UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint"
    "  WHERE connamespace = pg_my_temp_schema()"
    " UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc"
    "  WHERE pronamespace = pg_my_temp_schema()) AS parts (part)";

typedef enum {
    FATE_KEPT,
    FATE_DROPPED,
    FATE_REMADE,
    FATE_STUCK, /* it differs in what cannot be altered, and cannot be made again */
} Fate;

typedef struct {
    const Catalog *wanted;
    const Catalog *present;
    Conn *conn;
    Fate *fates; /* of the present objects */
    Differences found;
} Search;

/* NULL if the server refuses it. */
static char *run_probe(Conn *conn, const char *probe)
{
    char *sql =
        xsprintf("BEGIN; SET LOCAL check_function_bodies = off; %s\n; %s", probe, probed_sql);
    PGresult *result = query_try(conn, sql, NO_PARAMS);
    char *text = result_is_ok(result) ? result_copy(result, 0, 0) : NULL;

    if (!text && error_is_transient(conn, result))
        error_die(conn, result, "compare two definitions");
    query_run(conn, "ROLLBACK", NO_PARAMS);
    PQclear(result);
    free(sql);
    return text;
}

static bool facts_agree(const Search *search, const Fact *a, const Fact *b)
{
    if (strcmp(a->value, b->value) == 0)
        return true;
    if (!a->probe || !b->probe)
        return false;

    char *first = run_probe(search->conn, a->probe);
    char *second = first ? run_probe(search->conn, b->probe) : NULL;
    const bool agree = second && *first && strcmp(first, second) == 0;

    free(first);
    free(second);
    return agree;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a chain of objects that need one another */
static void visit(const Catalog *catalog, const CatalogObject *object, bool *seen, size_t **next)
{
    const size_t place = (size_t) (object - catalog->objects);

    if (seen[place])
        return;
    seen[place] = true;
    for (size_t i = 0; i < object->need_count; i++)
        visit(catalog, object->needs[i], seen, next);
    *(*next)++ = place;
}

/* The objects' places, each after those that it needs. A type is whole before a table uses it. */
static size_t *in_order(const Catalog *catalog)
{
    size_t *order = xcalloc(catalog->count + 1, sizeof *order);
    bool *seen = xcalloc(catalog->count + 1, sizeof *seen);
    size_t *next = order;

    for (const CatalogObject *o = catalog->objects; o < catalog->objects + catalog->count; o++) {
        if ((o->parent ? o->parent : o)->rank <= RANK_TYPE)
            visit(catalog, o, seen, &next);
    }
    for (size_t i = 0; i < catalog->count; i++)
        visit(catalog, &catalog->objects[i], seen, &next);
    free(seen);
    return order;
}

static Fate fate_of(const Search *search, const CatalogObject *present)
{
    return present ? search->fates[present - search->present->objects] : FATE_KEPT;
}

static bool can_be_remade(const CatalogObject *wanted, const CatalogObject *present)
{
    return wanted->self.set && present->self.unset &&
           (present->rank == RANK_ROUTINE || present->rank > RANK_LABEL);
}

static Fate decide(const Search *search, const CatalogObject *present)
{
    const CatalogObject *wanted = catalog_find(search->wanted, present->key);

    if (present->ignored || (wanted && wanted->ignored))
        return FATE_KEPT;
    if (!wanted)
        return FATE_DROPPED;
    if (!facts_agree(search, &wanted->self, &present->self))
        return can_be_remade(wanted, present) ? FATE_REMADE : FATE_STUCK;
    for (size_t i = 0; i < present->need_count; i++) {
        const Fate fate = fate_of(search, present->needs[i]);

        if ((fate == FATE_REMADE ||
             (fate == FATE_DROPPED && present->needs[i]->rank > RANK_LABEL)) &&
            can_be_remade(wanted, present))
            return FATE_REMADE;
    }
    return FATE_KEPT;
}

static void put_statement(Buf *sql, const char *statement)
{
    if (statement && *statement)
        buf_printf(sql, "%s%s;", sql->len > 0 ? " " : "", statement);
}

/* What needs no SQL comes with another difference, and is none of its own. */
static void add(Search *search, DifferenceKind kind, const CatalogObject *object,
                const Fact *property, const char *statement)
{
    if (!statement || *statement)
        *APPEND(search->found.items, search->found.count) = (Difference){
            kind, object, property ? property->name : NULL,
            statement ? xsprintf("%s;", statement) : NULL, property && property->minor};
}

/* What can hold a value or compute one goes last, when nothing uses it any more. */
static void add_drops(Search *search, const size_t *order, bool last)
{
    for (size_t i = search->present->count; i-- > 0;) {
        const CatalogObject *object = &search->present->objects[order[i]];
        const Fate fate = fate_of(search, object);

        if (fate == FATE_REMADE && !last)
            add(search, DIFFERENCE_IN_THE_WAY, object, NULL, object->self.unset);
        else if (fate == FATE_DROPPED && last == (object->rank <= RANK_LABEL) &&
                 (!last || fate_of(search, object->made_with) != FATE_DROPPED))
            add(search, DIFFERENCE_EXTRA, object, NULL, object->self.unset);
    }
}

static bool is_to_be_made(const Search *search, const CatalogObject *wanted)
{
    const CatalogObject *present = catalog_find(search->present, wanted->key);

    return !present || fate_of(search, present) == FATE_REMADE;
}

static void add_creation(Search *search, const CatalogObject *wanted, DifferenceKind kind)
{
    const bool comes_along = wanted->made_with && is_to_be_made(search, wanted->made_with);
    Buf sql = {0};

    if (!wanted->self.set) {
        add(search, kind, wanted, NULL, NULL);
        return;
    }
    if (!comes_along)
        put_statement(&sql, wanted->self.set);
    for (const Fact *property = wanted->properties;
         property < wanted->properties + wanted->property_count; property++) {
        if (!property->made && !property->minor)
            put_statement(&sql, property->set);
    }
    if (sql.len > 0)
        *APPEND(search->found.items, search->found.count) =
            (Difference){kind, wanted, NULL, buf_str(&sql), false};
}

static bool lacks_a_part(const Search *search, const CatalogObject *wanted)
{
    for (size_t i = 0; i < search->wanted->count; i++) {
        const CatalogObject *part = &search->wanted->objects[i];

        if (part->parent == wanted && !part->ignored && is_to_be_made(search, part))
            return true;
    }
    return false;
}

static void add_alterations(Search *search, const CatalogObject *wanted,
                            const CatalogObject *present)
{
    for (size_t i = present->property_count; i-- > 0;) {
        const Fact *has = &present->properties[i];

        if (has->unset && !catalog_property(wanted, has->name))
            add(search, DIFFERENCE_EXTRA, wanted, has, has->unset);
    }
    for (const Fact *wants = wanted->properties;
         wants < wanted->properties + wanted->property_count; wants++) {
        const Fact *has = catalog_property(present, wants->name);

        /* A newer server has a later version of an extension, from which there is no way back. */
        if (has && strcmp(wants->name, "version") == 0 && wants->minor &&
            strverscmp(has->value, wants->value) > 0)
            continue;

        /* A type's list of labels has no SQL, and is mended by adding the labels if it can be. */
        if (!has && (wants->unset || !wants->made))
            add(search, DIFFERENCE_MISSING, wanted, wants, wants->set);
        else if (has && !facts_agree(search, wants, has) &&
                 (wants->set || !lacks_a_part(search, wanted)))
            add(search, DIFFERENCE_CHANGED, wanted, wants,
                wants->change ? wants->change : wants->set);
    }
}

/* In a catalog, a table's columns stand together and in their order. */
static void add_column_orders(Search *search)
{
    static const Fact order = {.name = "order of columns", .minor = true};
    const CatalogObject *last = NULL;
    const CatalogObject *told = NULL;

    for (size_t i = 0; i < search->wanted->count; i++) {
        const CatalogObject *column = &search->wanted->objects[i];
        const CatalogObject *namesake = catalog_find(search->present, column->key);

        if (column->rank != RANK_COLUMN || column->ignored || !namesake ||
            column->parent->rank != RANK_TABLE || column->parent == told)
            continue;
        if (last && last->parent == namesake->parent && namesake < last)
            add(search, DIFFERENCE_CHANGED, told = column->parent, &order, NULL);
        last = namesake;
    }
}

Differences differences_find(const Catalog *wanted, const Catalog *present, Conn *conn)
{
    Search search = {wanted, present, conn, xcalloc(present->count + 1, sizeof(Fate)), {0}};
    size_t *present_order = in_order(present);
    size_t *wanted_order = in_order(wanted);

    for (size_t i = 0; i < present->count; i++)
        search.fates[present_order[i]] = decide(&search, &present->objects[present_order[i]]);

    add_drops(&search, present_order, false);
    for (size_t i = 0; i < wanted->count; i++) {
        const CatalogObject *object = &wanted->objects[wanted_order[i]];
        const CatalogObject *namesake = catalog_find(present, object->key);

        if (object->ignored || (namesake && namesake->ignored))
            continue;
        if (!namesake || is_to_be_made(&search, object))
            add_creation(&search, object, namesake ? DIFFERENCE_CHANGED : DIFFERENCE_MISSING);
        else if (fate_of(&search, namesake) == FATE_STUCK)
            add(&search, DIFFERENCE_CHANGED, object, NULL, NULL);
        else
            add_alterations(&search, object, namesake);
    }
    add_drops(&search, present_order, true);
    add_column_orders(&search);

    free(wanted_order);
    free(present_order);
    free(search.fates);
    return search.found;
}

void differences_free(Differences *differences)
{
    for (size_t i = 0; i < differences->count; i++)
        free(differences->items[i].sql);
    free(differences->items);
    *differences = (Differences){0};
}

char *difference_text(const Difference *difference)
{
    static const char *const endings[] = {
        [DIFFERENCE_MISSING] = "is missing on the target",
        [DIFFERENCE_EXTRA] = "is only on the target",
        [DIFFERENCE_CHANGED] = "differs",
        [DIFFERENCE_IN_THE_WAY] = "has to be made again",
    };

    if (difference->property)
        return xsprintf("%s differs in its %s", difference->object->key, difference->property);
    return xsprintf("%s %s", difference->object->key, endings[difference->kind]);
}
