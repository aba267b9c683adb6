-- about: a column that the publication leaves out loses its NOT NULL on the target
-- needs: 15
-- @source
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, password text NOT NULL);
INSERT INTO users VALUES (1, 'copied', 'secret');
CREATE PUBLICATION pub FOR TABLE users (id, name);
-- @sync
-- @source
INSERT INTO users VALUES (2, 'streamed', 'secret');
-- @sync
-- @query
SELECT id, name, password IS NULL FROM users ORDER BY id;
-- @result
1|copied|t
2|streamed|t
