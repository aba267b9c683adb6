-- about: deferrable constraints of a partition, on expressions with a predicate, and on a table with no key are all checked, in changes and in a copy
-- @source
CREATE TABLE seats (id int PRIMARY KEY, seat int) PARTITION BY RANGE (id);
CREATE TABLE front PARTITION OF seats FOR VALUES FROM (0) TO (10);
CREATE TABLE back PARTITION OF seats DEFAULT;
CREATE TABLE stays (id int PRIMARY KEY, first int, last int, firm boolean);
CREATE TABLE names (name text);
ALTER TABLE names REPLICA IDENTITY FULL;
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root);
-- @sync
-- @target
ALTER TABLE front ADD UNIQUE (seat) DEFERRABLE;
ALTER TABLE stays ADD EXCLUDE USING gist (int4range(first, last) WITH &&) WHERE (firm) DEFERRABLE;
ALTER TABLE names ADD CONSTRAINT one_spelling EXCLUDE (lower(name) WITH =) DEFERRABLE;
-- @source
INSERT INTO seats VALUES (1, 1), (2, 2), (3, NULL), (4, NULL), (11, 1), (12, 1);
UPDATE seats SET seat = 3 - seat WHERE id < 3;
INSERT INTO stays VALUES (1, 1, 5, true), (2, 2, 6, false), (3, 5, 9, true);
INSERT INTO names VALUES ('Ann'), ('Bob');
-- @sync
-- @same
-- @source
UPDATE seats SET seat = 1 WHERE id = 3;
-- @stop 5 front_seat_key
-- @target
ALTER TABLE front DROP CONSTRAINT front_seat_key;
-- @source
UPDATE stays SET firm = true WHERE id = 2;
-- @stop 5 stays
-- @target
UPDATE stays SET firm = false;
-- @source
INSERT INTO names VALUES ('Cy');
INSERT INTO names VALUES ('ANN');
-- @stop 5 one_spelling
-- @query
SELECT name FROM names ORDER BY 1;
-- @result
Ann
Bob
Cy
-- @source
ALTER TABLE names ADD noise float DEFAULT random();
-- @stop 5 could not copy into table "public.names"
