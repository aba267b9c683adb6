-- about: a function is replaced by another of its name under a default
-- @source
CREATE FUNCTION f(a int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT a';
CREATE TABLE t (id int PRIMARY KEY, m int DEFAULT f(1) CHECK (f(m) > 0));
CREATE INDEX ON t (f(m));
CREATE VIEW v AS SELECT f(2);
INSERT INTO t VALUES (1);
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO t VALUES (2);
DROP FUNCTION f CASCADE;
CREATE FUNCTION f(b int) RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT b+1';
ALTER TABLE t ALTER m SET DEFAULT f(1);
CREATE VIEW v AS SELECT f(2);
CREATE INDEX ON t (f(m));
INSERT INTO t VALUES (3);
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
