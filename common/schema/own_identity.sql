-- An expression: the replica identity of table `c`, or the one that it had before pgs set FULL.
CASE WHEN c.relreplident <> 'f' THEN c.relreplident::text
    ELSE coalesce((SELECT jsonb_object_agg(id, mark) FROM (
-- include ledger.sql
    ) AS ledger WHERE mark <> '?') ->> c.oid::text, 'f') END
