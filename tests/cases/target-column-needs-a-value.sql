-- about: a NOT NULL column with no default appears on the target; updates go on, and the first insert stops the job until it has one
-- @source
CREATE TABLE parts (id int PRIMARY KEY, name text);
INSERT INTO parts VALUES (1, 'nut');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
ALTER TABLE parts ADD bin int NOT NULL DEFAULT 7;
ALTER TABLE parts ALTER bin DROP DEFAULT;
-- @source
UPDATE parts SET name = 'bolt';
INSERT INTO parts VALUES (2, 'screw');
-- @stop 5 parts
-- @query
TABLE parts;
-- @result
1|bolt|7
-- @target
ALTER TABLE parts ALTER bin SET DEFAULT 8;
-- @sync
-- @query
TABLE parts ORDER BY id;
-- @result
1|bolt|7
2|screw|8
