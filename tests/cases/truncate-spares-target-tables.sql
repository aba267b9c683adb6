-- about: a cascading truncate reaches only the source's tables; a table of the target's own that refers to one is neither emptied nor in the way
-- @source
CREATE TABLE shops (id serial PRIMARY KEY);
CREATE TABLE sales (id int PRIMARY KEY, shop int REFERENCES shops);
INSERT INTO shops VALUES (DEFAULT);
INSERT INTO sales VALUES (1, 1);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
CREATE TABLE reviews (shop int REFERENCES shops);
INSERT INTO reviews VALUES (1);
-- @source
TRUNCATE shops RESTART IDENTITY CASCADE;
INSERT INTO shops VALUES (DEFAULT), (DEFAULT);
-- @sync
-- @query
TABLE reviews;
-- @result
1
-- @target
DROP TABLE reviews;
-- @same
