-- about: an insert meets a row written on the target, and the same backlog deletes the key again; folding the two must not hide the duplicate
-- @source
CREATE TABLE guests (id int PRIMARY KEY, name text);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
INSERT INTO guests VALUES (2, 'local');
-- @source
INSERT INTO guests VALUES (1, 'a');
INSERT INTO guests VALUES (2, 'b');
DELETE FROM guests WHERE id = 2;
-- @stop 5 guests
-- @query
SELECT * FROM guests ORDER BY id;
-- @result
1|a
2|local
