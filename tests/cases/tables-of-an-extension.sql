-- about: an extension's table is left to the extension on each side, though the publication is of all tables
-- @source
CREATE EXTENSION citext;
CREATE TABLE systems (code int PRIMARY KEY);
CREATE TABLE keyless_catalog (code int);
ALTER EXTENSION citext ADD TABLE systems;
ALTER EXTENSION citext ADD TABLE keyless_catalog;
INSERT INTO systems VALUES (1);
CREATE TABLE places (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE EXTENSION citext;
CREATE TABLE systems (code int PRIMARY KEY);
ALTER EXTENSION citext ADD TABLE systems;
INSERT INTO systems VALUES (1), (2);
-- @sync
-- @source
INSERT INTO systems VALUES (2), (3);
INSERT INTO keyless_catalog VALUES (1);
INSERT INTO places VALUES (1);
-- @sync
-- @query
SELECT * FROM places;
SELECT * FROM systems ORDER BY 1;
-- @result
1
1
2
