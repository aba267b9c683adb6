-- Every kind of change to the tables of schema.sql.
INSERT INTO numbers (s, b, o, r, d, n, n2, n0, m, t) VALUES
    (-32768, 9223372036854775807, 4294967295, 1.5e-30, 0.1, 1e40 + 0.001, 12.5, 3, 1234.5, true),
    (0, -9007199254740993, 0, 'NaN', '-Infinity', 'NaN', 'NaN', NULL, -1, false),
    (NULL, 0, NULL, '-0', 1e300, 'Infinity', 0, -99999, NULL, NULL);
INSERT INTO strings (t, v, v9, c, c4, bp, n, q, y, b, bb, vb, vb8, j, jb, jp, u, tv, tq) VALUES
    (E'"\\/\b\f\n\r\t\x01\x1f\x7f é 😀', '', 'nine', 'c', 'ab', 'p ', 'name', 'q', '\x00ff',
     '101', '1', '10', '1111', E'{"a":\n [1, 2.50]}', '{"b": null, "a": "é"}', '$.a[*]',
     'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'fat cat', 'fat & rat');
INSERT INTO strings (y) VALUES ('');
INSERT INTO times VALUES
    (1, '2024-02-29', '01:02:03.456789', '01:02:03.456', '04:05+02', '04:05-03:30',
     '2024-01-02 03:04:05.6', 'infinity', '2024-07-01 12:00Z', '0044-03-15 BC',
     '1 year -2 days 03:00', '1.23456 s', '3 years', '1 2:03:04.56', '5:06');
INSERT INTO others VALUES
    (1, '::1', '10.0.0.0/8', '08:00:2b:01:02:03', '(1.5,2)', '(0,0),(1,1)', '<(0,0),2>', '[1,5)',
     '[2024-01-01Z,)', '{[1,2),[5,9)}', '16/B374D848', '{{1,NULL},{3,4}}', '{"a b",""}', '{1.5}',
     '{2024-01-01Z}', '{a}', ARRAY['{"a": 1}'::jsonb], 'glad', '{sad}', (1, 'x "y"'), 'dark',
     '{dark}');
INSERT INTO domains VALUES (1, 'abc', 2, true, '{3}');
UPDATE domains SET id = 2;
INSERT INTO quoted_key VALUES (1, 'dark', 'q');
UPDATE quoted_key SET id = 2;
DELETE FROM quoted_key;

BEGIN;
INSERT INTO "Odd schema"."a ""b"", c.d" VALUES (1, 'one');
UPDATE "Odd schema"."a ""b"", c.d" SET "x\y" = 2;
SELECT FROM pg_logical_emit_message(true, 'inside', E'a "message"\n');
DELETE FROM "Odd schema"."a ""b"", c.d";
COMMIT;

INSERT INTO by_index VALUES (1, 'a', NULL);
UPDATE by_index SET id = 2;
UPDATE by_index SET tag = 'b';
DELETE FROM by_index;
SELECT FROM pg_logical_emit_message(false, 'outside', 'alone');

INSERT INTO whole VALUES (1, NULL, repeat('w', 3000));
UPDATE whole SET note = 'n';
DELETE FROM whole;
INSERT INTO keyless VALUES (NULL, NULL), (1, 'one');
UPDATE keyless SET n = 2;
DELETE FROM keyless WHERE note IS NULL;

INSERT INTO toasted VALUES (1, 'a', repeat('t', 3000));
UPDATE toasted SET note = 'b';
UPDATE toasted SET id = 2;
INSERT INTO parted VALUES (1);
UPDATE parted SET id = 11;

BEGIN;
SELECT FROM pg_logical_emit_message(true, 'binary', '\x610062'::bytea);
TRUNCATE toasted, keyless;
COMMIT;
TRUNCATE whole;
DELETE FROM numbers WHERE id = 3;
