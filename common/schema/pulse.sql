-- A number that changes with the schema and with any publication. It is quick to take, since it reads
-- little but the rows' xmin, and temporary tables as a rule leave it alone.
WITH temporary AS (SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence = 't')
SELECT count(*) || ' ' || sum(hashtext(xmin::text)) || ' ' || (SELECT sum(hashtext(version)) FROM (
-- include rare.sql
) rare) FROM (
    SELECT CASE relkind WHEN 'c' THEN (SELECT xmin FROM pg_type WHERE oid = reltype) ELSE xmin END AS xmin
        FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't'
    UNION ALL SELECT xmin FROM pg_attribute
        WHERE attrelid >= 16384 AND attnum > 0 AND attrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin FROM pg_constraint WHERE oid >= 16384 AND conrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin FROM pg_index WHERE indrelid >= 16384 AND indrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin FROM pg_sequence WHERE seqrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin FROM pg_type WHERE oid >= 16384 AND typrelid = 0 AND typelem = 0
    UNION ALL SELECT xmin FROM pg_description WHERE objoid >= 16384 OR objoid = 2200
    UNION ALL SELECT xmin FROM pg_namespace WHERE nspname !~ '^pg_'
    UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_depend WHERE refclassid = 'pg_publication'::regclass
    UNION ALL SELECT xmin FROM pg_default_acl
    UNION ALL SELECT xmin FROM pg_enum
    UNION ALL SELECT xmin FROM pg_event_trigger
    UNION ALL SELECT xmin FROM pg_extension
    UNION ALL SELECT xmin FROM pg_foreign_table
    UNION ALL SELECT xmin FROM pg_inherits
    UNION ALL SELECT xmin FROM pg_policy
    UNION ALL SELECT xmin FROM pg_publication
    UNION ALL SELECT xmin FROM pg_seclabel
    UNION ALL SELECT xmin FROM pg_statistic_ext
    UNION ALL SELECT xmin FROM pg_trigger
) AS versions
