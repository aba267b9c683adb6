-- Random tables whose keys form cycles, and the rows that a subset of t1 should have, worked out a
-- row at a time. It takes :seed. Every secret has "Zq-secret" in it.
SELECT setseed(:seed / 1000.0);
CREATE SCHEMA oracle;
CREATE TABLE oracle.link (child int, parent int, col text);
CREATE TABLE oracle.edge (child int, child_id int, parent int, parent_id int);

DO $$
DECLARE
    key record;
BEGIN
    FOR t IN 1..7 LOOP
        IF random() < 0.35 THEN
            EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, half int, secret text, UNIQUE (id, half))
                PARTITION BY HASH (id);
                CREATE TABLE t%1$s_a PARTITION OF t%1$s FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                CREATE TABLE t%1$s_b PARTITION OF t%1$s FOR VALUES WITH (MODULUS 2, REMAINDER 1)', t);
        ELSE
            EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, half int, secret text UNIQUE, UNIQUE (id, half))', t);
        END IF;
        EXECUTE format('INSERT INTO t%s SELECT n, n / 2, ''Zq-secret '' || n FROM generate_series(1, 60) n', t);
    END LOOP;

    -- The first two make a cycle, and the third refers to its own table.
    INSERT INTO oracle.link VALUES (2, 1, 'a'), (1, 2, 'b'), (2, 2, 'c');
    INSERT INTO oracle.link
    SELECT 1 + floor(random() * 7), 1 + floor(random() * 7), 'k' || n FROM generate_series(1, 6) n;
    FOR key IN SELECT *, random() < 0.4 AS composite FROM oracle.link LOOP
        EXECUTE format('ALTER TABLE t%s ADD %2$s int, ADD %2$s_half int;
            UPDATE t%1$s SET %2$s = 1 + floor(random() * 60) WHERE random() < 0.35;
            UPDATE t%1$s SET %2$s_half = %2$s / 2 WHERE random() < 0.8', key.child, key.col);
        EXECUTE format(CASE WHEN key.composite
            THEN 'ALTER TABLE t%s ADD FOREIGN KEY (%2$s, %2$s_half) REFERENCES t%3$s (id, half)'
            ELSE 'ALTER TABLE t%s ADD FOREIGN KEY (%2$s) REFERENCES t%3$s' END, key.child, key.col, key.parent);
        EXECUTE format('INSERT INTO oracle.edge SELECT %s, id, %s, %s FROM t%1$s
            WHERE %3$s IS NOT NULL AND (%3$s_half IS NOT NULL OR NOT %4$L)',
            key.child, key.parent, key.col, key.composite);
    END LOOP;
END $$;

CREATE VIEW oracle.expected AS
WITH RECURSIVE
    below (t) AS (SELECT 1 UNION SELECT child FROM oracle.link JOIN below ON parent = t),
    reached (t) AS (TABLE below UNION SELECT parent FROM oracle.link JOIN reached ON child = t),
    chosen (t, id) AS (SELECT 1, n FROM generate_series(10, 60, 10) n
        UNION SELECT child, child_id FROM oracle.edge JOIN chosen ON (parent, parent_id) = (t, id)),
    kept (t, id) AS (TABLE chosen
        UNION SELECT t, id FROM generate_series(1, 7) t, generate_series(1, 60) id WHERE t NOT IN (TABLE reached)
        UNION SELECT parent, parent_id FROM oracle.edge JOIN kept ON (child, child_id) = (t, id))
SELECT * FROM kept ORDER BY 1, 2;
