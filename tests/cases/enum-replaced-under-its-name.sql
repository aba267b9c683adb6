-- about: an enum is replaced by another of its name
-- @source
CREATE TYPE st AS ENUM ('a','b');
CREATE TABLE t (id int PRIMARY KEY, s st NOT NULL DEFAULT 'a', arr st[]);
INSERT INTO t VALUES (1,'b','{a}');
CREATE INDEX ON t (id) WHERE s='a';
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO t VALUES (2,'a');
DROP INDEX t_id_idx;
CREATE TYPE st_new AS ENUM ('a','b','c');
ALTER TABLE t ALTER s DROP DEFAULT;
ALTER TABLE t ALTER s TYPE st_new USING s::text::st_new, ALTER arr TYPE st_new[] USING arr::text::st_new[];
ALTER TYPE st RENAME TO st_old;
ALTER TYPE st_new RENAME TO st;
DROP TYPE st_old;
ALTER TABLE t ALTER s SET DEFAULT 'c';
INSERT INTO t VALUES (3);
CREATE INDEX ON t (id) WHERE s='c';
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
