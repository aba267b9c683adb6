-- about: a truncate changes the target's statistics and index entries, which is no change to the table's shape
-- @source
CREATE TABLE plain (id int PRIMARY KEY, n int);
CREATE TABLE reloaded (id int PRIMARY KEY, n int);
CREATE TABLE flawed (id int PRIMARY KEY, n int);
INSERT INTO plain SELECT generate_series(1, 12000), 0;
INSERT INTO reloaded TABLE plain;
INSERT INTO flawed VALUES (1, 0);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
CREATE INDEX half_built ON flawed (n);
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'half_built'::regclass;
-- @source
TRUNCATE flawed;
-- @sync
-- @source
TRUNCATE plain;
BEGIN;
UPDATE reloaded SET n = 1;
TRUNCATE reloaded;
INSERT INTO reloaded SELECT generate_series(1, 100000), 2;
UPDATE reloaded SET n = 3 WHERE id % 7 = 0;
COMMIT;
INSERT INTO plain VALUES (1, 1);
-- @sync
-- @same
