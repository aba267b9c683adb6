-- Describes objects from the catalog, a row for each family, root first; docs/format.md lists the fields.
-- $1: ids of objects. $2: whether to go beyond columns and types, as all but a feed do.
-- $3: whether to add the objects that use those in $1.
-- The event trigger has this query in its body.
WITH RECURSIVE rare AS NOT MATERIALIZED (
-- include rare.sql
),
family_of (class, id, family_class, family) AS NOT MATERIALIZED (
    SELECT 'pg_class'::regclass::oid, oid, 'pg_class'::regclass::oid, coalesce(
        (SELECT indrelid FROM pg_index WHERE indexrelid = c.oid),
        (SELECT refobjid FROM pg_depend WHERE relkind = 'S' AND deptype = 'i'
            AND classid = c.tableoid AND objid = c.oid), oid) FROM pg_class c
    UNION ALL SELECT 'pg_type'::regclass::oid, t.oid,
        CASE e.typrelid WHEN 0 THEN 'pg_type' ELSE 'pg_class' END::regclass::oid,
        coalesce(nullif(e.typrelid, 0),
            (SELECT rngtypid FROM pg_range WHERE e.typtype = 'm' AND rngmultitypid = e.oid), e.oid)
        FROM pg_type t JOIN pg_type e ON e.oid = coalesce(nullif(t.typelem, 0), t.oid)
    UNION ALL SELECT 'pg_constraint'::regclass::oid, oid,
        CASE conrelid WHEN 0 THEN 'pg_type' ELSE 'pg_class' END::regclass::oid,
        greatest(conrelid, contypid) FROM pg_constraint
    UNION ALL SELECT 'pg_attrdef'::regclass::oid, oid, 'pg_class'::regclass::oid, adrelid
        FROM pg_attrdef
    UNION ALL SELECT 'pg_trigger'::regclass::oid, oid, 'pg_class'::regclass::oid, tgrelid
        FROM pg_trigger
    UNION ALL SELECT 'pg_policy'::regclass::oid, oid, 'pg_class'::regclass::oid, polrelid
        FROM pg_policy
    UNION ALL SELECT 'pg_rewrite'::regclass::oid, oid, 'pg_class'::regclass::oid, ev_class
        FROM pg_rewrite
    UNION ALL SELECT 'pg_statistic_ext'::regclass::oid, oid, 'pg_class'::regclass::oid, stxrelid
        FROM pg_statistic_ext
    UNION ALL SELECT 'pg_proc'::regclass::oid, oid, tableoid, oid FROM pg_proc
    UNION ALL SELECT 'pg_namespace'::regclass::oid, oid, tableoid, oid FROM pg_namespace
    UNION ALL SELECT 'pg_extension'::regclass::oid, oid, tableoid, oid FROM pg_extension
    UNION ALL SELECT 'pg_amop'::regclass::oid, oid, 'pg_opfamily'::regclass::oid, amopfamily FROM pg_amop
    UNION ALL SELECT 'pg_amproc'::regclass::oid, oid, 'pg_opfamily'::regclass::oid, amprocfamily
        FROM pg_amproc
    UNION ALL SELECT class, id, class, id FROM rare WHERE $2
),
seed (class, id) AS MATERIALIZED (
    SELECT split_part(id, '/', 1)::regclass::oid, split_part(id, '/', 2)::oid
    FROM unnest($1::text[]) id
),
-- A schema's members, and with $3 a table's descendants, are treated as the object itself is.
changed (class, id) AS (
    SELECT h.* FROM seed s, LATERAL (SELECT family_class, family FROM family_of
        WHERE class = s.class AND id = s.id OFFSET 0) h
    UNION SELECT m.* FROM changed c, LATERAL (
        SELECT c.class, inhrelid FROM pg_inherits
            WHERE $2 AND c.class = 'pg_class'::regclass AND inhparent = c.id
        UNION ALL SELECT classid, objid FROM pg_depend
            WHERE $3 AND c.class = 'pg_namespace'::regclass AND refclassid = c.class
                AND refobjid = c.id) m
),
chosen (class, id) AS MATERIALIZED (
    TABLE changed
    UNION SELECT h.* FROM changed c CROSS JOIN LATERAL (SELECT c.class, c.id
            UNION ALL SELECT tableoid, unnest(ARRAY[oid, typarray]) FROM pg_type
            WHERE oid = CASE c.class WHEN 'pg_type'::regclass THEN c.id
                WHEN 'pg_class'::regclass THEN (SELECT reltype FROM pg_class WHERE oid = c.id) END
        ) AS named (class, id)
        JOIN pg_depend d ON $3 AND refclassid = named.class AND refobjid = named.id,
        LATERAL (SELECT family_class, family FROM family_of
            WHERE class = d.classid AND id = d.objid OFFSET 0) h
),
rel AS NOT MATERIALIZED (
    SELECT c.*, format('%I.%I', nspname, relname) AS handle,
        CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'S' THEN 'SEQUENCE'
            WHEN 'c' THEN 'TYPE' WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END AS kind,
        CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END AS alone, nspname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
),
sequence_options (id, clause) AS NOT MATERIALIZED (
    SELECT seqrelid, ARRAY['INCREMENT BY ' || seqincrement, 'MINVALUE ' || seqmin,
        'MAXVALUE ' || seqmax, 'START WITH ' || seqstart, 'CACHE ' || seqcache,
        CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END] FROM pg_sequence
),
note (objoid, classoid, objsubid, text, key, verb) AS NOT MATERIALIZED (
    SELECT objoid, classoid, objsubid, description, 'comment', 'COMMENT' FROM pg_description
    UNION ALL SELECT objoid, classoid, objsubid, label, 'label of ' || provider,
        'SECURITY LABEL FOR ' || quote_ident(provider) FROM pg_seclabel
),
placement (id, property) AS NOT MATERIALIZED (
    SELECT c.oid, jsonb_build_object('by_hand', 'a tablespace is each server''s own business',
        'set', prefix || quote_ident(spcname), 'unset', prefix || 'pg_default')
    FROM rel c JOIN pg_tablespace t ON t.oid = reltablespace,
        format('ALTER %s %s SET TABLESPACE ', CASE WHEN relkind IN ('i', 'I') THEN 'INDEX' ELSE kind END, handle) prefix
),
-- An operator family's operators and functions; `class` is NULL for those that are loose in it.
family_member (id, family, class, slot, clause) AS NOT MATERIALIZED (
    SELECT id, family, (SELECT refobjid FROM pg_depend WHERE classid = catalog AND objid = id
        AND refclassid = 'pg_opclass'::regclass), slot, clause FROM (
        SELECT tableoid, oid, amopfamily, format('OPERATOR %s (%s, %s)', amopstrategy,
                amoplefttype::regtype, amoprighttype::regtype),
            format('OPERATOR %s %s%s', amopstrategy, amopopr::regoperator,
                (SELECT format(' FOR ORDER BY %s.%I', opfnamespace::regnamespace, opfname)
                    FROM pg_opfamily WHERE oid = amopsortfamily)) FROM pg_amop
        UNION ALL SELECT p.tableoid, oid, amprocfamily, slot, slot || ' ' || amproc::regprocedure
            FROM pg_amproc p, format('FUNCTION %s (%s, %s)', amprocnum, amproclefttype::regtype,
                amprocrighttype::regtype) slot) AS member (catalog, id, family, slot, clause)
),
-- Default privileges for a whole database start from the built-in ones, and a schema's from none.
default_rights (schema, rights) AS NOT MATERIALIZED (
    SELECT defaclnamespace, jsonb_agg(jsonb_build_object('acl', defaclacl,
        'usual', CASE defaclnamespace WHEN 0 THEN
            acldefault(translate(defaclobjtype::text, 'S', 's')::"char", defaclrole) END,
        'key', format('default %s %s ', defaclrole, defaclobjtype),
        'prefix', concat('ALTER DEFAULT PRIVILEGES FOR ROLE ', defaclrole::regrole,
            ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace, ' '),
        'on', CASE defaclobjtype WHEN 'r' THEN 'ON TABLES' WHEN 'S' THEN 'ON SEQUENCES'
            WHEN 'f' THEN 'ON FUNCTIONS' WHEN 'T' THEN 'ON TYPES' WHEN 'n' THEN 'ON SCHEMAS'
            ELSE 'ON LARGE OBJECTS' END))
    FROM pg_default_acl WHERE $2 GROUP BY 1
)
SELECT family.id, (SELECT jsonb_agg(jsonb_strip_nulls(
    jsonb_build_object('id', object.id, 'family', family.id, 'kind', object.kind,
        'name', object.name, 'rank', object.rank, 'facets', nullif(jsonb_strip_nulls(
            coalesce(object.properties, '{}') || coalesce((
-- include rights.sql
            ), '{}') || coalesce((SELECT jsonb_object_agg(key, jsonb_build_object('optional', true,
                    'set', format('%s ON %s IS %L', verb, object.remark, text),
                    'unset', format('%s ON %s IS NULL', verb, object.remark)))
                FROM note WHERE $2 AND object.remark IS NOT NULL
                    AND classoid = CASE object.kind WHEN 'TYPE' THEN 'pg_type'
                        ELSE split_part(object.id, '/', 1) END::regclass
                    AND objoid = coalesce((SELECT reltype FROM pg_class WHERE object.kind = 'TYPE'
                        AND tableoid = chosen.class AND oid = chosen.id), split_part(object.id, '/', 2)::oid)
                    AND objsubid = ('0' || split_part(object.id, '/', 3))::int), '{}')), '{}'))
        || (object.fields - 'rights'))
        ORDER BY object.id <> family.id, object.rank, object.place)
    FROM (
-- include roots.sql
        UNION ALL
-- include parts.sql
    ) AS object (id, kind, name, rank, place, remark, fields, properties))
FROM chosen, concat(chosen.class::regclass, '/', chosen.id) AS family (id)
-- Of what initdb makes, only a database and the schema "public" are the user's. A range type brings
-- its functions and its cast along.
WHERE (chosen.id >= 16384 OR chosen.id = 2200 OR chosen.class = 'pg_database'::regclass)
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = chosen.class AND objid = chosen.id
        AND (deptype = 'e' OR deptype = 'i' AND classid IN ('pg_proc'::regclass, 'pg_cast'::regclass))
        OFFSET 0)
    AND coalesce((SELECT relnamespace FROM pg_class WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT typnamespace FROM pg_type WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT pronamespace FROM pg_proc WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT coalesce(schema, 2200) FROM rare WHERE class = chosen.class AND id = chosen.id),
        chosen.id)::regnamespace::text !~ '^(pg_|information_schema$|pgs$|pgs_ddl$)'
