-- A schema with all that makes a migration hard, and place_order() as its application.
CREATE SCHEMA shop;
CREATE TYPE shop.stage AS ENUM ('new', 'paid', 'sent');
CREATE DOMAIN shop.money AS numeric(10, 2) CHECK (VALUE >= 0);
CREATE SEQUENCE shop.invoice_number START 5000;

CREATE TABLE shop.customers (
    id serial PRIMARY KEY,
    name text NOT NULL UNIQUE,
    spent shop.money NOT NULL DEFAULT 0,
    portrait oid
);

CREATE TABLE shop.orders (
    id bigint GENERATED ALWAYS AS IDENTITY,
    region int NOT NULL,
    customer int NOT NULL REFERENCES shop.customers,
    invoice bigint NOT NULL DEFAULT nextval('shop.invoice_number'),
    stage shop.stage NOT NULL DEFAULT 'new',
    total shop.money NOT NULL,
    PRIMARY KEY (id, region)
) PARTITION BY LIST (region);
CREATE TABLE shop.orders_north PARTITION OF shop.orders FOR VALUES IN (0);
CREATE TABLE shop.orders_south PARTITION OF shop.orders FOR VALUES IN (1);

CREATE UNLOGGED TABLE shop.visits (id serial PRIMARY KEY, customer int REFERENCES shop.customers);

CREATE FUNCTION shop.add_to_spent() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE shop.customers SET spent = spent + NEW.total WHERE id = NEW.customer;
    RETURN NULL;
END $$;
CREATE TRIGGER add_to_spent AFTER INSERT ON shop.orders
    FOR EACH ROW EXECUTE FUNCTION shop.add_to_spent();

CREATE FUNCTION shop.place_order() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    buyer int := 1 + floor(random() * 20);
BEGIN
    INSERT INTO shop.orders (region, customer, total) VALUES (buyer % 2, buyer, 9.99);
    UPDATE shop.orders SET stage = 'paid' WHERE customer = buyer AND stage = 'new';
    INSERT INTO shop.visits (customer) VALUES (buyer);
END $$;

INSERT INTO shop.customers (name) SELECT 'customer ' || n FROM generate_series(1, 20) n;
UPDATE shop.customers SET portrait = lo_from_bytea(0, convert_to(repeat('face ', 500000), 'UTF8'))
WHERE id = 1;
SELECT shop.place_order() FROM generate_series(1, 200);

-- By name, the view that reads the other comes first.
CREATE MATERIALIZED VIEW shop.takings AS SELECT region, sum(total) FROM shop.orders GROUP BY 1;
CREATE VIEW shop.best_region AS SELECT * FROM shop.takings ORDER BY sum DESC LIMIT 1;
CREATE MATERIALIZED VIEW shop.award AS SELECT sum FROM shop.best_region;
