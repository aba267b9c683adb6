#include "remake.h"

#include "pg/query.h"

static const char plan_sql[] =
    "WITH RECURSIVE below (id) AS (SELECT to_regclass($1)::oid"
    "  UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id),"
    " over (id, depth) AS (SELECT id, 0 FROM below UNION SELECT ev_class, depth + 1 FROM over"
    "  JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = id"
    "  JOIN pg_rewrite r ON classid = r.tableoid AND objid = r.oid"
    "  WHERE rulename = '_RETURN' AND ev_class <> id AND depth < 100 AND (depth > 0 OR refobjsubid "
    "="
    "   (SELECT attnum FROM pg_attribute WHERE attrelid = id AND attname = $2))),"
    " view AS (SELECT relowner, relacl, reloptions, relispopulated, depth, c.oid::regclass AS name,"
    "   CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind"
    "  FROM (SELECT id, max(depth) FROM over WHERE depth > 0 GROUP BY 1) o (id, depth)"
    "   JOIN pg_class c ON c.oid = id)"
    "SELECT 'SELECT;' || concat(string_agg(format('DROP %s %s;', kind, name), '' ORDER BY depth "
    "DESC)),"
    " 'SELECT;' || concat(string_agg(concat(format('CREATE %s %s %s AS %s %s;', kind, name,"
    "   'WITH (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(name), ';'),"
    "   CASE WHEN NOT relispopulated THEN 'WITH NO DATA' END),"
    "  (SELECT string_agg(sql || ';', '') FROM ("
    "   SELECT format('REVOKE ALL ON %s FROM %s', name,"
    "     coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')) FROM pg_default_acl,"
    "     aclexplode(defaclacl) WHERE defaclobjtype = 'r' AND grantee <> defaclrole"
    "     AND pg_get_userbyid(defaclrole) = current_user"
    "   UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = name"
    "   UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = name"
    "   UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite"
    "    WHERE ev_class = name AND rulename <> '_RETURN'"
    "   UNION ALL SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', name, attname,"
    "     pg_get_expr(adbin, adrelid)) FROM pg_attrdef JOIN pg_attribute"
    "     ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid = name"
    "   UNION ALL SELECT format('COMMENT ON %s %s%s IS %L', CASE objsubid WHEN 0 THEN kind"
    "     ELSE 'COLUMN' END, name, '.' || quote_ident(attname), description) FROM pg_description"
    "    LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)"
    "    WHERE classoid = 'pg_class'::regclass AND objoid = name"
    "   UNION ALL SELECT format('ALTER %s %s OWNER TO %s', kind, name, relowner::regrole)"
    "   UNION ALL SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type,"
    "     '(' || quote_ident(attname) || ')', name,"
    "     coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),"
    "     CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)"
    "    FROM (SELECT NULL::name, relacl UNION ALL SELECT attname, attacl FROM pg_attribute"
    "     WHERE attrelid = name) a (attname, acl), aclexplode(acl)) AS parts (sql))),"
    " '' ORDER BY depth)) FROM view";

Remaking views_plan(Conn *target, const char *table, const char *column)
{
    PGresult *result = query(target, plan_sql, PARAMS(table, column));
    const Remaking remaking = {result_copy(result, 0, 0), result_copy(result, 0, 1)};

    PQclear(result);
    return remaking;
}
