-- Runs :steps random writes to the table "parted", and random changes to its partitions.
-- A look sees only the net effect on the tables that hold rows. So a run detaches one partition at
-- most, which it has not attached itself, and leaves no partitioned table bare.
\ir random.sql

CREATE TEMP TABLE old_ties AS SELECT inhrelid, xmin::text AS tie FROM pg_inherits;

CREATE FUNCTION pg_temp.statement() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    tree CONSTANT text := 'SELECT relid FROM pg_partition_tree(''parted'')';
    fresh text := 'part_' || floor(random() * 1e9);
    member text := pg_temp.pick(tree || ' t WHERE
        (SELECT count(*) FROM pg_inherits WHERE inhparent = t.parentrelid) > 1');
    loose text := pg_temp.pick('SELECT relname FROM pg_class
        WHERE relkind = ''r'' AND NOT relispartition AND relname ^@ ''part_''');
    parent text := pg_temp.any_of('parted', pg_temp.pick(tree || ' WHERE NOT isleaf'));
    low int := 10 * floor(random() * 8);
    high int := low + 10 * ceil(random() * 2);
    bounds text := format('FOR VALUES FROM (%s) TO (%s)', low, high);
    within text := format('id >= %s AND id < %s', low, high);
    id int := floor(random() * 90);
    create_sql text := format('CREATE TABLE %s PARTITION OF %s', fresh, parent);
    detach_sql text := (SELECT format('ALTER TABLE %s DETACH PARTITION %s;', inhparent::regclass, member)
        FROM pg_inherits WHERE inhrelid = member::regclass);
BEGIN
    RETURN CASE WHEN random() < 0.7 THEN pg_temp.any_of(
        format('INSERT INTO parted VALUES (%s, %L)', id, fresh),
        format('INSERT INTO parted SELECT generate_series(%s, %s, 3) ON CONFLICT DO NOTHING', id, id + 9),
        format('INSERT INTO %s VALUES (%s, %L)', loose, id, fresh),
        format('UPDATE parted SET a = %L WHERE id %% 3 = %s', fresh, id % 3),
        format('UPDATE parted SET id = %s WHERE id = (SELECT max(id) FROM parted WHERE %s)', id, within),
        format('DELETE FROM parted WHERE id %% 7 = %s', id % 7))
    ELSE pg_temp.any_of(
        format('DELETE FROM parted WHERE %s; %s %s', within, create_sql, bounds),
        format('%s %s PARTITION BY RANGE (id); CREATE TABLE %s_d PARTITION OF %3$s DEFAULT',
            create_sql, bounds, fresh),
        create_sql || ' DEFAULT',
        (SELECT detach_sql || 'TRUNCATE old_ties' FROM pg_inherits i JOIN old_ties USING (inhrelid)
            WHERE inhrelid = member::regclass AND tie = i.xmin::text),
        format('%s DELETE FROM %s WHERE NOT (%s); ALTER TABLE %s ATTACH PARTITION %2$s %5$s',
            detach_sql, member, within, parent, bounds),
        format('DELETE FROM %s WHERE NOT (%s); DELETE FROM parted WHERE %2$s;
            ALTER TABLE %3$s ATTACH PARTITION %1$s %4$s', loose, within, parent, bounds),
        format('CREATE TABLE %s (LIKE parted INCLUDING ALL);
            WITH moved AS (DELETE FROM parted WHERE %s RETURNING *) INSERT INTO %1$s TABLE moved;
            ALTER TABLE %3$s ATTACH PARTITION %1$s %4$s', fresh, within, parent, bounds)) END;
END $$;

CALL pg_temp.run(:steps, 'SELECT pg_temp.statement()');
