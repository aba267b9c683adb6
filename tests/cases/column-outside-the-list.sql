-- about: a new column that the publication's column list leaves out takes no value and refuses no row
-- needs: 15
-- @source
CREATE TABLE staff (id int PRIMARY KEY, name text, pay int);
INSERT INTO staff VALUES (1, 'a', 10);
CREATE PUBLICATION pub FOR TABLE staff (id, name);
-- @sync
-- @source
ALTER TABLE staff ADD bonus int NOT NULL DEFAULT 5;
ALTER TABLE staff ALTER bonus DROP DEFAULT;
-- @sync
-- @source
INSERT INTO staff VALUES (2, 'b', 20, 6);
-- @sync
-- @query
SELECT id, name, bonus FROM staff ORDER BY id;
-- @result
1|a|
2|b|
