-- about: the target database reads NULL in arrays, XML fragments and backslashes differently by default, and is read-only by default
-- @source
CREATE TABLE bits (id text PRIMARY KEY, list text[], part xml, "back\slash" text);
INSERT INTO bits VALUES ('a\', '{NULL,x}', 'text <b/> <c/>', '\n');
CREATE PUBLICATION pub FOR ALL TABLES;
ALTER DATABASE :"DBNAME" SET default_transaction_isolation = serializable;
ALTER DATABASE :"DBNAME" SET quote_all_identifiers = on;
-- @target
CREATE TABLE bits (id text PRIMARY KEY, list text[], part xml, "back\slash" text);
ALTER DATABASE :"DBNAME" SET array_nulls = off;
ALTER DATABASE :"DBNAME" SET xmloption = document;
ALTER DATABASE :"DBNAME" SET standard_conforming_strings = off;
ALTER DATABASE :"DBNAME" SET transform_null_equals = on;
ALTER DATABASE :"DBNAME" SET default_transaction_read_only = on;
-- @sync
-- @source
INSERT INTO bits VALUES ('b\', '{y,NULL}', 'more <d/>', NULL);
UPDATE bits SET list = '{NULL}', part = 'just text', "back\slash" = NULL WHERE id = 'a\';
-- @sync
-- @same
