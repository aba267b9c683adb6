-- about: a deferred trigger on the target sees each source transaction end, and stops the job at the one that it refuses, however large
-- options: --batch-size 16kB
-- @source
CREATE TABLE moves (id int PRIMARY KEY, amount int);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
CREATE TABLE allowed AS SELECT 0 AS total;
CREATE FUNCTION check_total() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT sum(amount) FROM public.moves) NOT IN (TABLE public.allowed) THEN RAISE 'unbalanced'; END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER balanced AFTER INSERT ON moves INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_total();
ALTER TABLE moves ENABLE REPLICA TRIGGER balanced;
-- @source
INSERT INTO moves VALUES (1, 5), (2, -5);
INSERT INTO moves VALUES (3, 7);
INSERT INTO moves VALUES (4, -7);
INSERT INTO moves SELECT n, 1 FROM generate_series(5, 1004) n;
-- @stop 5 check_total
-- @query
SELECT max(id) FROM moves;
-- @result
2
-- @target
INSERT INTO allowed VALUES (7);
-- @stop 5 check_total
-- @query
SELECT max(id) FROM moves;
-- @result
4
-- @target
INSERT INTO allowed VALUES (1000);
-- @sync
-- @same
TABLE moves ORDER BY id;
