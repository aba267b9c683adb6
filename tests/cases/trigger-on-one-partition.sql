-- about: only one partition of the target's table has a replica trigger; it still sees every change
-- @source
CREATE TABLE counts (id int PRIMARY KEY, n int);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @target
CREATE TABLE counts (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE counts_low PARTITION OF counts FOR VALUES FROM (0) TO (10);
CREATE TABLE counts_high PARTITION OF counts DEFAULT;
CREATE TABLE seen (at serial, what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO public.seen (what) VALUES (TG_OP || ' ' || NEW.n); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT OR UPDATE ON counts_high FOR EACH ROW EXECUTE FUNCTION note();
ALTER TABLE counts_high ENABLE REPLICA TRIGGER note;
-- @sync
-- @source
INSERT INTO counts VALUES (1, 0), (11, 0);
UPDATE counts SET n = 1;
UPDATE counts SET n = 2;
-- @sync
-- @query
SELECT what FROM seen ORDER BY at;
-- @result
INSERT 0
UPDATE 1
UPDATE 2
