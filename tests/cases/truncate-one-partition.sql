-- about: partitions are published under their own names; truncating one leaves its siblings, and truncating the root empties all
-- @source
CREATE TABLE logs (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE logs_low PARTITION OF logs FOR VALUES FROM (0) TO (10);
CREATE TABLE logs_high PARTITION OF logs DEFAULT;
INSERT INTO logs VALUES (1), (11);
CREATE PUBLICATION pub FOR TABLE logs;
-- @sync
-- @source
INSERT INTO logs VALUES (2), (12);
TRUNCATE logs_low;
INSERT INTO logs VALUES (1);
-- @sync
-- @same
-- @source
TRUNCATE logs;
INSERT INTO logs VALUES (11);
-- @sync
-- @same
