-- about: the publication is dropped and made again, and the changes in between belong to none
-- @source
CREATE TABLE notes (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
DROP PUBLICATION pub;
INSERT INTO notes VALUES (1);
CREATE PUBLICATION pub FOR ALL TABLES;
INSERT INTO notes VALUES (2);
-- @stop 4 publication
-- @stop 4 publication
-- @query
SELECT count(*) FROM notes;
-- @result
0
