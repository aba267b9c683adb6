-- What is to be done about the replica identities of job $1's tables; see source/keyless.c. $2 is
-- 'full', 'refuse', or 'leave' for a job that is being removed. It takes no lock unless leaving.
WITH own AS MATERIALIZED (
    SELECT oid FROM pg_publication WHERE pubname = $1 AND pg_has_role(pubowner, 'USAGE')
        AND obj_description(oid, 'pg_publication') ^@ 'Made by pgs ' AND NOT pg_is_in_recovery()
), entry AS MATERIALIZED (
-- include ledger.sql
), member (id) AS MATERIALIZED (
    SELECT prrelid FROM pg_publication_rel WHERE prpubid = (TABLE own)
), keyed (id, identity) AS NOT MATERIALIZED (
    SELECT indrelid, 'd' FROM pg_index WHERE indisprimary AND indimmediate AND indisvalid
    UNION ALL SELECT indrelid, 'i' FROM pg_index WHERE indisreplident AND indisvalid
), suspect (id) AS (
    SELECT id::oid FROM entry, own WHERE pubname = $1 OR id::oid IN (TABLE member)
    UNION SELECT id FROM member JOIN pg_class ON oid = id WHERE relkind = 'r' AND relreplident <> 'f'
        AND NOT EXISTS (SELECT FROM keyed WHERE id = member.id AND identity = relreplident::text)
), fact AS MATERIALIZED (
    SELECT s.id, c.oid::regclass AS name, c.xmin, relreplident, relpersistence, ours, theirs,
        s.id IN (TABLE member) AS published,
        EXISTS (SELECT FROM keyed WHERE id = s.id AND identity = CASE relreplident
            WHEN 'f' THEN ours ELSE relreplident::text END) AS has_key,
        -- Under FULL, a column that cannot be published would make every update fail.
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = s.id AND attgenerated = 'v'
            AND NOT attisdropped) AS has_virtual
    FROM suspect s LEFT JOIN pg_class c ON c.oid = s.id LEFT JOIN (
        SELECT id::oid, min(mark) FILTER (WHERE pubname = $1),
            min(mark) FILTER (WHERE pubname <> $1 AND mark <> '?')
        FROM entry GROUP BY 1) AS marks (id, ours, theirs) USING (id)
), other (id, pubname) AS MATERIALIZED (
    SELECT unnest(relid || ARRAY(SELECT t.relid::oid FROM pg_partition_tree(p.relid) t)), pubname
    FROM pg_publication, pg_get_publication_tables(pubname::text) p
    WHERE pubname <> $1 AND (pubupdate OR pubdelete)
), plan AS MATERIALIZED (
    SELECT *, CASE
        WHEN relpersistence IS NULL OR (ours = '?' AND ($2 <> 'full' OR relpersistence <> 'p'))
            THEN 'forget'
        WHEN ours = '?' AND (has_key OR relreplident = 'f') THEN 'join'
        WHEN relreplident = 'f' AND ours IS NULL THEN CASE WHEN theirs <> '' THEN 'share' END
        WHEN relreplident = 'f' THEN CASE WHEN has_key THEN 'restore'
            WHEN $2 = 'leave' THEN CASE WHEN id IN (SELECT id FROM other) THEN 'keep' ELSE 'restore' END
            WHEN has_virtual AND published THEN 'restore' END
        WHEN has_key OR $2 <> 'full' OR NOT (published OR coalesce(ours, '') = '?')
            THEN CASE WHEN ours <> '' THEN 'forget' END
        WHEN NOT has_virtual THEN 'lend'
        WHEN published THEN 'withdraw' END AS action
    FROM fact
)
SELECT id, name, action,
    CASE action WHEN 'share' THEN theirs
        WHEN 'lend' THEN CASE relreplident WHEN 'n' THEN 'n' ELSE 'd' END
        WHEN 'withdraw' THEN '?'
        WHEN 'restore' THEN CASE WHEN $2 = 'full' AND NOT has_key THEN '?' END END,
    CASE action WHEN 'join' THEN adding
        WHEN 'lend' THEN concat(locking, setting, 'FULL;', adding)
        WHEN 'withdraw' THEN dropping
        WHEN 'restore' THEN concat(locking, CASE WHEN NOT has_key THEN dropping END, setting,
            CASE ours WHEN 'n' THEN 'NOTHING;' ELSE 'DEFAULT;' END) END,
    dropping, CASE action WHEN 'keep' THEN (SELECT min(pubname) FROM other WHERE id = plan.id) END
FROM plan, LATERAL (SELECT
    -- The lock is never held across a round trip, so the server checks that the plan still holds.
    format('LOCK ONLY %s; DO %L;', name, format($$BEGIN IF (SELECT concat(xmin,
            ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid ORDER BY 1),
            ARRAY(SELECT prpubid FROM pg_publication_rel WHERE prrelid = c.oid ORDER BY 1))
        FROM pg_class c WHERE oid = %L::regclass) <> %L THEN RAISE lock_not_available; END IF; END$$,
        name, concat(plan.xmin,
            ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = id ORDER BY 1),
            ARRAY(SELECT prpubid FROM pg_publication_rel WHERE prrelid = id ORDER BY 1)))),
    format('ALTER TABLE ONLY %s REPLICA IDENTITY ', name),
    CASE WHEN NOT published THEN format('ALTER PUBLICATION %I ADD TABLE ONLY %s;', $1, name) END,
    CASE WHEN published THEN format('ALTER PUBLICATION %I DROP TABLE ONLY %s;', $1, name) END
) AS sql (locking, setting, adding, dropping)
WHERE action IS NOT NULL ORDER BY published DESC, id
