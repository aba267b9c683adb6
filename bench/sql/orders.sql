-- The orders workload: an application's main table, with a random key and three more indexes.
CREATE TABLE orders (
    id uuid NOT NULL,
    customer int NOT NULL,
    reference text NOT NULL,
    state text NOT NULL,
    total numeric(12, 2),
    details jsonb,
    placed timestamptz NOT NULL,
    changed timestamptz NOT NULL
);

CREATE PROCEDURE fill(size int) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders
    SELECT md5('id' || n)::uuid, abs(hashint4(n)) % 100000, md5('ref' || n), 'open',
           n % 90000 / 100.0, jsonb_build_object('note', md5(n || 'n'), 'lines', n % 9), t, t
    FROM generate_series(1, size) n,
         LATERAL (SELECT timestamptz '2026-01-01' + n * interval '10 s') AS at (t);
    ALTER TABLE orders ADD PRIMARY KEY (id), ADD UNIQUE (reference);
    CREATE INDEX ON orders (customer, placed);
    CREATE INDEX ON orders (changed);
END $$;

-- Two new orders, and three random ones among the first `size` are paid.
CREATE PROCEDURE sell(size int) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO orders
    SELECT gen_random_uuid(), floor(random() * 100000), md5(random()::text), 'open', 10, '{}',
           now(), now()
    FROM generate_series(1, 2);
    UPDATE orders SET state = 'paid', changed = now()
    WHERE id = ANY (ARRAY(SELECT md5('id' || 1 + floor(random() * size)::int)::uuid
                          FROM generate_series(1, 3)));
END $$;
