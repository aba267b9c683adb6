-- about: the target has an index but no key, one row twice and another not at all; a set-wise update still touches the right number of rows
-- @source
CREATE TABLE stock (id int PRIMARY KEY, n int);
INSERT INTO stock VALUES (1, 0), (2, 0);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE stock (id int, n int);
CREATE INDEX ON stock (id);
-- @sync
-- @target
UPDATE stock SET id = 1;
-- @source
UPDATE stock SET n = 5;
-- @stop 5 stock
-- @query
SELECT sum(n) FROM stock;
-- @result
0
