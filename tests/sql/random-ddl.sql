-- Runs :steps random writes and schema changes. With :additive, only such as --ddl add follows.
\ir random.sql

CREATE FUNCTION pg_temp.value_for(type oid) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(
        quote_literal(pg_temp.pick('SELECT enumlabel FROM pg_enum WHERE enumtypid = ' || type)),
        quote_literal(1 + floor(random() * 90))) $$;

CREATE FUNCTION pg_temp.statement(additive bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    mine CONSTANT text := ' AND oid >= 16384 AND %s::regnamespace::text !~ ''^(pg_|pgs)''';
    relations CONSTANT text := 'SELECT oid::regclass FROM pg_class WHERE true' || format(mine, 'relnamespace');
    t text := pg_temp.pick(relations || ' AND relkind IN (''r'', ''p'')');
    other text := pg_temp.pick(relations || ' AND relkind IN (''r'', ''p'')');
    parent text := pg_temp.pick(relations || ' AND relkind = ''p''');
    view text := pg_temp.pick(relations || ' AND relkind = ''v''');
    sequence text := pg_temp.pick(relations || ' AND relkind = ''S''');
    index text := pg_temp.pick(relations || ' AND relkind IN (''i'', ''I'') AND relname !~ ''pkey''');
    c text := pg_temp.pick(format('SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = %L::regclass
        AND attnum > 0 AND NOT attisdropped AND attname <> ''id''', t));
    c_type oid := (SELECT atttypid FROM pg_attribute WHERE attrelid = t::regclass AND quote_ident(attname) = c);
    k text := pg_temp.pick(format('SELECT quote_ident(conname) FROM pg_constraint
        WHERE conrelid = %L::regclass AND contype IN (''c'', ''u'', ''f'')', t));
    trigger text := pg_temp.pick(format('SELECT quote_ident(tgname) FROM pg_trigger
        WHERE tgrelid = %L::regclass AND NOT tgisinternal', t));
    enum text := pg_temp.pick('SELECT oid::regtype FROM pg_type WHERE typtype = ''e''' || format(mine, 'typnamespace'));
    domain text := pg_temp.pick('SELECT oid::regtype FROM pg_type WHERE typtype = ''d''' || format(mine, 'typnamespace'));
    function text := pg_temp.pick('SELECT oid::regproc FROM pg_proc WHERE true' || format(mine, 'pronamespace'));
    s text := pg_temp.pick('SELECT oid::regnamespace FROM pg_namespace WHERE nspname = ''public'' OR true' || format(mine, 'oid'));
    word text := pg_temp.any_of('n', 'Odd "n', 'é') || floor(random() * CASE WHEN additive THEN 1e6 ELSE 4 END);
    name text := quote_ident(word);
    type text := coalesce(pg_temp.any_of('int', 'bigint', 'text', 'varchar(8)', 'numeric(6, 1)', enum, domain), 'int');
    id int := floor(random() * 60);
    bounds text := format('FOR VALUES FROM (%s) TO (%s)', id / 10 * 10, id / 10 * 10 + 10);
BEGIN
    IF random() < 0.55 THEN
        RETURN pg_temp.any_of(
            format('INSERT INTO %s (id) VALUES (%s)', t, id),
            format('INSERT INTO %s (id) SELECT generate_series(%s, %2$s + 5) ON CONFLICT DO NOTHING', t, id),
            format('INSERT INTO %s (id, %s) VALUES (%s, %s)', t, c, id, pg_temp.value_for(c_type)),
            format('UPDATE %s SET %s = %s WHERE id %% 3 = %s', t, c, pg_temp.value_for(c_type), id % 3),
            format('UPDATE %s SET %s = %s', t, c, pg_temp.value_for(c_type)),
            format('UPDATE %s SET id = %s WHERE id = %s', t, id, 59 - id),
            format('DELETE FROM %s WHERE id %% 7 = %s', t, id % 7));
    ELSIF additive OR random() < 0.35 THEN
        RETURN pg_temp.any_of(
            format('CREATE TABLE %s.%s (id int PRIMARY KEY, a %s, b serial)', s, name, type),
            format('CREATE TABLE %s.%s (id int PRIMARY KEY, a int) PARTITION BY RANGE (id)', s, name),
            format('CREATE TABLE %s.%s PARTITION OF %s %s', s, name, parent, bounds),
            format('CREATE TABLE %s.%s PARTITION OF %s %s', s, name, parent, bounds),
            format('CREATE TABLE %s AS SELECT g AS id, floor(random() * 9)::int AS a FROM generate_series(1, 9) g;
                ALTER TABLE %1$s ADD PRIMARY KEY (id)', name),
            format('CREATE TYPE %s.%s AS ENUM (''1'', ''2'')', s, name),
            format('CREATE DOMAIN %s.%s AS int DEFAULT 4 CHECK (VALUE > -5)', s, name),
            format('CREATE SCHEMA %s', name),
            format('ALTER TYPE %s ADD VALUE %L %s', enum, word, pg_temp.any_of('', 'BEFORE ''2''')),
            format('ALTER TABLE %s ADD %s %s', t, name, type),
            format('ALTER TABLE %s ADD %s %s NOT NULL DEFAULT ''1''', t, name, type),
            format('ALTER TABLE %s ADD %s int DEFAULT 7, ALTER %2$s SET DEFAULT 8', t, name),
            format('ALTER TABLE %s ADD %s int DEFAULT random() * 90', t, name),
            format('ALTER TABLE %s ALTER %s TYPE text', t, c),
            format('ALTER TABLE %s ALTER %s TYPE bigint USING %2$s::text::numeric + 1', t, c),
            format('TRUNCATE %s CASCADE', t));
    END IF;
    RETURN pg_temp.any_of(
        format('DROP TABLE %s CASCADE', t),
        format('ALTER TABLE %s RENAME TO %s', t, name),
        format('ALTER TABLE %s SET SCHEMA %s', t, s),
        pg_temp.any_of(
            format('ALTER TABLE %s SET UNLOGGED; DELETE FROM %1$s WHERE id < %s; ALTER TABLE %1$s SET LOGGED', t, id),
            format('CREATE TABLE twin (LIKE %s INCLUDING ALL); INSERT INTO twin (id) VALUES (%s); DROP TABLE %1$s CASCADE;
                ALTER TABLE twin RENAME TO %3$I', t, id, (SELECT relname FROM pg_class WHERE oid = t::regclass)),
            format('ALTER TABLE %s DROP %s CASCADE; ALTER TABLE %1$s ADD %2$s %3$s', t, c, type),
            format('ALTER TABLE %s RENAME %s TO %s; ALTER TABLE %1$s ADD %2$s %4$s', t, c, name, type),
            format('CREATE TABLE %s.%s PARTITION OF %s DEFAULT', s, name, parent)),
        format('CREATE TABLE %s (PRIMARY KEY (id), %1$s int) INHERITS (%s)', name, t),
        format('ALTER TABLE %s DETACH PARTITION %s', parent, t),
        format('CREATE TABLE %s (LIKE %s INCLUDING CONSTRAINTS INCLUDING DEFAULTS, PRIMARY KEY (id));
            INSERT INTO %1$s (id) VALUES (%s); ALTER TABLE %2$s ATTACH PARTITION %1$s %4$s', name, parent, id, bounds),
        format('ALTER TABLE %s DROP %s CASCADE', t, c),
        format('ALTER TABLE %s RENAME %s TO %s', t, c, name),
        format('ALTER TABLE %s ALTER id TYPE %s', t, pg_temp.any_of('int', 'bigint')),
        format('ALTER TABLE %s ALTER %s %s', t, c, pg_temp.any_of('SET NOT NULL', 'DROP NOT NULL',
            'SET DEFAULT ''2''', 'DROP DEFAULT', 'SET STATISTICS 50', 'SET STORAGE PLAIN', 'TYPE varchar(20)')),
        format('ALTER TABLE %s ADD %s %s', t, name, pg_temp.any_of('int GENERATED BY DEFAULT AS IDENTITY',
            'bigint GENERATED ALWAYS AS (id * 2) STORED', 'serial')),
        format('ALTER TABLE %s ADD %s', t, pg_temp.any_of(format('UNIQUE (id, %s)', c),
            format('CHECK (%s::text <> ''13'')', c), format('CHECK (%s::text <> ''1'') NOT VALID', c),
            format('FOREIGN KEY (id) REFERENCES %s ON DELETE CASCADE NOT VALID', other),
            format('FOREIGN KEY (id) REFERENCES %s DEFERRABLE', other))),
        format('ALTER TABLE %s %s', t, pg_temp.any_of('DROP CONSTRAINT ' || k, 'VALIDATE CONSTRAINT ' || k,
            format('RENAME CONSTRAINT %s TO %s', k, name))),
        format('ALTER TABLE %s %s', t, pg_temp.any_of('SET (fillfactor = 70)', 'RESET (fillfactor)',
            'ENABLE ROW LEVEL SECURITY', 'DISABLE TRIGGER ' || trigger)),
        format('CREATE INDEX ON %s (%s) %s', t, c, pg_temp.any_of('', 'WHERE id > 3')),
        pg_temp.any_of('DROP INDEX ' || index, format('ALTER INDEX %s RENAME TO %s', index, name)),
        format('ALTER TYPE %s %s', enum, pg_temp.any_of('RENAME TO ' || name, 'SET SCHEMA ' || s,
            format('RENAME VALUE %s TO %L', pg_temp.value_for(enum::regtype), word))),
        pg_temp.any_of('DROP TYPE ' || enum || ' CASCADE', 'DROP DOMAIN ' || domain || ' CASCADE',
            'ALTER DOMAIN ' || domain || ' ADD CHECK (VALUE < 5000)', 'ALTER DOMAIN ' || domain || ' DROP DEFAULT'),
        pg_temp.any_of(format('CREATE SEQUENCE %s.%I', s, word || '_seq'), 'ALTER SEQUENCE ' || sequence || ' INCREMENT 3',
            'DROP SEQUENCE ' || sequence || ' CASCADE', 'ALTER SEQUENCE ' || sequence || ' RENAME TO ' || quote_ident(word || '_seq')),
        pg_temp.any_of(format('CREATE VIEW %s.%s AS SELECT id, %s FROM %s', s, name, c, t),
            'DROP VIEW ' || view, 'ALTER VIEW ' || view || ' RENAME TO ' || name),
        format('CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %L',
            coalesce(pg_temp.any_of(function, name), name), 'BEGIN RETURN NEW; END -- ' || word),
        pg_temp.any_of('DROP FUNCTION ' || function || ' CASCADE', 'ALTER FUNCTION ' || function || ' RENAME TO ' || name),
        format('CREATE TRIGGER %s BEFORE UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION %s()', name, t, function),
        pg_temp.any_of(format('DROP TRIGGER %s ON %s', trigger, t), format('COMMENT ON TABLE %s IS %L', t, word),
            format('CREATE POLICY %s ON %s USING (id > 0)', name, t), format('GRANT SELECT ON %s TO PUBLIC', t),
            format('REVOKE ALL ON %s FROM PUBLIC', t)),
        CASE WHEN s <> 'public' THEN pg_temp.any_of(format('ALTER SCHEMA %s RENAME TO %s', s, name),
            format('DROP SCHEMA %s CASCADE', s)) END);
END $$;

CALL pg_temp.run(:steps, format('SELECT pg_temp.statement(%L)', :additive));
