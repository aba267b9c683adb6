-- about: a rewrite empties tables before their copies come; the target's own columns keep their values, whatever the key, and new rows take defaults
-- @source
CREATE TABLE keyed (id int PRIMARY KEY, n int, key text);
CREATE TABLE keyless (s text, a text);
ALTER TABLE keyless REPLICA IDENTITY FULL;
CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF parted DEFAULT;
INSERT INTO keyed VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO keyless VALUES ('twin'), ('twin'), ('single'), (NULL);
INSERT INTO parted VALUES (1, 1), (11, 11);
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root);
-- @sync
-- @target
ALTER TABLE keyed ADD "Own id" int GENERATED ALWAYS AS IDENTITY (START 101) UNIQUE,
    ADD tags text[] DEFAULT '{new}', ADD seen boolean;
UPDATE keyed SET tags = CASE id WHEN 1 THEN '{"a b",NULL}'::text[] END, seen = id = 1;
ALTER TABLE keyless ADD serial_number serial;
ALTER TABLE parted ADD note text;
UPDATE parted SET note = 'note ' || id;
-- @source
ALTER TABLE keyed ALTER n TYPE text USING 'n' || n, ALTER id TYPE bigint;
ALTER TABLE keyed RENAME id TO number;
DELETE FROM keyed WHERE number = 3;
INSERT INTO keyed VALUES (4, 'n4');
ALTER TABLE keyless ADD noise float DEFAULT random();
ALTER TABLE parted ALTER n TYPE text USING 'n' || n;
-- @sync
-- @query
SELECT number, n, "Own id", tags, seen FROM keyed ORDER BY 1;
SELECT s, serial_number FROM keyless ORDER BY 2;
SELECT * FROM parted ORDER BY 1;
SELECT count(*) FROM pgs.kept;
-- @result
1|n1|101|{"a b",NULL}|t
2|n2|102||f
4|n4|104|{new}|
twin|1
twin|2
single|3
|4
1|n1|note 1
11|n11|note 11
0
