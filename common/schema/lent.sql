-- The tables on which pgs has set REPLICA IDENTITY FULL, each with the identity that it had.
SELECT DISTINCT c.oid, CASE mark WHEN 'd' THEN 'DEFAULT' ELSE 'NOTHING' END FROM (
-- include ledger.sql
) AS ledger JOIN pg_class c ON c.oid = id::oid WHERE mark <> '?' AND relreplident = 'f' ORDER BY 1
