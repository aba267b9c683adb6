-- about: a keyless table lands in a partitioned one, where rows of different partitions share a ctid
-- @source
CREATE TABLE hits (day int, page text);
ALTER TABLE hits REPLICA IDENTITY FULL;
INSERT INTO hits VALUES (1, 'a'), (2, 'a'), (1, 'b'), (2, 'b'), (1, 'b');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE hits (day int, page text) PARTITION BY LIST (day);
CREATE TABLE hits_1 PARTITION OF hits FOR VALUES IN (1);
CREATE TABLE hits_rest PARTITION OF hits DEFAULT;
-- @sync
-- @source
DELETE FROM hits WHERE day = 1 AND page = 'a';
UPDATE hits SET page = 'c' WHERE day = 2 AND page = 'b';
UPDATE hits SET day = 3 WHERE ctid = (SELECT min(ctid) FROM hits WHERE day = 1);
-- @sync
-- @same
SELECT * FROM hits ORDER BY day, page;
-- @source
TRUNCATE hits;
INSERT INTO hits VALUES (1, 'z');
-- @sync
-- @same
SELECT * FROM hits;
