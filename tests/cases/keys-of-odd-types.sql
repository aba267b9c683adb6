-- about: keys that are arrays, ranges, jsonb, composites, floats, intervals, and an extension's type whose "=" is in a schema of its own
-- @source
CREATE SCHEMA ext;
CREATE EXTENSION ltree SCHEMA ext;
CREATE TYPE pair AS (a int, b text);
CREATE TABLE by_array (k int[] PRIMARY KEY, n int);
CREATE TABLE by_range (k numrange PRIMARY KEY, n int);
CREATE TABLE by_json (k jsonb PRIMARY KEY, n int);
CREATE TABLE by_pair (k pair PRIMARY KEY, n int);
CREATE TABLE by_float (k float8 PRIMARY KEY, n int);
CREATE TABLE by_span (k interval PRIMARY KEY, n int);
CREATE TABLE by_path (k ext.ltree PRIMARY KEY, n int);
INSERT INTO by_array VALUES ('{1,NULL}', 1), ('{}', 2);
INSERT INTO by_range VALUES ('[1.0,2)', 1), ('empty', 2);
INSERT INTO by_json VALUES ('null', 1), ('{"a": 1.0}', 2);
INSERT INTO by_pair VALUES ('(1,)', 1), ('(,)', 2);
INSERT INTO by_float VALUES ('NaN', 1), (0, 2);
INSERT INTO by_span VALUES ('1 mon', 1), ('1 day', 2);
INSERT INTO by_path VALUES ('a.b', 1), ('a', 2);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
SELECT format('UPDATE %I SET n = 10 WHERE n = 1', tablename), format('DELETE FROM %I WHERE n = 2', tablename)
FROM pg_tables WHERE schemaname = 'public' \gexec
INSERT INTO by_json VALUES ('{"a": 1.00}', 3);
INSERT INTO by_float VALUES ('-0', 3);
INSERT INTO by_span VALUES ('24 hours', 3);
UPDATE by_span SET k = '30 days' WHERE n = 10;
UPDATE by_range SET k = '[1.00,2)';
-- @sync
-- @same
