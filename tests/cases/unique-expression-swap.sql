-- about: values trade places under a unique index on an expression, and one row takes over from another under a partial one
-- @source
CREATE TABLE users (id int PRIMARY KEY, email text, team int, leads bool);
CREATE UNIQUE INDEX ON users (lower(email));
CREATE UNIQUE INDEX ON users (team) WHERE leads;
INSERT INTO users VALUES (1, 'A', 1, false), (2, 'B', 1, true), (3, 'C', 2, true);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
UPDATE users SET email = 'spare' WHERE id = 1;
UPDATE users SET email = 'a', leads = false WHERE id = 2;
UPDATE users SET email = 'b', leads = true WHERE id = 1;
DELETE FROM users WHERE id = 3;
INSERT INTO users VALUES (4, 'c', 2, true);
-- @sync
-- @same
