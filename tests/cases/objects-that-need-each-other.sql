-- about: tables and a function that need each other come and go
-- @source
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
CREATE TABLE a (id int PRIMARY KEY, b int);
CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a);
ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b;
INSERT INTO a VALUES (1);
INSERT INTO b VALUES (1,1);
UPDATE a SET b=1;
CREATE FUNCTION g() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT max(id) FROM a; END;
ALTER TABLE a ALTER b SET DEFAULT g();
CREATE VIEW w AS SELECT id, b FROM a GROUP BY id;
-- @sync
-- @same
-- @source
DROP VIEW w;
DROP TABLE a, b CASCADE;
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
