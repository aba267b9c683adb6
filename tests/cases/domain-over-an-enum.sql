-- about: a domain over an enum has no equality operator of its own, as a key or under a deferrable constraint
-- @source
CREATE TYPE size AS ENUM ('s', 'm', 'l');
CREATE DOMAIN stocked AS size;
CREATE TABLE keyed (k stocked PRIMARY KEY, n int);
CREATE TABLE lax (id int PRIMARY KEY, k stocked UNIQUE DEFERRABLE);
CREATE TABLE whole (k stocked, n int);
CREATE INDEX ON whole (k);
ALTER TABLE whole REPLICA IDENTITY FULL;
INSERT INTO keyed VALUES ('s', 1), ('m', 1);
INSERT INTO whole TABLE keyed;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
UPDATE keyed SET n = 2;
DELETE FROM whole WHERE k::size = 's';
INSERT INTO lax VALUES (1, 'l');
-- @sync
-- @same
