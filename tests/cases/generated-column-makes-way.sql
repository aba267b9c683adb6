-- about: a generated column makes way for a new type
-- @source
CREATE TABLE t (id int PRIMARY KEY, a int, g int GENERATED ALWAYS AS (a*2) STORED);
INSERT INTO t VALUES (1,1);
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO t VALUES (2,2);
ALTER TABLE t DROP g;
ALTER TABLE t ALTER a TYPE bigint;
ALTER TABLE t ADD g bigint GENERATED ALWAYS AS (a*3) STORED;
INSERT INTO t VALUES (3,3);
-- @sync
-- @same
-- @source
INSERT INTO t VALUES (4,4);
ALTER TABLE t ALTER g DROP EXPRESSION;
UPDATE t SET g=0 WHERE id=1;
ALTER TABLE t DROP a;
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
