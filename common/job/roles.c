#include "job/roles.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "rules/rules.h"
#include "source/publication.h"

/*
 * Those that are named, of all but the roles in $2. $1 lists the tables, or is NULL for the whole
 * database. The job's own right to read the source is none of the target's business.
 */
#define NAMED                                                                                      \
    "WITH RECURSIVE named (id, owns) AS (SELECT r.oid, bool_or(deptype = 'o') FROM pg_roles r"     \
    "  JOIN pg_shdepend s ON (refclassid, refobjid) = ('pg_authid'::regclass, r.oid)"              \
    " WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"               \
    "  AND rolname <> ALL ($2::name[]) AND rolname !~ '^pg_' AND deptype IN ('o', 'a', 'r')"       \
    "  AND (deptype <> 'a' OR rolname <> session_user)"                                            \
    "  AND CASE WHEN $1::text IS NOT NULL THEN CASE classid WHEN 'pg_class'::regclass THEN objid"  \
    "    WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = objid) END"   \
    "   = ANY (string_to_array($1, ',')::oid[]) ELSE CASE classid"                                 \
    "    WHEN 'pg_class'::regclass THEN (SELECT relnamespace FROM pg_class WHERE oid = objid)"     \
    "    WHEN 'pg_proc'::regclass THEN (SELECT pronamespace FROM pg_proc WHERE oid = objid)"       \
    "    WHEN 'pg_type'::regclass THEN (SELECT typnamespace FROM pg_type WHERE oid = objid)"       \
    "    WHEN 'pg_policy'::regclass THEN 2200 WHEN 'pg_default_acl'::regclass THEN 2200"           \
    "    WHEN 'pg_namespace'::regclass THEN objid END::regnamespace::text"                         \
    "   !~ '^(pg_|information_schema$|pgs(_ddl)?$)' END"                                           \
    "  AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype)"              \
    "   = (s.classid, s.objid, 'e')) GROUP BY 1)"

static const char missing_sql[] =
    NAMED "SELECT rolname, format('CREATE ROLE %I;', rolname) FROM named JOIN pg_roles ON oid = id"
          " ORDER BY 1";

/* Downward first, since a member of an administrators' group need have nothing to do with us. */
#define RELATED                                                                                    \
    NAMED ", below (id) AS (SELECT id FROM named UNION SELECT member FROM below"                   \
          "  JOIN pg_auth_members ON roleid = id JOIN pg_roles r ON r.oid = member"                \
          "  WHERE NOT rolsuper AND NOT (admin_option AND rolcreaterole)"                          \
          "   AND rolname <> current_user),"                                                       \
          " related (id) AS (TABLE below UNION SELECT roleid FROM related"                         \
          "  JOIN pg_auth_members ON member = id) "

static const char roles_sql[] =
    RELATED "SELECT rolname, format('CREATE ROLE %I %sLOGIN %sINHERIT CONNECTION LIMIT %s%s',"
            "   rolname, CASE WHEN NOT rolcanlogin THEN 'NO' END,"
            "   CASE WHEN NOT rolinherit THEN 'NO' END, rolconnlimit,"
            "   ' VALID UNTIL ' || quote_literal(rolvaliduntil)),"
            "  rolcanlogin, coalesce(owns, false), quote_ident(rolname),"
            "  rolcreatedb, rolcreaterole, rolreplication, rolbypassrls, rolsuper"
            " FROM related JOIN pg_roles ON oid = id LEFT JOIN named USING (id)"
            " WHERE rolname !~ '^pg_' ORDER BY 1";

/* From 16 a membership may have several grants, and each says what it allows. */
static const char memberships_sql[] = RELATED
    "SELECT g.rolname, r.rolname, format('GRANT %I TO %I', g.rolname, r.rolname),"
    "  bool_or(admin_option), bool_or(coalesce((j->>'inherit_option')::bool, r.rolinherit)),"
    "  bool_or(coalesce((j->>'set_option')::bool, true)), r.rolinherit"
    " FROM pg_auth_members m JOIN pg_roles g ON g.oid = roleid"
    "  JOIN pg_roles r ON r.oid = member, to_jsonb(m) j"
    " WHERE member IN (TABLE related) AND r.rolname !~ '^pg_' GROUP BY 1, 2, 7 ORDER BY 1, 2";

/* Of roles_sql. */
enum {
    FIELD_NAME,
    FIELD_CREATE,
    FIELD_LOGS_IN,
    FIELD_OWNS,
    FIELD_QUOTED,
    FIELD_POWERS,
};

static const char *const powers[] = {"CREATEDB", "CREATEROLE", "REPLICATION", "BYPASSRLS",
                                     "SUPERUSER"};

static const char *scope_of(Conn *source, const char *tables)
{
    return rules_of(source->settings)->count == 0 && publication_covers_database(source, tables)
               ? NULL
               : tables;
}

void roles_check(Findings *findings, Conn *source, Conn *target, const char *tables)
{
    const bool creating = setting_is_on(source->settings, SET_ROLES);
    char *present = query_text(target, "SELECT array_agg(rolname) FROM pg_roles", NO_PARAMS);
    PGresult *missing = query(source, missing_sql, PARAMS(scope_of(source, tables), present));

    findings_on(findings, TOPIC_ROLES);
    for (int row = 0; row < PQntuples(missing); row++) {
        const char *name = PQgetvalue(missing, row, 0);
        const char *create = PQgetvalue(missing, row, 1);
        PGresult *trial = creating ? query_rehearse(target, create) : NULL;

        if (creating && result_is_ok(trial))
            findings_add(findings, GRADE_ADVICE,
                         xsprintf("role \"%s\" will be created on the target", name),
                         xstrdup("To give it other attributes, create it yourself first."));
        else if (creating)
            findings_add(
                findings, GRADE_FAIL,
                xsprintf("cannot create role \"%s\" on the target: %s", name, error_text(trial)),
                xsprintf("Give the job's role CREATEROLE there, or run: %s", create));
        else
            findings_add(findings, GRADE_ADVICE,
                         xsprintf("role \"%s\" does not exist on the target, so what it owns or is "
                                  "granted will be left out",
                                  name),
                         xsprintf("Add --roles, or run this there: %s", create));
        PQclear(trial);
    }
    PQclear(missing);
    free(present);
}

static bool is_first_mention(const char *sql)
{
    static json_t *mentioned;

    if (!mentioned)
        mentioned = json_object();
    return !json_object_get(mentioned, sql) &&
           json_object_set_new_nocheck(mentioned, sql, json_true()) == 0;
}

/* In a transaction. Takes the statement, which is shown if the target refuses it. */
static void give(Conn *target, char *sql)
{
    char *script = xsprintf("SAVEPOINT giving; %s; RELEASE giving", sql);
    PGresult *result = query_try(target, script, NO_PARAMS);

    if (!result_is_ok(result) && error_is_transient(target, result))
        error_die(target, result, "create the roles");
    if (!result_is_ok(result) && is_first_mention(sql))
        log_full(LOG_WARNING, NULL, "If it is wanted, have an administrator run it there.",
                 "left out %s on the target: %s", sql, error_text(result));
    if (!result_is_ok(result))
        query_run(target, "ROLLBACK TO giving; RELEASE giving", NO_PARAMS);
    PQclear(result);
    free(script);
    free(sql);
}

/* False unless the target has whatever the source has. A managed server may refuse a hash. */
static bool copy_password(Conn *source, Conn *target, const char *name)
{
    PGresult *secret = query_try(source,
                                 "SELECT format('SAVEPOINT secret; ALTER ROLE %I PASSWORD %L',"
                                 " rolname, rolpassword) FROM pg_authid WHERE rolname = $1",
                                 PARAMS(name));
    bool copied = result_is_ok(secret) && PQntuples(secret) > 0;

    if (copied) {
        PGresult *result = query_try(target, PQgetvalue(secret, 0, 0), NO_PARAMS);

        copied = result_is_ok(result);
        query_run(target, copied ? "RELEASE secret" : "ROLLBACK TO secret", NO_PARAMS);
        PQclear(result);
    }
    PQclear(secret);
    return copied;
}

static bool has_role(Conn *target, const char *name)
{
    return query_run(target, "SELECT FROM pg_roles WHERE rolname = $1", PARAMS(name)) > 0;
}

static void create_role(Conn *source, Conn *target, const PGresult *roles, int row)
{
    const char *name = PQgetvalue(roles, row, FIELD_NAME);
    const char *quoted = PQgetvalue(roles, row, FIELD_QUOTED);

    give(target, result_copy(roles, row, FIELD_CREATE));
    if (!has_role(target, name))
        return;
    log_info("created role \"%s\" on the target", name);

    if (result_bool(roles, row, FIELD_LOGS_IN) && !copy_password(source, target, name)) {
        char *hint = xsprintf("If it has one, run ALTER ROLE %s PASSWORD '...' there.", quoted);

        log_full(LOG_WARNING, NULL, hint,
                 "could not read the password of role \"%s\" or pass it on, so it has none on the "
                 "target",
                 name);
        free(hint);
    }
    for (size_t i = 0; i < LENGTH(powers); i++) {
        if (result_bool(roles, row, FIELD_POWERS + (int) i))
            give(target, xsprintf("ALTER ROLE %s %s", quoted, powers[i]));
    }
}

/* Only a member can hand an object to a role, and go on writing to it. */
static void join_owner(Conn *target, const PGresult *roles, int row)
{
    if (query_is_true(target,
                      "SELECT NOT pg_has_role(oid, 'USAGE') FROM pg_roles WHERE rolname = $1",
                      PARAMS(PQgetvalue(roles, row, FIELD_NAME))))
        give(target, xsprintf("GRANT %s TO CURRENT_USER", PQgetvalue(roles, row, FIELD_QUOTED)));
}

static void grant_membership(Conn *target, const PGresult *grants, int row)
{
    const char *grant = PQgetvalue(grants, row, 2);
    const bool admin = result_bool(grants, row, 3);
    const bool inherits = result_bool(grants, row, 4);
    const bool sets = result_bool(grants, row, 5);

    if (query_run(target,
                  "SELECT FROM pg_auth_members JOIN pg_roles g ON g.oid = roleid"
                  " JOIN pg_roles r ON r.oid = member WHERE (g.rolname, r.rolname) = ($1, $2)",
                  PARAMS(PQgetvalue(grants, row, 0), PQgetvalue(grants, row, 1))) > 0)
        return;

    /* An older target refuses these options, rather than give more than the source has. */
    if (sets && inherits == result_bool(grants, row, 6))
        give(target, xsprintf("%s%s", grant, admin ? " WITH ADMIN OPTION" : ""));
    else
        give(target,
             xsprintf("%s WITH ADMIN %s, INHERIT %s, SET %s", grant, admin ? "TRUE" : "FALSE",
                      inherits ? "TRUE" : "FALSE", sets ? "TRUE" : "FALSE"));
}

void roles_create(Conn *source, Conn *target, const char *tables)
{
    const char *scope = scope_of(source, tables);
    PGresult *roles = query(source, roles_sql, PARAMS(scope, "{}"));
    PGresult *grants = query(source, memberships_sql, PARAMS(scope, "{}"));

    query_run(target, "BEGIN", NO_PARAMS);
    for (int row = 0; row < PQntuples(roles); row++) {
        if (!has_role(target, PQgetvalue(roles, row, FIELD_NAME)))
            create_role(source, target, roles, row);
        if (result_bool(roles, row, FIELD_OWNS))
            join_owner(target, roles, row);
    }
    for (int row = 0; row < PQntuples(grants); row++)
        grant_membership(target, grants, row);
    query_run(target, "COMMIT", NO_PARAMS);
    PQclear(grants);
    PQclear(roles);
}
