-- about: a SQL_ASCII source's bytes land in a UTF8 target while they are valid there; the first that are not stop the job
-- source-encoding: SQL_ASCII
-- @source
CREATE TABLE scraps (id int PRIMARY KEY, body text);
INSERT INTO scraps VALUES (1, 'é');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO scraps VALUES (2, 'ü');
INSERT INTO scraps VALUES (3, E'\xe9');
INSERT INTO scraps VALUES (4, 'later');
-- @stop 5 scraps
-- @query
SELECT id, body, length(body) FROM scraps ORDER BY id;
-- @result
1|é|1
2|ü|1
