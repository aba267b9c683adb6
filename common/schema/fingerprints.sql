-- The fingerprints of the tables of publication $1 whose OIDs are from $2 to $3; see fingerprints.h. With $4, those
-- of unpublished tables too. It takes no lock on any table.
WITH pub AS MATERIALIZED (SELECT * FROM pg_publication WHERE pubname = $1),
-- Read through pg_depend, since 14 has no catalog of published schemas.
published_schema (id, membership) AS MATERIALIZED (
    SELECT s.refobjid, s.objid FROM pub, pg_depend p JOIN pg_depend s USING (classid, objid)
    WHERE p.refclassid = 'pg_publication'::regclass AND p.refobjid = pub.oid
        AND p.classid <> 'pg_publication_rel'::regclass AND s.refclassid = 'pg_namespace'::regclass
),
line (id, text) AS (
    SELECT c.oid, concat_ws(' ', c.oid, coalesce(root, 0), CASE
        WHEN root IS NULL THEN (c.relreplident = 'f' OR EXISTS (SELECT FROM pg_index
            WHERE indrelid = c.oid AND indimmediate AND indisvalid AND CASE c.relreplident
                WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END))::int
        WHEN root = c.oid THEN hashtext(way.membership)::int8 & 4294967295
        -- ATTACH PARTITION updates every column, which a partition that was made empty is spared.
        WHEN EXISTS (SELECT FROM pg_attribute a JOIN pg_attribute s USING (attrelid)
            WHERE attrelid = c.oid AND a.attnum > 0 AND s.attnum = -1 AND a.xmin = s.xmin
                AND a.cmin = s.cmin) THEN 0
        ELSE (SELECT xmin::text::int8 FROM pg_inherits WHERE inhrelid = c.oid) END,
        CASE WHEN root IS NULL THEN format('0 %s',
            hashtext(concat(nspname, '.', c.relname, ' ', c.relispartition))::int8 & 4294967295)
        ELSE (SELECT concat_ws(' ', c.relfilenode,
                hashtext(concat(nspname, '.', c.relname, ' ', c.relispartition, way.ties,
                    string_agg(a.xmin::text, ' ' ORDER BY attnum)))::int8 & 4294967295,
                string_agg(CASE WHEN attisdropped THEN 0 ELSE hashtext(attname::text)::int8
                    & 4294967295 END::text, ' ' ORDER BY attnum))
            FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0) END)
    FROM pub, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
        -- The table and its ancestors, each with whatever makes it a member and its tie to the next.
        LATERAL (SELECT (array_agg(a.id ORDER BY depth DESC) FILTER (WHERE reason <> ''))[1],
                string_agg(reason || CASE WHEN reason <> '' THEN coalesce(below, '') ELSE '' END, ''
                    ORDER BY depth) FILTER (WHERE depth = 1 OR NOT puballtables),
                string_agg(tie, ' ' ORDER BY depth)
            FROM (SELECT *, string_agg(tie, ' ') OVER (ORDER BY depth
                        ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS below
                    FROM (SELECT c.oid, 1 UNION SELECT * FROM pg_partition_ancestors(c.oid)
                            WITH ORDINALITY WHERE c.relispartition) AS a (id, depth),
                        LATERAL (SELECT (SELECT xmin::text FROM pg_inherits
                            WHERE inhrelid = a.id AND c.relispartition)) AS t (tie)) AS a,
                LATERAL (SELECT CASE WHEN puballtables THEN 'all' ELSE concat(
                    (SELECT oid FROM pg_publication_rel WHERE prrelid = a.id AND prpubid = pub.oid),
                    (SELECT membership || ' ' || d.xmin FROM pg_depend d
                        JOIN published_schema s ON s.id = refobjid
                        WHERE classid = 'pg_class'::regclass AND objid = a.id)) END) AS r (reason)
        ) AS way (top, membership, ties),
        LATERAL (SELECT CASE WHEN pubviaroot THEN way.top
            WHEN way.top IS NOT NULL AND c.relkind = 'r' THEN c.oid END) AS published (root)
    WHERE c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND c.oid BETWEEN $2 AND $3
        AND n.nspname !~ '^(pg_|information_schema$|pgs$)'
        -- As SQL_IS_USERS_OWN.
        AND (NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid
            AND objsubid = 0 AND deptype = 'e') OR c.oid IN (SELECT prrelid FROM pg_publication_rel))
        AND (root IS NOT NULL OR ($4 AND c.relkind = 'r'))
    UNION ALL SELECT 0, format('0 0 0 0 %s',
        coalesce(sum(hashtext(oid || enumlabel::text)), 0) & 4294967295)
    FROM pg_enum WHERE $2::oid = 0 HAVING $2::oid = 0
)
SELECT string_agg(text || E'\n', '' ORDER BY id) FROM line
