#include "schema/catalog.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "schema/sql.h"

enum {
    FIELD_KEY,
    FIELD_PROPERTY,
    FIELD_VALUE,
    FIELD_SET,
    FIELD_UNSET,
    FIELD_CHANGE,
    FIELD_PROBE,
    FIELD_MADE,
    FIELD_MINOR,
    FIELD_RANK,
    FIELD_ID,
    FIELD_PARENT,
    FIELD_MADE_WITH,
    FIELD_SCHEMA,
    FIELD_NAME,
    FIELD_RELATION,
    FIELD_RESTRICTS,
    FIELD_NEEDS, /* ids between blanks */
};

enum {
    MOST_TRIES = 3
};

static const char *field(const PGresult *rows, int row, int column)
{
    return PQgetisnull(rows, row, column) ? NULL : PQgetvalue(rows, row, column);
}

static void build_index(Catalog *catalog)
{
    json_object_clear(catalog->index);
    for (size_t i = 0; i < catalog->count; i++) {
        json_t *place = json_integer((json_int_t) i);

        json_object_set_nocheck(catalog->index, catalog->objects[i].id, place);
        json_object_set_new_nocheck(catalog->index, catalog->objects[i].key, place);
    }
}

CatalogObject *catalog_find(const Catalog *catalog, const char *name)
{
    const json_t *place = name ? json_object_get(catalog->index, name) : NULL;
    return place ? &catalog->objects[json_integer_value(place)] : NULL;
}

const Fact *catalog_property(const CatalogObject *object, const char *name)
{
    for (size_t i = 0; i < object->property_count; i++) {
        if (strcmp(object->properties[i].name, name) == 0)
            return &object->properties[i];
    }
    return NULL;
}

static void take_row(Catalog *catalog, int row)
{
    const PGresult *rows = catalog->rows;
    const Fact fact = {field(rows, row, FIELD_PROPERTY),   PQgetvalue(rows, row, FIELD_VALUE),
                       field(rows, row, FIELD_SET),        field(rows, row, FIELD_UNSET),
                       field(rows, row, FIELD_CHANGE),     field(rows, row, FIELD_PROBE),
                       result_bool(rows, row, FIELD_MADE), result_bool(rows, row, FIELD_MINOR)};

    if (fact.name && catalog->count > 0) {
        CatalogObject *object = &catalog->objects[catalog->count - 1];

        *APPEND(object->properties, object->property_count) = fact;
        return;
    }
    *APPEND(catalog->objects, catalog->count) = (CatalogObject){
        .key = field(rows, row, FIELD_KEY),
        .id = field(rows, row, FIELD_ID),
        .rank = (Rank) result_number(rows, row, FIELD_RANK),
        .self = fact,
        .schema = field(rows, row, FIELD_SCHEMA),
        .name = field(rows, row, FIELD_NAME),
        .relation = field(rows, row, FIELD_RELATION),
        .restricts = field(rows, row, FIELD_RESTRICTS),
    };
}

static CatalogObject *add_need(const Catalog *catalog, CatalogObject *object, const char *name)
{
    CatalogObject *needed = catalog_find(catalog, name);

    if (needed && needed != object)
        *APPEND(object->needs, object->need_count) = needed;
    return needed;
}

static void link_object(const Catalog *catalog, CatalogObject *object, int row)
{
    char *ids = result_copy(catalog->rows, row, FIELD_NEEDS);
    char *rest = NULL;

    object->parent = add_need(catalog, object, field(catalog->rows, row, FIELD_PARENT));
    object->made_with = add_need(catalog, object, field(catalog->rows, row, FIELD_MADE_WITH));
    for (char *id = strtok_r(ids, " ", &rest); id; id = strtok_r(NULL, " ", &rest))
        add_need(catalog, object, id);
    free(ids);
}

/* An object that is dropped meanwhile fails the functions that print its definition. */
static PGresult *describe_all(Conn *conn, const CatalogTerms *terms)
{
    char *listing = xsprintf(
        "SELECT ARRAY(SELECT id[1] FROM regexp_matches((%s), '^\\S+', 'gn') id)", versions_sql);
    PGresult *rows = NULL;

    for (int tries = 1; !rows; tries++) {
        char *ids = query_text(conn, listing, PARAMS("0", number_text(UINT32_MAX).text, "f"));

        rows = query_try(conn, catalog_sql,
                         PARAMS(ids, "t", "f", number_text((uint64_t) terms->version).text,
                                terms->database, terms->stranger));
        if (!result_is_ok(rows) && (tries == MOST_TRIES || error_is_transient(conn, rows)))
            error_die(conn, rows, "describe the schema");
        if (!result_is_ok(rows)) {
            PQclear(rows);
            rows = NULL;
        }
        free(ids);
    }
    free(listing);
    return rows;
}

Catalog catalog_read(Conn *conn, const CatalogTerms *terms)
{
    Catalog catalog = {
        .rows = describe_all(conn, terms), .index = json_object(), .strings = json_array()};
    size_t linked = 0;

    for (int row = 0; row < PQntuples(catalog.rows); row++)
        take_row(&catalog, row);
    build_index(&catalog);
    for (int row = 0; row < PQntuples(catalog.rows) && linked < catalog.count; row++) {
        if (PQgetisnull(catalog.rows, row, FIELD_PROPERTY))
            link_object(&catalog, &catalog.objects[linked++], row);
    }
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->objects[i].properties);
        free((void *) catalog->objects[i].needs);
    }
    free(catalog->objects);
    json_decref(catalog->index);
    json_decref(catalog->strings);
    PQclear(catalog->rows);
    *catalog = (Catalog){0};
}

char *catalog_fingerprint(Conn *conn)
{
    char *sql = xsprintf(
        "SELECT concat((%s), xmin, ARRAY(SELECT (setrole, item)::text FROM pg_db_role_setting,"
        "  unnest(setconfig) item WHERE setdatabase = d.oid"
        "  AND (item !~ '^default_transaction_read_only=' OR setrole <> 0) ORDER BY 1))"
        " FROM pg_database d WHERE datname = current_database()",
        pulse_sql);
    char *fingerprint = query_text(conn, sql, NO_PARAMS);

    free(sql);
    return fingerprint;
}

bool catalog_has_changed(const Catalog *before, const Catalog *after)
{
    if (PQntuples(before->rows) != PQntuples(after->rows))
        return true;
    for (int row = 0; row < PQntuples(before->rows); row++) {
        for (int column = FIELD_KEY; column <= FIELD_VALUE; column++) {
            if (strcmp(PQgetvalue(before->rows, row, column),
                       PQgetvalue(after->rows, row, column)) != 0)
                return true;
        }
    }
    return false;
}

typedef struct {
    json_t *strings;
    char *(*edit)(const char *text, void *context);
    void *context;
} Editor;

static void rewrite_text(const Editor *editor, const char **text)
{
    char *edited = *text ? editor->edit(*text, editor->context) : NULL;

    if (edited && strcmp(edited, *text) != 0) {
        json_t *kept = json_string_nocheck(edited);

        json_array_append_new(editor->strings, kept);
        *text = json_string_value(kept);
    }
    free(edited);
}

static void rewrite_fact(const Editor *editor, Fact *fact)
{
    rewrite_text(editor, &fact->value);
    rewrite_text(editor, &fact->set);
    rewrite_text(editor, &fact->unset);
    rewrite_text(editor, &fact->change);
    rewrite_text(editor, &fact->probe);
}

void catalog_rewrite(Catalog *catalog, char *(*edit)(const char *text, void *context),
                     void *context)
{
    const Editor editor = {catalog->strings, edit, context};

    for (size_t i = 0; i < catalog->count; i++) {
        CatalogObject *object = &catalog->objects[i];

        rewrite_text(&editor, &object->key);
        rewrite_fact(&editor, &object->self);
        for (size_t f = 0; f < object->property_count; f++)
            rewrite_fact(&editor, &object->properties[f]);
    }
    build_index(catalog);
}
