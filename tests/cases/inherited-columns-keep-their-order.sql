-- about: a parent and its children gain columns by turns between two syncs
-- @source
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE elder (PRIMARY KEY (id)) INHERITS (parent);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
ALTER TABLE parent ADD first int;
CREATE TABLE younger (own int, PRIMARY KEY (id)) INHERITS (parent);
ALTER TABLE elder ADD own int;
ALTER TABLE parent ADD second int;
INSERT INTO elder VALUES (1, 2, 3, 4);
INSERT INTO younger VALUES (5, 6, 7, 8);
-- @sync
-- @query
TABLE elder UNION TABLE younger ORDER BY 1;
-- @result
1|2|3|4
5|6|7|8
