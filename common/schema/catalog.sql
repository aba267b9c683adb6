-- Every object of this database, as catalog.h describes it: a row for the object, then one for each
-- of its properties. It takes no privilege, and an empty search_path.
--
-- $1 is the version of the oldest server that the result will be compared with, $2 the name to call
-- the database by, and $3 a role whose grants do not count, or NULL.
--
-- In the parts, `properties` maps a name to [set, unset, probe, is], of which the last two are optional.
WITH space AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$|pgs(_ddl)?$)'
), rel AS NOT MATERIALIZED (
    SELECT c.*, c.tableoid AS class, nspname, handle, kind, kind || ' ' || handle AS key,
        format('ALTER %s %s ', kind, handle) AS alter, format('pg_temp.%I', relname) AS stand_in,
        format('CREATE TABLE pg_temp.%I (LIKE %s); ', relname, handle) AS make_stand_in
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
        format('%I.%I', nspname, relname) handle,
        concat(CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'c' THEN 'TYPE'
            WHEN 'S' THEN 'SEQUENCE' WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END) kind
    WHERE relkind IN ('r', 'p', 'v', 'm', 'c', 'S', 'f') AND n.oid IN (SELECT oid FROM space)
        AND NOT EXISTS (SELECT FROM pg_depend
            WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
), index_role AS NOT MATERIALIZED (
    SELECT indexrelid, jsonb_build_object(
        'use as replica identity', CASE WHEN indisreplident THEN ARRAY[
            format('%sREPLICA IDENTITY USING INDEX %I', alter, relname), alter || 'REPLICA IDENTITY DEFAULT'] END,
        'use for clustering', CASE WHEN indisclustered THEN ARRAY[
            format('%sCLUSTER ON %I', alter, relname), alter || 'SET WITHOUT CLUSTER'] END) AS properties
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid, format('ALTER TABLE %s ', indrelid::regclass) alter
), object (class, id, sub, rank, key, parent, made_with, schema, name, relation, restricts,
        definition, make, drop, probe, owner, acl, acl_kind, properties) AS (
-- include catalog_relations.sql
    UNION ALL
-- include catalog_others.sql
)
SELECT key, fact.*, rank, CASE WHEN property IS NULL THEN concat_ws('/', class, id, nullif(sub, 0)) END,
    head.parent, head.made_with, head.schema, head.name, head.relation, head.restricts,
    CASE WHEN property IS NULL AND class = 'ownership' THEN (
        SELECT concat_ws('/', 'pg_class', refobjid, refobjsubid) FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = id AND deptype = 'a' AND refobjsubid > 0)
    WHEN property IS NULL THEN (
        SELECT string_agg(DISTINCT concat_ws(' ', coalesce(
                (SELECT 'pg_extension/' || e.refobjid FROM pg_depend e
                    WHERE e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e'),
                (SELECT coalesce('pg_class/' || nullif(b.typrelid, 0), 'pg_type/' || b.oid)
                    FROM pg_type t JOIN pg_type b
                        ON b.oid = CASE WHEN t.typarray = 0 AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
                    WHERE d.refclassid = 'pg_type'::regclass AND t.oid = d.refobjid),
                (SELECT 'pg_constraint/' || e.refobjid FROM (SELECT * FROM pg_depend
                        WHERE classid = d.refclassid AND objid = d.refobjid OFFSET 0) e
                    WHERE e.deptype = 'i' AND e.refclassid = 'pg_constraint'::regclass LIMIT 1),
                concat(d.refclassid::regclass, '/', d.refobjid)),
            'pg_class/' || d.refobjid || '/' || nullif(d.refobjsubid, 0)), ' ')
        -- A column's default, a view's rule and a constraint's index speak for it.
        FROM (SELECT to_regclass(class)::oid, id, sub UNION ALL SELECT classid, objid, 0 FROM pg_depend
                WHERE refclassid = to_regclass(class) AND refobjid = id AND refobjsubid = sub
                    AND (classid = 'pg_attrdef'::regclass AND deptype <> 'n' OR deptype = 'i'
                        AND (classid = 'pg_rewrite'::regclass OR class = 'pg_constraint'
                            AND classid = 'pg_class'::regclass))) AS member (catalog, oid, number),
            LATERAL (SELECT * FROM pg_depend WHERE classid = catalog AND objid = member.oid
                AND objsubid = number AND (refobjid >= 16384 OR refobjid = 2200)
                AND NOT (deptype = 'a' AND key ^@ 'SEQUENCE ') OFFSET 0) d) END
FROM object o, LATERAL (
    SELECT NULL, coalesce(definition, make), make, drop, probe
    UNION ALL SELECT f.key, coalesce(value->>3, value->>0), value->>0, value->>1, value->>2
        FROM jsonb_each(properties) f WHERE value <> 'null'
    UNION ALL SELECT 'owner', owner::regrole::text, format('ALTER %s OWNER TO %s', o.key, owner::regrole), '', NULL
        WHERE owner IS NOT NULL AND NOT (o.key = 'SCHEMA public' AND owner IN (10, 'pg_database_owner'::regrole))
            AND NOT (o.key ^@ 'SEQUENCE ' AND relation IS NOT NULL) AND sub = 0
    UNION ALL SELECT 'comment', quote_literal(description), format('COMMENT ON %s IS %L', o.key, description),
            format('COMMENT ON %s IS NULL', o.key), NULL
        FROM pg_description WHERE objoid = id AND classoid = to_regclass(class) AND objsubid = sub
            AND class <> 'pg_extension' AND o.key <> 'SCHEMA public'
    -- What has been granted beyond the default, or revoked from it.
    UNION ALL SELECT format('%s%s right of %s', privilege_type, CASE WHEN option THEN ' grant option' END,
                CASE grantee WHEN owner THEN 'the owner' ELSE who END),
            bool_or(held)::text, CASE WHEN bool_or(held) THEN give ELSE take END,
            CASE WHEN bool_or(held) THEN take ELSE give END, NULL
        FROM (VALUES (true, acl), (false, acldefault(acl_kind::"char", owner))) AS list (held, items),
            aclexplode(nullif(items, '{}')), unnest('{f,t}'::bool[]) option,
            coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') who,
            concat(privilege_type, CASE WHEN sub > 0 THEN format(' (%I) ON %s', name, relation) ELSE ' ON '
                || regexp_replace(regexp_replace(regexp_replace(o.key, '^((MATERIALIZED )?VIEW|FOREIGN TABLE)',
                    'TABLE'), '^AGGREGATE', 'FUNCTION'), '^SERVER', 'FOREIGN SERVER') END) what,
            format('GRANT %s TO %s%s', what, who, CASE WHEN option THEN ' WITH GRANT OPTION' END) give,
            format('REVOKE %s%s FROM %s', CASE WHEN option THEN 'GRANT OPTION FOR ' END, what, who) take
        WHERE acl IS NOT NULL AND (is_grantable OR NOT option) AND who IS DISTINCT FROM quote_ident($3)
            AND (privilege_type <> 'MAINTAIN' OR $1::int >= 170000)
        GROUP BY grantee, privilege_type, option, who, give, take HAVING count(DISTINCT held) = 1
) AS fact (property, value, set, unset, trial)
    LEFT JOIN LATERAL (SELECT o.parent, o.made_with, o.schema, o.name, o.relation, o.restricts
        WHERE property IS NULL) head ON true
WHERE class IN ('pg_class', 'pg_extension') OR NOT EXISTS (SELECT FROM pg_depend
    WHERE classid = to_regclass(class) AND objid = id
        AND (deptype = 'e' OR deptype = 'i' AND class <> 'pg_constraint') OFFSET 0)
ORDER BY rank, id, sub, key COLLATE "C", property IS NOT NULL, property NOT IN ('owner', 'type'), property COLLATE "C"
