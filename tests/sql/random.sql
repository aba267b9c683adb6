-- For scripts that run random statements, seeded by :seed. Those that the server refuses are passed
-- over, and the others are printed.
CREATE FUNCTION pg_temp.any_of(VARIADIC text[]) RETURNS text LANGUAGE sql AS
    'SELECT $1[1 + floor(random() * cardinality($1))]';

CREATE FUNCTION pg_temp.pick(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE choices text[];
BEGIN
    EXECUTE format('SELECT array_agg(v::text ORDER BY v::text) FROM (%s) AS q (v)', query) INTO choices;
    RETURN pg_temp.any_of(VARIADIC choices);
END $$;

CREATE PROCEDURE pg_temp.run(steps int, generator text) LANGUAGE plpgsql AS $$
DECLARE sql text;
BEGIN
    FOR step IN 1 .. steps LOOP
        BEGIN
            EXECUTE generator INTO sql;
            EXECUTE sql;
            SET CONSTRAINTS ALL IMMEDIATE;
            RAISE INFO '%;', sql;
        EXCEPTION WHEN OTHERS THEN
        END;
        IF random() < 0.6 THEN
            COMMIT;
        END IF;
    END LOOP;
END $$;

SET client_min_messages = warning;
SELECT FROM setseed(:seed / 2147483647.0);
