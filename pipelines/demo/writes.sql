-- One transaction of the shop, for pgbench: a sale, and an old order cleared away.
\set product random(1, 1000)
\set old random(1, 50000)
BEGIN;
INSERT INTO orders (product, details) VALUES (:product, jsonb_build_object('till', :client_id));
UPDATE products SET stock = stock - 1 WHERE id = :product;
DELETE FROM orders WHERE id = :old;
COMMIT;
