-- about: the target's encoding has no such character; earlier transactions land and the job names the table
-- target-encoding: LATIN1
-- @source
CREATE TABLE prices (id int PRIMARY KEY, label text);
INSERT INTO prices VALUES (1, '£1');
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO prices VALUES (2, '¥2');
INSERT INTO prices VALUES (3, '€3');
-- @stop 5 prices
-- @query
SELECT * FROM prices ORDER BY id;
-- @result
1|£1
2|¥2
