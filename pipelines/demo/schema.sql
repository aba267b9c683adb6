-- The demo's database: a small shop.
CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, stock int NOT NULL);
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    product int NOT NULL REFERENCES products,
    placed timestamptz NOT NULL DEFAULT now(),
    details jsonb
);
INSERT INTO products SELECT n, 'product ' || n, 1000 FROM generate_series(1, 1000) n;
INSERT INTO orders (product) SELECT n % 1000 + 1 FROM generate_series(1, 50000) n;
