-- Random transactions over few keys, so that changes to one row keep meeting in one batch.

CREATE TABLE plain (id int PRIMARY KEY, n int, big text);
CREATE TABLE coded (id int PRIMARY KEY, n int UNIQUE, big text);
CREATE TABLE paired (id int, half int DEFAULT 0, n int, big text, PRIMARY KEY (half, id));
CREATE TABLE whole (id int PRIMARY KEY, n int, big text);
CREATE TABLE keyless (id int, n int, big text);

ALTER TABLE plain ALTER big SET STORAGE EXTERNAL;
ALTER TABLE coded ALTER big SET STORAGE EXTERNAL;
ALTER TABLE paired ALTER big SET STORAGE EXTERNAL;
ALTER TABLE whole ALTER big SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
ALTER TABLE keyless ALTER big SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;

-- In a statement, %1$I is the table, %2$s and %3$s are keys, %4$s is a number, %5$L a large value.
CREATE UNLOGGED TABLE moves (kind text, weight int, statement text);
INSERT INTO moves VALUES
    ('ordinary', 8, 'INSERT INTO %1$I (id, n) VALUES (%2$s, %4$s)'),
    ('ordinary', 6, 'UPDATE %1$I SET n = %4$s WHERE id = %2$s'),
    ('ordinary', 1, 'UPDATE %1$I SET n = NULL WHERE id BETWEEN %2$s AND %3$s'),
    ('ordinary', 4, 'DELETE FROM %1$I WHERE ctid = (SELECT min(ctid) FROM %1$I WHERE id = %2$s)'),
    ('toast', 3, 'INSERT INTO %1$I (id, n, big) VALUES (%2$s, %4$s, %5$L)'),
    ('toast', 2, 'UPDATE %1$I SET big = %5$L WHERE id = %2$s'),
    ('toast', 1, 'UPDATE %1$I SET big = NULL WHERE id = %2$s'),
    ('rekey', 4, 'UPDATE %1$I SET id = %3$s WHERE id = %2$s'),
    ('rekey', 2, 'UPDATE %1$I SET id = -1 WHERE id = %2$s; UPDATE %1$I SET id = %2$s WHERE id = %3$s;
                  UPDATE %1$I SET id = %3$s WHERE id = -1'),
    ('swap', 4, 'UPDATE %1$I SET n = -n - 1 WHERE id IN (%2$s, %3$s);
                 UPDATE %1$I a SET n = -b.n - 1 FROM %1$I b
                 WHERE a.n < 0 AND b.n < 0 AND a.id <> b.id;
                 UPDATE %1$I SET n = -n - 1 WHERE n < 0'),
    ('truncate', 1, 'TRUNCATE %1$I');

CREATE FUNCTION below(bound int) RETURNS int LANGUAGE sql RETURN floor(random() * bound);

CREATE PROCEDURE change_at_random(transactions int, tables text[], kinds text[])
LANGUAGE plpgsql AS $$
DECLARE
    statements text[] := ARRAY(SELECT statement FROM moves, generate_series(1, weight)
                               WHERE kind = ANY (kinds) ORDER BY 1);
BEGIN
    FOR i IN 1..transactions LOOP
        FOR j IN 0..below(6) LOOP
            BEGIN
                EXECUTE format(statements[1 + below(cardinality(statements))],
                               tables[1 + below(cardinality(tables))], below(8), below(8), below(12),
                               repeat(md5(random()::text), 70));
            EXCEPTION WHEN unique_violation THEN
                NULL;
            END;
        END LOOP;
        IF below(10) = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END $$;

-- Part of a long transaction, with savepoints within savepoints, some of which are rolled back.
CREATE FUNCTION change_at_length(statements text[], tables text[], depth int) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 0..2 + below(4) LOOP
        BEGIN
            IF depth > 0 THEN
                PERFORM change_at_length(statements, tables, depth - 1);
                ASSERT below(6) > 0;
            END IF;
            EXECUTE format(statements[1 + below(cardinality(statements))],
                           tables[1 + below(cardinality(tables))], below(8), below(8), below(12),
                           repeat(md5(random()::text), 300));
        EXCEPTION WHEN unique_violation OR assert_failure THEN
            NULL;
        END;
    END LOOP;
END $$;

CREATE FUNCTION change_at_length(tables text[]) RETURNS void LANGUAGE sql
RETURN change_at_length(ARRAY(SELECT statement FROM moves, generate_series(1, weight)
                              WHERE kind <> 'truncate' ORDER BY 1), tables, 2);
