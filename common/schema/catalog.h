/*
 * The descriptions of all a database's objects, for comparing with another's. The objects of two
 * servers have no id in common, so here each has a key made of its names, and what only its own
 * server knows is left out.
 */
#ifndef PGS_SCHEMA_CATALOG_H
#define PGS_SCHEMA_CATALOG_H

#include <jansson.h>

#include "pg/query.h"

/* Roughly the order in which objects are made. catalog.sql has these as numbers. */
typedef enum {
    RANK_DATABASE,
    RANK_SCHEMA,
    RANK_EXTENSION,
    RANK_TYPE,
    RANK_ROUTINE,
    RANK_SEQUENCE,
    RANK_TABLE,
    RANK_COLUMN,
    RANK_LABEL,
    RANK_TIE, /* an identity, a sequence's column, a table's parent */
    RANK_VIEW,
    RANK_INDEX, /* and constraints */
    RANK_FOREIGN_KEY,
    RANK_TRIGGER, /* and policies, rules and statistics */
    RANK_LAST,
} Rank;

/* Its SQL is NULL if there is none that would do, and empty if none is needed. */
typedef struct {
    const char *name;
    const char *value;
    const char *set;
    const char *unset;  /* NULL for a property that can only be changed */
    const char *change; /* NULL if `set` does that too */

    /*
     * A server prints an expression in its own way, and not always as it would read it back. So a
     * value that holds one comes with SQL that makes a temporary object of it, by which one server
     * can be asked about both.
     */
    const char *probe;
    bool made;  /* CREATE gives it */
    bool minor; /* servers may well differ in it */
} Fact;

typedef struct CatalogObject {
    const char *key; /* as in COMMENT ON, where that knows the kind: "COLUMN public.users.id" */
    const char *id;  /* as "pg_class/16384/1", which only its own server knows */
    Rank rank;
    Fact self;        /* all that cannot be altered; it is set by CREATE, and unset by DROP */
    Fact *properties; /* the rest, where that is not as CREATE leaves it by default */
    size_t property_count;

    struct CatalogObject *parent;    /* of which it is a part; these two may be NULL */
    struct CatalogObject *made_with; /* whose CREATE makes this too */
    struct CatalogObject **needs;    /* with both of those */
    size_t need_count;

    const char *schema; /* with `name`, unquoted; NULL if it is in none */
    const char *name;
    const char *relation;  /* the table that it is or belongs to, as SQL; or NULL */
    const char *restricts; /* "values" for a check, "keys" for what compares rows; or NULL */
    bool ignored;          /* so is its namesake in any catalog that this is compared with */
} CatalogObject;

typedef struct {
    CatalogObject *objects; /* by rank */
    size_t count;
    json_t *index;
    PGresult *rows;
    json_t *strings; /* any that are not in `rows` */
} Catalog;

/* What makes two servers' catalogs comparable. */
typedef struct {
    int version;          /* of the older; what it has no notion of is left out */
    const char *database; /* the name to call the database by */
    const char *stranger; /* a role whose rights are left out; or NULL */
} CatalogTerms;

Catalog catalog_read(Conn *conn, const CatalogTerms *terms);
void catalog_free(Catalog *catalog);

/* By key or by id; NULL if there is none. */
CatalogObject *catalog_find(const Catalog *catalog, const char *name);
const Fact *catalog_property(const CatalogObject *object, const char *name);

/* Newly allocated. It is quick to take, and while it stays the same so does the catalog. */
char *catalog_fingerprint(Conn *conn);

/* For two readings of one database, of which neither need be as it was read. */
bool catalog_has_changed(const Catalog *before, const Catalog *after);

/* Passes every key and all SQL through `edit`, which returns a new string. */
void catalog_rewrite(Catalog *catalog, char *(*edit)(const char *text, void *context),
                     void *context);

#endif
