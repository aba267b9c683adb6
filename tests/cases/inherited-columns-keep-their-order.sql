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
CREATE TABLE new_parent (id int PRIMARY KEY, first int);
CREATE TABLE new_child (own int, PRIMARY KEY (id)) INHERITS (new_parent);
ALTER TABLE new_parent ADD second int;
INSERT INTO new_child VALUES (9, 10, 11, 12);
INSERT INTO elder VALUES (1, 2, 3, 4);
INSERT INTO younger VALUES (5, 6, 7, 8);
-- @sync
-- @query
TABLE elder UNION TABLE younger UNION TABLE new_child ORDER BY 1;
-- @result
1|2|3|4
5|6|7|8
9|10|11|12
