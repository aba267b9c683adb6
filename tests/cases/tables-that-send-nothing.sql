-- about: unlogged tables, materialized views and large objects have no replica identity and send no changes; they must not stop the job
-- @source
CREATE TABLE notes (id serial PRIMARY KEY, body text);
CREATE UNLOGGED TABLE cache (body text);
CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM notes;
INSERT INTO notes (body) VALUES ('a');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO cache VALUES ('x');
CREATE TEMPORARY TABLE scratch AS SELECT 1;
INSERT INTO notes (body) VALUES ('b');
REFRESH MATERIALIZED VIEW totals;
SELECT lo_from_bytea(0, 'large');
VACUUM FULL notes;
CLUSTER notes USING notes_pkey;
UPDATE notes SET body = 'c' WHERE id = 1;
-- @sync
-- @same
