-- about: a trigger or a rule on the target may decline a change, but a row that is missing still stops the job
-- @source
CREATE TABLE frozen (id int PRIMARY KEY, n int);
CREATE TABLE ledger (n int);
ALTER TABLE ledger REPLICA IDENTITY FULL;
INSERT INTO frozen VALUES (1, 0), (2, 0), (3, 0);
INSERT INTO ledger VALUES (1), (1);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
CREATE TRIGGER idle BEFORE UPDATE ON frozen FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE frozen ENABLE ALWAYS TRIGGER idle;
CREATE RULE keep AS ON DELETE TO ledger DO INSTEAD NOTHING;
ALTER TABLE ledger ENABLE REPLICA RULE keep;
DELETE FROM frozen WHERE id = 3;
-- @source
UPDATE frozen SET n = id - 1 WHERE id < 3;
DELETE FROM ledger;
UPDATE frozen SET n = 9 WHERE id = 3;
-- @stop 5 no such row
-- @query
SELECT * FROM frozen ORDER BY id;
SELECT * FROM ledger;
-- @result
1|0
2|1
1
1
