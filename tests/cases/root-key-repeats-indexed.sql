-- about: as root-key-repeats-unindexed, with an index on that key which is not unique
-- @source
CREATE TABLE stock (id int NOT NULL, shop int, n int) PARTITION BY LIST (shop);
CREATE TABLE stock_1 PARTITION OF stock (PRIMARY KEY (id)) FOR VALUES IN (1);
CREATE TABLE stock_2 PARTITION OF stock (PRIMARY KEY (id)) FOR VALUES IN (2);
CREATE INDEX ON stock (id);
INSERT INTO stock VALUES (1, 1, 0), (1, 2, 0), (2, 2, 0), (3, 1, 0), (4, 1, 0);
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root);
-- @sync
-- @source
UPDATE stock SET n = 1 WHERE id > 1;
DELETE FROM stock WHERE id > 2;
-- @sync
-- @same
-- @source
DELETE FROM stock WHERE shop = 2;
-- @stop 5 more than one such row
-- @query
SELECT count(*) FROM stock
-- @result
3
