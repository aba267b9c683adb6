-- about: one commit record starts exactly where the last one ended, and the job stops between the two; the second is no duplicate
-- @source
CREATE TABLE steps (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
INSERT INTO steps VALUES (2);
-- @source
BEGIN; INSERT INTO steps VALUES (1); PREPARE TRANSACTION 'first';
BEGIN; INSERT INTO steps VALUES (2), (3); PREPARE TRANSACTION 'second';
COMMIT PREPARED 'first';
COMMIT PREPARED 'second';
-- @stop 5 steps
-- @query
SELECT * FROM steps ORDER BY id;
-- @result
1
2
-- @target
DELETE FROM steps WHERE id = 2;
-- @sync
-- @same
