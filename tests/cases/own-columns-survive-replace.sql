-- about: --replace replaces the source's columns, and leaves the target's own to the rows that stay
-- options: --replace
-- @source
CREATE TABLE leads (id int PRIMARY KEY, firm text);
INSERT INTO leads VALUES (1, 'Acme'), (2, 'Bolt');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE leads (remark text DEFAULT 'none', id int PRIMARY KEY, firm text);
INSERT INTO leads VALUES ('call', 1, 'outdated'), ('gone', 3, 'Crux');
-- @sync
-- @query
SELECT * FROM leads ORDER BY id;
-- @result
call|1|Acme
none|2|Bolt
