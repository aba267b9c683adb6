-- about: regclass and its kin are numbers in binary form, and the numbers differ on the target, even inside arrays, domains and composites; aclitem has no binary form
-- @source
CREATE TABLE burn (); DROP TABLE burn;
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE DOMAIN table_name AS regclass;
CREATE TYPE pointer AS (at regclass, felt mood);
CREATE TABLE plain (id regclass PRIMARY KEY, type regtype);
CREATE TABLE nested (id int PRIMARY KEY, named table_name, list regclass[], at pointer, moods mood[]);
CREATE TABLE rights (id int PRIMARY KEY, one aclitem, many aclitem[]);
INSERT INTO plain VALUES ('plain', 'mood'), ('nested', 'pointer');
INSERT INTO nested VALUES (1, 'plain', '{plain,nested}', '(rights,sad)', '{glad}');
INSERT INTO rights VALUES (1, 'postgres=r/postgres', '{postgres=rw/postgres}');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @same
-- @source
INSERT INTO plain VALUES ('rights', 'table_name');
UPDATE plain SET type = 'mood[]' WHERE id = 'plain'::regclass;
DELETE FROM plain WHERE id = 'nested'::regclass;
INSERT INTO nested VALUES (2, 'rights', '{rights}', '(nested,glad)', '{sad,NULL}');
UPDATE rights SET many = many || one;
-- @sync
-- @same
