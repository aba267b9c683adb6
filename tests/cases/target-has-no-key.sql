-- about: the target's table has no index at all; rows are still found by the source's key
-- @source
CREATE TABLE stock (id int PRIMARY KEY, n int);
INSERT INTO stock VALUES (1, 0), (2, 0), (3, 0);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE stock (n int, id int);
-- @sync
-- @source
UPDATE stock SET n = id;
UPDATE stock SET id = 4 WHERE id = 1;
DELETE FROM stock WHERE id = 2;
INSERT INTO stock VALUES (2, 9);
-- @sync
-- @same
SELECT id, n FROM stock ORDER BY id;
