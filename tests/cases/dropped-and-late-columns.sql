-- about: the source's rows have holes where columns were dropped, and lack a column that was added with a default
-- @source
CREATE TABLE parts (gone int, id int PRIMARY KEY, lost text, name text);
INSERT INTO parts VALUES (0, 1, 'x', 'nut'), (0, 2, 'y', 'bolt'), (0, 3, 'z', 'pin');
ALTER TABLE parts DROP gone, DROP lost, ADD bin int DEFAULT 7;
ALTER TABLE parts ALTER bin SET DEFAULT 8;
ALTER TABLE parts REPLICA IDENTITY FULL;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @same
-- @source
UPDATE parts SET name = 'washer' WHERE id = 1;
DELETE FROM parts WHERE id = 2;
INSERT INTO parts VALUES (4, 'clip');
-- @sync
-- @same
