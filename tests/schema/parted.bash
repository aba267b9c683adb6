# shellcheck shell=bash disable=SC2034 # for the suites
# What the suites on partitions share.

ROWS='SELECT tableoid::regclass::text, * FROM parted ORDER BY id'
PLACES="$ROWS; SELECT relname, parentrelid, pg_get_expr(relpartbound, oid)
    FROM pg_partition_tree('parted') JOIN pg_class ON oid = relid ORDER BY 1"
VIA_ROOT='WITH (publish_via_partition_root)'

create_parted() {
    source_sql "CREATE TABLE parted (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
        CREATE TABLE part_0 PARTITION OF parted FOR VALUES FROM (0) TO (10);
        CREATE TABLE part_d PARTITION OF parted DEFAULT;
        INSERT INTO parted SELECT generate_series(1, 90, 4)"
}
