-- The version of each family of objects whose OID is from $1 to $2; see versions.h. With $3, only
-- relations'. It takes no lock on any table, and no rewrite of one changes it.
WITH family (class, id, place, own, parts, mark) AS (
    SELECT c.tableoid, c.oid, relnamespace,
        concat(relname, relnamespace, ' ', relowner, relacl, reloptions, relpersistence, relreplident,
            relrowsecurity, relforcerowsecurity, relam, ' ', columns.versions,
            nullif(reltablespace, 0), nullif(reloftype, 0),
            CASE relkind WHEN 'm' THEN c.xmin WHEN 'c' THEN (SELECT xmin FROM pg_type WHERE oid = reltype)
                WHEN 'f' THEN (SELECT xmin FROM pg_foreign_table WHERE ftrelid = c.oid) END,
            (SELECT t.reloptions FROM pg_class t WHERE t.oid = c.reltoastrelid),
            (SELECT string_agg(xmin::text, ' ' ORDER BY inhseqno) FROM pg_inherits
                WHERE inhrelid = c.oid),
            (SELECT concat(s.xmin, (SELECT concat(refobjid, ' ', refobjsubid) FROM pg_depend
                    WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'a' LIMIT 1))
                FROM pg_sequence s WHERE relkind = 'S' AND seqrelid = c.oid)),
        ARRAY(SELECT (reltype, '')::text WHERE relkind = 'c'
            UNION ALL SELECT (oid, xmin)::text FROM pg_attrdef WHERE adrelid = c.oid
            UNION ALL SELECT (oid, xmin)::text FROM pg_constraint WHERE conrelid = c.oid
            UNION ALL SELECT (oid, xmin)::text FROM pg_trigger
                WHERE relhastriggers AND tgrelid = c.oid AND (NOT tgisinternal OR tgconstraint = 0)
            UNION ALL SELECT (oid, xmin)::text FROM pg_policy WHERE polrelid = c.oid
            UNION ALL SELECT (oid, xmin)::text FROM pg_rewrite WHERE relhasrules AND ev_class = c.oid
            UNION ALL SELECT (oid, xmin)::text FROM pg_statistic_ext WHERE stxrelid = c.oid
            UNION ALL SELECT (indexrelid, indisvalid, indisreplident, indisclustered,
                    (SELECT (relname, reloptions, relispartition, reltablespace) FROM pg_class
                        WHERE oid = indexrelid),
                    ARRAY(SELECT attstattarget FROM pg_attribute
                        WHERE indexprs IS NOT NULL AND attrelid = indexrelid ORDER BY attnum))::text
                FROM pg_index WHERE indrelid = c.oid
            UNION ALL SELECT (objid, (SELECT (relname, relacl) FROM pg_class WHERE oid = objid),
                    (SELECT xmin FROM pg_sequence WHERE seqrelid = objid))::text
                FROM pg_depend WHERE columns.identities AND refclassid = c.tableoid AND refobjid = c.oid
                    AND classid = c.tableoid AND deptype = 'i' AND refobjsubid > 0
            ORDER BY 1),
        -- Only ALTER TABLE gives a table a new TOAST table. Without one, the files tell: TRUNCATE
        -- numbers an index's right after the table's, where any other rewrite has made types.
        CASE WHEN relkind = 'c' THEN 'c' || coalesce(columns.layout, 0)
            WHEN relkind <> 'r' THEN '0'
            WHEN reltoastrelid <> 0 THEN 't' || reltoastrelid
            WHEN relfilenode = c.oid THEN '0'
            WHEN EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (SELECT i.relfilenode
                FROM pg_class i WHERE i.oid = indexrelid)::int8 = c.relfilenode::int8 + 1) THEN '0'
            ELSE 'f' || relfilenode END
    FROM pg_class c, LATERAL (SELECT string_agg(xmin::text, ' ' ORDER BY attnum),
            bool_or(attidentity <> ''), sum(hashint4(attnum) # hashoid(atttypid))
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) AS columns (versions, identities, layout)
    WHERE c.oid BETWEEN $1 AND $2 AND c.oid >= 16384 AND relpersistence <> 't'
        AND relkind IN ('r', 'p', 'c', 'S', 'v', 'm', 'f')

    UNION ALL SELECT tableoid, oid, typnamespace, concat(xmin, (SELECT m.xmin FROM pg_range
            JOIN pg_type m ON m.oid = rngmultitypid WHERE rngtypid = t.oid)),
        ARRAY(SELECT (oid, xmin)::text FROM pg_constraint WHERE contypid = t.oid
            UNION ALL SELECT (oid, xmin)::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY 1),
        coalesce((SELECT string_agg(concat(oid, '/', xmin), ',' ORDER BY oid) FROM pg_enum
            WHERE enumtypid = t.oid), '0')
    FROM pg_type t WHERE NOT $3 AND oid >= 16384 AND typtype IN ('e', 'd', 'r', 'b') AND typarray <> 0

    UNION ALL SELECT tableoid, oid, pronamespace, xmin::text, NULL,
        CASE provolatile WHEN 'i' THEN hashtext(concat(prosrc, prosqlbody, proconfig))::text ELSE '0' END
    FROM pg_proc WHERE NOT $3 AND oid >= 16384

    UNION ALL SELECT tableoid, oid, oid, concat(xmin, ARRAY(SELECT xmin FROM pg_default_acl
            WHERE defaclnamespace = n.oid ORDER BY oid)), NULL, '0'
        FROM pg_namespace n WHERE NOT $3 AND (oid >= 16384 OR oid = 2200)
    UNION ALL SELECT tableoid, oid, 0, xmin::text, NULL, '0' FROM pg_extension
        WHERE NOT $3 AND oid >= 16384
    UNION ALL SELECT class, id, coalesce(schema, 0), version, NULL, '0' FROM (
-- include rare.sql
    ) rare WHERE NOT $3
)
SELECT coalesce(string_agg(line, '' ORDER BY line COLLATE "C"), '')
FROM family, format(E'%s/%s %s %s\n', class::regclass, id, to_hex(hashtextextended(concat(own, parts,
    (SELECT string_agg(d.xmin::text, ' ' ORDER BY objoid, objsubid) FROM pg_description d
        WHERE objoid = ANY (id || ARRAY(SELECT split_part(substr(part, 2), ',', 1)::oid
            FROM unnest(parts) part))),
    (SELECT string_agg(l.xmin::text, ' ' ORDER BY objoid, objsubid, provider) FROM pg_seclabel l
        WHERE objoid = id)), 0)), mark) line
WHERE place NOT IN (SELECT oid FROM pg_namespace WHERE nspname ~ '^(pg_|information_schema$|pgs$|pgs_ddl$)')
    AND (class, id) NOT IN (SELECT classid, objid FROM pg_depend
        WHERE NOT $3 AND refclassid = 'pg_extension'::regclass AND deptype = 'e')
