-- A schema with objects of many kinds, and with text that a careless splitter would cut.

CREATE SCHEMA shop;
CREATE SCHEMA "Tools";
CREATE SCHEMA empty;
CREATE EXTENSION citext SCHEMA "Tools";
CREATE EXTENSION btree_gist;

CREATE TYPE "Tools".state AS ENUM ('new', 'paid;', E'two\nlines');
CREATE DOMAIN "Tools".price AS numeric(8, 2) CHECK (VALUE >= 0);
CREATE TYPE "Tools".line AS (cost "Tools".price, state "Tools".state);
CREATE TYPE "Tools".span AS RANGE (subtype = float8);
CREATE COLLATION "Tools".bytewise (locale = 'C');
CREATE SEQUENCE "Tools".tickets START 100 INCREMENT 5;

CREATE FUNCTION "Tools".code(n int) RETURNS text IMMUTABLE LANGUAGE sql
BEGIN ATOMIC
    SELECT 1;
    SELECT CASE WHEN n > 0 THEN 'c;' || n END;
END;

CREATE FUNCTION "Tools".stamp() RETURNS trigger LANGUAGE plpgsql AS $body$
/*
--
-- Name: decoy; Type: TABLE; Schema: public; Owner: -
--

\restrict decoy
SET transaction_timeout = 0;
CREATE PUBLICATION decoy;
*/
BEGIN
    NEW.note := $$stamped; 'once'$$ || coalesce(NEW.note, '');
    RETURN NEW;
END
$body$;

CREATE AGGREGATE shop.product(numeric) (sfunc = numeric_mul, stype = numeric);
CREATE PROCEDURE shop.nothing() LANGUAGE sql AS '';

CREATE TABLE shop.customers (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    email "Tools".citext NOT NULL UNIQUE,
    name text COLLATE "Tools".bytewise DEFAULT 'it''s; \'
) WITH (fillfactor = 80);

CREATE TABLE shop.orders (
    id serial PRIMARY KEY,
    customer int REFERENCES shop.customers DEFERRABLE,
    ticket bigint NOT NULL DEFAULT nextval('"Tools".tickets'),
    lines "Tools".line[],
    code text GENERATED ALWAYS AS ("Tools".code(id)) STORED,
    note text CHECK (note <> '')
);
CREATE UNIQUE INDEX orders_ticket ON shop.orders (ticket);
CREATE INDEX ON shop.orders (lower(note)) INCLUDE (id) WHERE note IS NOT NULL;
ALTER TABLE shop.orders REPLICA IDENTITY USING INDEX orders_ticket, CLUSTER ON orders_pkey;
CREATE STATISTICS shop.together ON customer, ticket FROM shop.orders;
CREATE TRIGGER stamp BEFORE INSERT ON shop.orders FOR EACH ROW EXECUTE FUNCTION "Tools".stamp();

CREATE TABLE shop.visits (day date, customer int REFERENCES shop.customers, PRIMARY KEY (day, customer))
    PARTITION BY RANGE (day);
CREATE TABLE shop.visits_2020 PARTITION OF shop.visits FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
CREATE TABLE shop.visits_rest PARTITION OF shop.visits DEFAULT;
CREATE INDEX ON shop.visits (customer);

CREATE TABLE rooms (id int PRIMARY KEY, held "Tools".span, EXCLUDE USING gist (id WITH =, held WITH &&));
CREATE TABLE suites (beds int, PRIMARY KEY (id)) INHERITS (rooms);
CREATE UNLOGGED TABLE cache (body text);
ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON rooms USING (id < 10);
CREATE RULE keep AS ON DELETE TO suites DO INSTEAD (NOTIFY one; NOTIFY two);

-- This view leans on the primary key, so pg_dump finishes it only after the indexes.
CREATE VIEW shop.spending AS
    SELECT c.id, c.name, count(*) FROM shop.customers c JOIN shop.orders ON customer = c.id GROUP BY c.id;
CREATE MATERIALIZED VIEW shop.totals AS SELECT count(*) AS orders FROM shop.orders;
CREATE UNIQUE INDEX ON shop.totals (orders);

COMMENT ON SCHEMA shop IS 'café';
COMMENT ON TABLE shop.orders IS E'two;\n\\lines';
COMMENT ON COLUMN shop.orders.note IS '-- no comment';
COMMENT ON INDEX shop.orders_ticket IS 'on an index';
COMMENT ON CONSTRAINT orders_customer_fkey ON shop.orders IS 'on a foreign key';
COMMENT ON TRIGGER stamp ON shop.orders IS 'on a trigger';

INSERT INTO shop.customers (email) VALUES ('A@example.org');
INSERT INTO shop.orders (customer, lines) VALUES (1, '{"(1.50,new)"}');
INSERT INTO shop.visits VALUES ('2020-05-05', 1), ('2024-05-05', 1);
INSERT INTO rooms VALUES (1, '[1,2)');
INSERT INTO suites VALUES (2, '[1,2)', 3);
