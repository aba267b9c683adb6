-- Part of catalog.sql: the ids of the objects and columns that the object `o` uses, between blanks.
SELECT string_agg(DISTINCT concat_ws(' ', coalesce(
        (SELECT 'pg_extension/' || e.refobjid FROM pg_depend e
            WHERE e.classid = p.refclassid AND e.objid = p.refobjid AND e.deptype = 'e'),
        (SELECT coalesce('pg_class/' || nullif(b.typrelid, 0), 'pg_type/' || b.oid)
            FROM pg_type t JOIN pg_type b
                ON b.oid = CASE WHEN t.typarray = 0 AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
            WHERE p.refclassid = 'pg_type'::regclass AND t.oid = p.refobjid),
        (SELECT 'pg_constraint/' || e.refobjid FROM (SELECT * FROM pg_depend
                WHERE classid = p.refclassid AND objid = p.refobjid OFFSET 0) e
            WHERE e.deptype = 'i' AND e.refclassid = 'pg_constraint'::regclass LIMIT 1),
        concat(p.refclassid::regclass, '/', p.refobjid)),
    'pg_class/' || p.refobjid || '/' || nullif(p.refobjsubid, 0)), ' ')
-- A column's default, a view's rule and a constraint's index speak for it.
FROM (SELECT o.class, o.number, o.sub UNION ALL SELECT classid, objid, 0 FROM pg_depend
        WHERE refclassid = o.class AND refobjid = o.number AND refobjsubid = o.sub
            AND (classid = 'pg_attrdef'::regclass AND deptype <> 'n' OR deptype = 'i'
                AND (classid = 'pg_rewrite'::regclass OR o.kind = 'CONSTRAINT'
                    AND classid = 'pg_class'::regclass))) AS member (class, id, sub),
    LATERAL (SELECT * FROM pg_depend WHERE classid = member.class AND objid = member.id
        AND objsubid = member.sub AND (refobjid >= 16384 OR refobjid = 2200)
        AND NOT (deptype = 'a' AND o.key ^@ 'SEQUENCE ') OFFSET 0) p
