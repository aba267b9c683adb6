-- about: a table goes with a function that took its rows under an earlier name
-- @source
CREATE TABLE t (id int PRIMARY KEY, m int);
CREATE FUNCTION f(t) RETURNS SETOF t LANGUAGE sql AS 'SELECT $1';
CREATE TYPE pair AS (a int, b text);
CREATE TABLE h (id int PRIMARY KEY, r t, p pair);
INSERT INTO h VALUES (1,(1,2),(3,'x'));
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO h VALUES (2,(1,2),(3,'x'));
ALTER TABLE t ADD n int;
ALTER TYPE pair ADD ATTRIBUTE c int;
ALTER TYPE pair DROP ATTRIBUTE a;
INSERT INTO h VALUES (3,(1,2,3),('y',4));
ALTER TABLE t RENAME TO u;
-- @sync
-- @same
-- @source
DROP TABLE u CASCADE;
CREATE TABLE u (id int PRIMARY KEY);
CREATE FUNCTION f(u) RETURNS SETOF u LANGUAGE sql AS 'SELECT $1';
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
