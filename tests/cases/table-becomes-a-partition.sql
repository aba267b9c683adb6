-- about: a table becomes a partition of a new one that takes its name
-- @source
CREATE TABLE t (id serial PRIMARY KEY, m int);
INSERT INTO t (m) VALUES (1);
CREATE VIEW v AS SELECT * FROM t;
CREATE TABLE anchor (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO t (m) VALUES (2);
ALTER TABLE t RENAME TO t_old;
ALTER INDEX t_pkey RENAME TO t_old_pkey;
CREATE TABLE t (id int DEFAULT nextval('t_id_seq') PRIMARY KEY, m int) PARTITION BY RANGE (id);
ALTER SEQUENCE t_id_seq OWNED BY t.id;
ALTER TABLE t ATTACH PARTITION t_old FOR VALUES FROM (0) TO (4);
CREATE TABLE t_new PARTITION OF t DEFAULT;
INSERT INTO t (m) VALUES (3),(4);
CREATE OR REPLACE VIEW v AS SELECT * FROM t;
CREATE INDEX ON t (m);
-- @sync
-- @same
-- @same
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid)
FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) o
WHERE o.schema = 'public' AND deptype = 'n' AND classid <> 'pg_class'::regclass
UNION SELECT relname, relkind::text FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2;
