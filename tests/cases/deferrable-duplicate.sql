-- about: a replica's session does not enforce a deferrable key, so pgs must find the duplicate itself, in a small transaction and in one that spans batches
-- options: --batch-size 16kB
-- @source
CREATE TABLE seats (id int PRIMARY KEY, seat int UNIQUE DEFERRABLE);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
INSERT INTO seats VALUES (-1, 1), (-2, 2);
-- @source
INSERT INTO seats VALUES (1, 1);
INSERT INTO seats SELECT n, n FROM generate_series(2, 2000) n;
-- @stop 5 deferrable
-- @target
DELETE FROM seats WHERE id = -1;
-- @stop 5 seats_seat_key
-- @query
SELECT id FROM seats ORDER BY id;
-- @result
-2
1
-- @target
DELETE FROM seats WHERE id = -2;
-- @source
UPDATE seats SET seat = 2001 - seat;
-- @sync
-- @same
