-- about: with no key, rows differ only in what "=" or IS NULL cannot see: a composite of NULLs, trailing spaces, letter case, a day against 24 hours
-- @source
CREATE EXTENSION citext;
CREATE TYPE pair AS (a int, b int);
CREATE TABLE twins (p pair, pad bpchar, word citext, span interval, list numeric[]);
ALTER TABLE twins REPLICA IDENTITY FULL;
INSERT INTO twins VALUES
    (NULL, 'x', 'oak', '1 day', '{1.0}'), ('(,)', 'x', 'oak', '1 day', '{1.0}'),
    (NULL, 'x ', 'oak', '1 day', '{1.0}'), (NULL, 'x', 'OAK', '1 day', '{1.0}'),
    (NULL, 'x', 'oak', '24 hours', '{1.0}'), (NULL, 'x', 'oak', '1 day', '{1.00}');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
DELETE FROM twins WHERE p::text = '(,)';
DELETE FROM twins WHERE octet_length(pad) = 2;
UPDATE twins SET pad = 'y' WHERE word::text = 'OAK';
UPDATE twins SET pad = 'z' WHERE span::text = '24:00:00';
DELETE FROM twins WHERE list::text = '{1.00}';
-- @sync
-- @same
