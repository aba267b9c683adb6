-- A shop with something of all that a clone has to bring. Each secret has "Zq" in it.
CREATE SCHEMA audit;
CREATE TYPE tier AS ENUM ('plain', 'gold');
CREATE TABLE customers (
    id serial PRIMARY KEY, region text NOT NULL, tier tier, name text NOT NULL,
    email varchar(30) UNIQUE CHECK (email LIKE '%Zq%'), phone text, birth_date date, profile jsonb,
    contact text, domain text GENERATED ALWAYS AS (split_part(email, '@', 2)) STORED);
CREATE TABLE products (id int PRIMARY KEY, title text);
CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customers,
    product int REFERENCES products, receipt_to varchar(30) REFERENCES customers (email));
CREATE TABLE reviews (product int REFERENCES products);
CREATE TABLE tickets (customer int);
CREATE TABLE audit.log (entry text);
CREATE UNLOGGED TABLE sessions (id int);
CREATE SEQUENCE invoice START 500;
CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql RETURN $1 * 2;

INSERT INTO customers (region, name, email, phone, birth_date, profile, contact)
SELECT CASE WHEN n <= 2 THEN 'EU' ELSE 'US' END, 'Zq Person' || n, 'Zq' || n || '@corp.test',
       '+44 20 7946 00' || 10 + n, date '1980-01-01' + n,
       jsonb_build_object('theme', 'dark', 'owner', jsonb_build_object('email', 'Zq@corp.test')),
       'Zq' || n || '@home.test'
FROM generate_series(1, 10) n;
INSERT INTO products SELECT n, 'product ' || n FROM generate_series(1, 10) n;
INSERT INTO orders (customer, product, receipt_to)
SELECT id, (id + 1) / 2, email FROM customers ORDER BY id;
INSERT INTO reviews VALUES (9);
INSERT INTO tickets VALUES (1), (3), (NULL);
INSERT INTO audit.log VALUES ('Zq signed in');
INSERT INTO sessions VALUES (1), (2);
SELECT nextval('invoice'), setval('customers_id_seq', 70);

CREATE MATERIALIZED VIEW mailing AS SELECT email FROM customers;
CREATE MATERIALIZED VIEW a_count AS SELECT count(*) FROM mailing;
CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS one WITH NO DATA;
