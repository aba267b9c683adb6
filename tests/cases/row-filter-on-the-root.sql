-- about: under publish_via_partition_root the root's row filter and column list decide, in the copy as in the stream, and a leaf's own filter does not
-- needs: 15
-- @source
CREATE TABLE "it's" (id int, kind text, secret text, PRIMARY KEY (id, kind)) PARTITION BY RANGE (id);
CREATE TABLE low (secret text, kind text NOT NULL, id int NOT NULL);
ALTER TABLE "it's" ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF "it's" DEFAULT;
INSERT INTO "it's" VALUES (1, 'o''k\', 's'), (2, 'no', 's'), (11, 'o''k\', 's'), (12, '%s', 's');
CREATE PUBLICATION pub FOR TABLE "it's" (id, kind) WHERE (kind IN ('o''k\', '%s')), high WHERE (id > 100)
    WITH (publish_via_partition_root);
-- @sync
-- @source
INSERT INTO "it's" VALUES (3, '%s', 's'), (13, 'no', 's');
UPDATE "it's" SET id = 14 WHERE id = 1;
INSERT INTO "it's" VALUES (4, '%s', 's');
-- @sync
-- @source
DELETE FROM "it's" WHERE id = 4;
-- @sync
-- @query
SELECT id, kind FROM "it's" ORDER BY id;
SELECT count(*) FROM "it's" AS whole WHERE to_jsonb(whole) ->> 'secret' IS NOT NULL;
-- @result
3|%s
11|o'k\
12|%s
14|o'k\
0
