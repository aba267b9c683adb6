-- Describes objects from the catalog, a row for each family; docs/format.md lists the fields.
-- $1: ids of objects. $2: whether to go beyond columns and types. $3: whether to add the objects
-- that use those in $1. The event trigger has this query in its body.
WITH RECURSIVE family_of (class, id, family_class, family) AS NOT MATERIALIZED (
    SELECT 'pg_class'::regclass::oid, oid, 'pg_class'::regclass::oid, coalesce(
        (SELECT indrelid FROM pg_index WHERE indexrelid = c.oid),
        (SELECT refobjid FROM pg_depend WHERE relkind = 'S' AND deptype = 'i'
            AND classid = c.tableoid AND objid = c.oid), oid) FROM pg_class c
    UNION ALL SELECT 'pg_type'::regclass::oid, t.oid,
        CASE e.typrelid WHEN 0 THEN 'pg_type' ELSE 'pg_class' END::regclass::oid,
        coalesce(nullif(e.typrelid, 0), e.oid)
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
    UNION SELECT h.* FROM changed c
        JOIN pg_depend d ON $3 AND refclassid = c.class AND refobjid = c.id,
        LATERAL (SELECT family_class, family FROM family_of
            WHERE class = d.classid AND id = d.objid OFFSET 0) h
),
rel AS NOT MATERIALIZED (
    SELECT c.*, format('%I.%I', nspname, relname) AS handle,
        CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'S' THEN 'SEQUENCE'
            WHEN 'c' THEN 'TYPE' ELSE 'TABLE' END AS kind,
        CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END AS alone, nspname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
),
sequence_options (id, clause) AS NOT MATERIALIZED (
    SELECT seqrelid, ARRAY['INCREMENT BY ' || seqincrement, 'MINVALUE ' || seqmin,
        'MAXVALUE ' || seqmax, 'START WITH ' || seqstart, 'CACHE ' || seqcache,
        CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END] FROM pg_sequence
)
SELECT family.id, (SELECT jsonb_agg(jsonb_strip_nulls(
    jsonb_build_object('id', object.id, 'family', family.id, 'kind', object.kind,
        'name', object.name, 'rank', object.rank, 'facets', nullif(jsonb_strip_nulls(
            coalesce(object.properties, '{}') || CASE WHEN $2 THEN jsonb_build_object('comment',
                (SELECT jsonb_build_object('optional', true,
                    'set', format('COMMENT ON %s IS %L', object.remark, description),
                    'unset', format('COMMENT ON %s IS NULL', object.remark))
                FROM pg_description WHERE object.remark IS NOT NULL
                    AND classoid = split_part(object.id, '/', 1)::regclass
                    AND objoid = split_part(object.id, '/', 2)::oid
                    AND objsubid = ('0' || split_part(object.id, '/', 3))::int))
            ELSE '{}' END), '{}')) || object.fields) ORDER BY object.rank, object.place)
    FROM (
-- include roots.sql
        UNION ALL
-- include parts.sql
    ) AS object (id, kind, name, rank, place, remark, fields, properties))
FROM chosen, concat(chosen.class::regclass, '/', chosen.id) AS family (id)
-- Of what initdb makes, only the schema "public" is the user's.
WHERE (chosen.id >= 16384 OR chosen.id = 2200) AND NOT EXISTS (SELECT FROM pg_depend
        WHERE classid = chosen.class AND objid = chosen.id AND deptype = 'e' OFFSET 0)
    AND coalesce((SELECT relnamespace FROM pg_class WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT typnamespace FROM pg_type WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT pronamespace FROM pg_proc WHERE tableoid = chosen.class AND oid = chosen.id),
        (SELECT extnamespace FROM pg_extension WHERE tableoid = chosen.class AND oid = chosen.id),
        chosen.id)::regnamespace::text !~ '^(pg_|information_schema$|pgs$|pgs_ddl$)'
