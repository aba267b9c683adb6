#include "job/scope.h"

#include <stdlib.h>

#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/rules.h"
#include "source/publication.h"
#include "store/tables.h"

/* $1 lists the tables that are wanted, or is NULL for all; $2 and $3 are accounted for. */
static const char strays_sql[] =
    "SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE relkind = 'r' AND " SQL_IS_USER_TABLE
    "  AND ($1::text IS NULL OR c.oid = ANY (string_to_array($1, ',')::oid[]))"
    "  AND c.oid <> ALL (string_to_array($2, ',')::oid[] || string_to_array($3, ',')::oid[])";

Scope scope_read(Conn *source, Conn *target, const Job *job)
{
    const bool own = publication_is_own(source);
    char *listed = publication_tables(source, job->publication);
    char *recorded = tables_read_patterns(target);
    const char *patterns = recorded ? recorded : setting_text(source->settings, SET_TABLES);
    char *wanted = patterns ? patterns_match(source, patterns, PGS_EXIT_OK) : NULL;

    /* A table that the job once had has been taken out on purpose. */
    char *known = tables_list_oids(target);
    const bool unabridged = (own && !patterns) || publication_covers_database(source, listed);
    const Scope scope = {
        .published = listed,
        .strays = publication_unless_omitted(
            rules_of(source->settings),
            query(source, strays_sql, PARAMS(own ? wanted : "", listed, known))),
        .unabridged = unabridged,
        .whole = unabridged && rules_of(source->settings)->count == 0,
    };

    free(known);
    free(wanted);
    free(recorded);
    return scope;
}

void scope_free(Scope *scope)
{
    free(scope->published);
    free(scope->strays);
}

char *scope_repair(Conn *source, uint32_t oid, const char *strays)
{
    const bool reversed = setting_is_on(source->settings, SET_REVERSED);
    char *adding = publication_adding_sql(source, conn_job(source), number_text(oid).text);
    char *repair = query_text(source,
                              "SELECT CASE WHEN $1 = ANY (string_to_array($2, ',')::oid[])"
                              "  THEN $3 || ' on the source, then '"
                              "  ELSE '' END || $4 || CASE WHEN name ~ '^[a-z0-9_.]+$' THEN name"
                              "  ELSE $$'$$ || replace(name, $$'$$, $$'\\''$$) || $$'$$ END"
                              " FROM CAST($1::oid::regclass AS text) name",
                              PARAMS(number_text(oid).text, strays, adding,
                                     reversed ? "pgs resync --reverse " : "pgs resync "));

    free(adding);
    return repair;
}
