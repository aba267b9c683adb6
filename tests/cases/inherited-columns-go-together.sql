-- about: a parent's columns are dropped or made anew, as it gets another child
-- @source
CREATE TABLE parent (id int PRIMARY KEY, gone int, anew int);
CREATE TABLE elder (PRIMARY KEY (id)) INHERITS (parent);
INSERT INTO elder VALUES (1, 2, 3);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
ALTER TABLE parent DROP gone, DROP anew;
ALTER TABLE parent ADD anew text DEFAULT 'new';
CREATE TABLE younger (PRIMARY KEY (id)) INHERITS (parent);
INSERT INTO younger VALUES (4);
-- @sync
-- @query
TABLE elder UNION TABLE younger ORDER BY 1;
-- @result
1|new
4|new
-- @source
ALTER TABLE ONLY parent DROP anew;
-- @sync
-- @same
