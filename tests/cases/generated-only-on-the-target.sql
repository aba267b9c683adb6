-- about: the target computes a column that the source stores, in the first copy and in a set of inserts
-- @source
CREATE TABLE sums (id int PRIMARY KEY, twice int, note text);
INSERT INTO sums SELECT n, n * 2, n FROM generate_series(1, 100) n;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE sums (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED, note text);
-- @sync
-- @source
INSERT INTO sums SELECT n, n * 2, nullif(n % 3, 0) FROM generate_series(101, 20000) n;
-- @sync
-- @same
