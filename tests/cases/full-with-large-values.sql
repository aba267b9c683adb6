-- about: with no key, an update omits a large value from the new row while the old row holds it, and rows differ only in that value
-- @source
CREATE TABLE drafts (n int, body text);
ALTER TABLE drafts REPLICA IDENTITY FULL, ALTER body SET STORAGE EXTERNAL;
INSERT INTO drafts VALUES (1, repeat('a', 9000)), (1, repeat('a', 9000) || 'b'), (1, repeat('a', 9000));
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
UPDATE drafts SET n = 2 WHERE body LIKE '%b';
UPDATE drafts SET n = n + 10;
INSERT INTO drafts VALUES (5, repeat('c', 9000));
UPDATE drafts SET n = 6 WHERE n = 5;
DELETE FROM drafts WHERE ctid = (SELECT min(ctid) FROM drafts WHERE n = 11);
-- @sync
-- @same
