-- about: the root says FULL but its leaves send only their keys, so old rows arrive whole in name and with false NULLs
-- @source
CREATE TABLE meters (id int PRIMARY KEY, kwh int) PARTITION BY RANGE (id);
CREATE TABLE meters_low PARTITION OF meters FOR VALUES FROM (0) TO (10);
CREATE TABLE meters_high PARTITION OF meters DEFAULT;
ALTER TABLE meters REPLICA IDENTITY FULL;
INSERT INTO meters VALUES (1, 1), (2, 2), (3, 3);
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root);
-- @sync
-- @source
UPDATE meters SET kwh = 0 WHERE id = 1;
UPDATE meters SET id = 20 WHERE id = 2;
DELETE FROM meters WHERE id = 3;
-- @sync
-- @same
