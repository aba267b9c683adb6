-- about: names of the greatest length, keys and values in a multibyte encoding, with a client encoding set on both databases whose second bytes can be a backslash
-- source-encoding: EUC_JP
-- @source
CREATE TABLE "表ソ" ("能" text PRIMARY KEY, "十" text[]);
CREATE TABLE a23456789012345678901234567890123456789012345678901234567890123 (
    b23456789012345678901234567890123456789012345678901234567890123 int PRIMARY KEY);
INSERT INTO "表ソ" VALUES ('表', '{ソ,能}'), ('ソ', NULL);
CREATE PUBLICATION pub FOR ALL TABLES;
ALTER DATABASE :"DBNAME" SET client_encoding = SJIS;
-- @sync
-- @target
ALTER DATABASE :"DBNAME" SET client_encoding = SJIS;
-- @source
INSERT INTO "表ソ" VALUES ('能', '{表}');
UPDATE "表ソ" SET "十" = '{十}' WHERE "能" = 'ソ';
DELETE FROM "表ソ" WHERE "能" = '表';
INSERT INTO a23456789012345678901234567890123456789012345678901234567890123 VALUES (1);
-- @sync
-- @same
SELECT * FROM "表ソ" ORDER BY convert_to("能", 'UTF8');
TABLE a23456789012345678901234567890123456789012345678901234567890123;
