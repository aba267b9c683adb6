-- about: a partition is dropped, and the default one gets rows in its range
-- @source
CREATE TABLE logs (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE logs_low PARTITION OF logs FOR VALUES FROM (0) TO (10);
CREATE TABLE logs_rest PARTITION OF logs DEFAULT;
INSERT INTO logs VALUES (1), (50);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO logs VALUES (2);
DROP TABLE logs_low;
INSERT INTO logs VALUES (3);
-- @sync
-- @query
SELECT tableoid::regclass, id FROM logs ORDER BY id;
-- @result
logs_rest|3
logs_rest|50
