-- about: a table is published both with a row filter and through its schema, so the filter does not count, in the copy either
-- needs: 15
-- @source
CREATE SCHEMA shop;
CREATE TABLE shop.items (id int PRIMARY KEY);
INSERT INTO shop.items VALUES (1), (200);
CREATE PUBLICATION pub FOR TABLE shop.items WHERE (id > 100), TABLES IN SCHEMA shop;
-- @sync
-- @source
INSERT INTO shop.items VALUES (2);
DELETE FROM shop.items WHERE id = 1;
-- @sync
-- @same
