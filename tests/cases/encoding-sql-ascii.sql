-- about: a SQL_ASCII database holds bytes that are text in no encoding; they arrive as they are
-- source-encoding: SQL_ASCII
-- target-encoding: SQL_ASCII
-- @source
CREATE TABLE scraps (id text PRIMARY KEY, body text, list text[]);
INSERT INTO scraps VALUES (E'\xff\xfe', E'\xe9', ARRAY[E'\xc3', E'\x81\\']), (E'\xc3', 'é', NULL);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO scraps VALUES (E'\xe0\\', E'\xf0"', ARRAY[E'\xe0"']);
UPDATE scraps SET body = body || E'\x80\t';
DELETE FROM scraps WHERE id = E'\xc3';
-- @sync
-- @same
