-- about: a new partition takes rows from the default one, in a table with an identity, indexes, a trigger and foreign keys both ways
-- built-in: does not replicate DDL
-- @source
CREATE TABLE shops (id int PRIMARY KEY);
CREATE TABLE sales (day int, id int GENERATED ALWAYS AS IDENTITY, shop int NOT NULL REFERENCES shops,
    note text CHECK (note <> ''), PRIMARY KEY (day, id)) PARTITION BY RANGE (day);
CREATE INDEX ON sales (shop);
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER keep BEFORE INSERT ON sales FOR EACH ROW EXECUTE FUNCTION keep();
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM (0) TO (10);
CREATE TABLE sales_rest PARTITION OF sales DEFAULT;
CREATE TABLE refunds (day int, id int, PRIMARY KEY (day, id), FOREIGN KEY (day, id) REFERENCES sales);
INSERT INTO shops VALUES (1);
INSERT INTO sales (day, shop) VALUES (1, 1), (15, 1), (40, 1);
INSERT INTO refunds VALUES (1, 1);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
INSERT INTO shops VALUES (2);
INSERT INTO sales (day, shop) VALUES (16, 2);
DELETE FROM sales WHERE day BETWEEN 10 AND 19;
CREATE TABLE sales_2 PARTITION OF sales FOR VALUES FROM (10) TO (20);
INSERT INTO sales (day, shop) VALUES (17, 2);
INSERT INTO refunds SELECT day, id FROM sales_2;
CREATE TABLE tips (day int, id int, PRIMARY KEY (day, id), FOREIGN KEY (day, id) REFERENCES sales);
INSERT INTO tips TABLE refunds;
DELETE FROM tips WHERE day = 1;
DELETE FROM refunds WHERE day = 1;
ALTER TABLE sales DETACH PARTITION sales_1;
-- @sync
-- @same
-- @same
SELECT tableoid::regclass, * FROM sales ORDER BY day;
SELECT indexrelid::regclass::text, indisvalid FROM pg_index WHERE indrelid::regclass::text ^@ 'sales' ORDER BY 1;
SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'keep' ORDER BY 1;
SELECT conrelid::regclass::text, confrelid::regclass::text FROM pg_constraint WHERE contype = 'f' ORDER BY 1, 2;
