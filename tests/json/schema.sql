-- Tables with all common types, type modifiers and replica identities.
CREATE SCHEMA "Odd schema";
CREATE SCHEMA other;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE other."Pair" AS (a int, b text);
CREATE TYPE "Shade" AS ENUM ('dark');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN code AS varchar(5);
CREATE DOMAIN tiny AS positive;
CREATE DOMAIN flag AS boolean;

CREATE TABLE numbers (
    id serial PRIMARY KEY, s smallint, b bigint NOT NULL DEFAULT 7, o oid, r real,
    d double precision, n numeric, n2 numeric(10, 2), n0 numeric(5), m money, t boolean);
CREATE TABLE strings (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, t text DEFAULT 'say it', v varchar,
    v9 varchar(9), c char, c4 char(4), bp bpchar, n name, q "char", y bytea, b bit(3), bb "bit",
    vb varbit, vb8 varbit(8), j json, jb jsonb, jp jsonpath, u uuid, tv tsvector, tq tsquery);
CREATE TABLE times (
    id int PRIMARY KEY, d date, t time, t2 time(2), tz timetz, tz0 timetz(0), s timestamp,
    s3 timestamp(3), z timestamptz DEFAULT now(), z1 timestamptz(1), i interval, i3 interval(3),
    iy interval year, ids interval day to second(1), ihm interval hour to minute);
CREATE TABLE others (
    id int PRIMARY KEY, ip inet, net cidr, mac macaddr, p point, bx box, ci circle, r int4range,
    tr tstzrange, mr int8multirange, l pg_lsn, ai int[], av varchar(3)[], an numeric(4, 1)[],
    az timestamptz(0)[], aq "char"[], aj jsonb[], e mood, ae mood[], pair other."Pair",
    shade "Shade", shades "Shade"[]);
CREATE TABLE domains (id positive PRIMARY KEY, c code, t tiny, f flag, ap positive[]);
CREATE DOMAIN "Serial No" AS int;
CREATE TABLE quoted_key (id "Serial No", shade "Shade", q "char", PRIMARY KEY (id, shade, q));

CREATE TABLE "Odd schema"."a ""b"", c.d" ("x\y" int, gone int, "é" text, PRIMARY KEY ("é", "x\y"));
ALTER TABLE "Odd schema"."a ""b"", c.d" DROP gone;
CREATE TABLE by_index (id int PRIMARY KEY, tag text NOT NULL UNIQUE, note text);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_index_tag_key;
CREATE TABLE whole (id int PRIMARY KEY, note text, big text);
CREATE TABLE keyless (n int, note text);
ALTER TABLE whole REPLICA IDENTITY FULL, ALTER big SET STORAGE EXTERNAL;
ALTER TABLE keyless REPLICA IDENTITY FULL;
CREATE TABLE toasted (id int PRIMARY KEY, note text, big text);
ALTER TABLE toasted ALTER big SET STORAGE EXTERNAL;
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (10) TO (20);
