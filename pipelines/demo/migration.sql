-- A release of the shop, while it goes on selling.
ALTER TABLE orders ADD COLUMN channel text NOT NULL DEFAULT 'shop';
CREATE INDEX orders_by_channel ON orders (channel);
