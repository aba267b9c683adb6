-- about: an index that a foreign key uses is rebuilt
-- @source
CREATE TABLE t (id int PRIMARY KEY, m int NOT NULL);
CREATE UNIQUE INDEX t_m ON t (m);
CREATE TABLE c (id int PRIMARY KEY, m int REFERENCES t (m));
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
REINDEX INDEX CONCURRENTLY t_m;
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
