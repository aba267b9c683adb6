-- about: a bytea of megabytes arrives whole, also as the old row, in a text column, and when its batch is tried again in order
-- @source
CREATE TABLE files (id int PRIMARY KEY, data bytea, spelt bytea);
ALTER TABLE files REPLICA IDENTITY FULL;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO files SELECT 1, data, data
FROM repeat('00017f80ffa9', 360000) hex, decode(hex, 'hex') data;
-- @sync
-- @target
ALTER TABLE files ALTER spelt TYPE text;
CREATE SEQUENCE tries;
ALTER TABLE files ADD CHECK (nextval('public.tries') > 1) NOT VALID;
-- @source
UPDATE files SET data = data || '\x0a';
-- @sync
-- @same
SELECT id, md5(data), md5(spelt::text) FROM files;
-- @query
SELECT last_value FROM tries;
-- @result
2
