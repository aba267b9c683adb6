-- about: under FULL, a row is found by its rounded value, also through an index on the rounded column
-- @source
CREATE TABLE prices (amount numeric, n int);
ALTER TABLE prices REPLICA IDENTITY FULL;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE prices (amount numeric(10, 2), n int);
CREATE INDEX ON prices (amount);
-- @sync
-- @source
INSERT INTO prices VALUES (1.234, 1);
-- @sync
-- @source
UPDATE prices SET n = 2;
-- @sync
-- @query
TABLE prices
-- @result
1.23|2
