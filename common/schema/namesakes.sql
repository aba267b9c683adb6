-- The ids of the objects in catalog $1 that are called $2, in any schema, as an array.
SELECT ARRAY(SELECT concat($1::regclass, '/', id) FROM (
    SELECT tableoid, oid, relname FROM pg_class
    UNION ALL SELECT tableoid, oid, typname FROM pg_type
    UNION ALL SELECT tableoid, oid, proname FROM pg_proc
    UNION ALL SELECT tableoid, oid, nspname FROM pg_namespace
    UNION ALL SELECT tableoid, oid, extname FROM pg_extension
    UNION ALL SELECT class, id, name::name FROM (
-- include rare.sql
    ) rare) AS named (class, id, name) WHERE class = $1::regclass AND name = $2::name)
