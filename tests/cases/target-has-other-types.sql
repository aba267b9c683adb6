-- about: the target's columns have other types, some of the same width, where binary values would be refused or turn into garbage
-- @source
CREATE TABLE readings (id int PRIMARY KEY, a int, b bigint, c date, d int[], e jsonb, f smallint);
INSERT INTO readings VALUES (1, 10, 20, '2020-01-02', '{1,2}', '{"a": 1}', 5), (2, 0, 0, NULL, NULL, NULL, NULL);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE readings (id bigint PRIMARY KEY, a real, b double precision, c text, d bigint[], e json, f numeric);
-- @sync
-- @same
-- @source
INSERT INTO readings VALUES (3, 30, 40, '2021-03-04', '{3}', '[]', 6);
UPDATE readings SET a = 11, b = 21 WHERE id = 1;
DELETE FROM readings WHERE id = 2;
-- @sync
-- @same
