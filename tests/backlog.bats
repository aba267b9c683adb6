#!/usr/bin/env bats
# Reading a backlog through the SQL interface, and changing over to the walsender.

load lib/harness

THROUGH_SQL='read the backlog from'

make_job() {
    source_sql 'CREATE TABLE notes (id int PRIMARY KEY, body text)'
    sync_job
}

write_transactions() { # FIRST LAST
    source_sql "DO \$\$ BEGIN FOR n IN $1..$2 LOOP
        INSERT INTO notes SELECT n * 10 + k, repeat('x', 100) FROM generate_series(0, 4) k;
        UPDATE notes SET body = n WHERE id = n * 10;
        DELETE FROM notes WHERE id = n * 10 + 1;
        PERFORM pg_logical_emit_message(n % 2 = 0, 'test', n::text);
        COMMIT;
    END LOOP; END \$\$"
}

# Prints a line for each frame that is not a bare position, with its checksum.
frames() { # FILE
    perl -0777 -ne 'for (my $at = 12; $at < length; ) {
        my ($size, $kind, $sum) = unpack "N a x3 N", substr $_, $at, 12;
        print "$kind $sum\n" if $kind ne "P";
        $at += 12 + $size }' "$1"
}

@test "both ways yield the same changes, and neither confirms any" {
    make_job
    before=$(slot_position)
    write_transactions 1 1000
    until=$(source_sql "SELECT pg_logical_emit_message(true, 'pgs.now', '')")

    pgs-stream --until "$until" --chunk-size 256kB --log-level debug 2>sql.log | pgs-decode >sql.pgs
    pgs-stream --until "$until" --chunk-size 256kB --log-level debug --walsender-only 2>plain.log |
        pgs-decode >plain.pgs

    (($(grep -c "$THROUGH_SQL" sql.log) > 4))
    assert_lacks "$(<plain.log)" "$THROUGH_SQL"
    assert_equal "$(frames sql.pgs | grep -c ^C)" 1000
    assert_equal "$(frames sql.pgs)" "$(frames plain.pgs)"
    assert_equal "$(slot_position)" "$before"
}

@test "a job changes over to the walsender under writes, and keeps no slot but its own" {
    make_job
    write_transactions 1 1000
    job_start --chunk-size 256kB --log-level debug
    write_transactions 1001 2000
    wait_until sides_are_same
    job_logged "$THROUGH_SQL"

    wait_until source_returns 'SELECT slot_name FROM pg_replication_slots' "$PGS_JOB"
    write_transactions 2001 2002
    wait_until sides_are_same
    job_stop
}

@test "a long transaction in the backlog is left to the walsender" {
    make_job
    write_transactions 1 100
    source_sql "INSERT INTO notes SELECT -n, 'bulk' FROM generate_series(1, 20000) n"
    write_transactions 101 200

    run -0 pgs run --until now --chunk-size 256kB --log-level debug
    assert_same
    # The log is some 3 MB, which would take over a dozen chunks.
    chunks=$(grep -c "$THROUGH_SQL" <<<"$output")
    ((chunks > 0 && chunks < 10))
}

@test "a record that spans several chunks does not end the reading through SQL" {
    make_job
    source_sql "SELECT pg_logical_emit_message(false, 'test', repeat('x', 100000))"
    write_transactions 1 400

    run -0 pgs run --until now --chunk-size 256kB --log-level debug
    assert_lacks "$output" "could not read the backlog"
    assert_contains "$output" "$THROUGH_SQL"
    assert_same
}

@test "with no slots to spare the walsender reads the backlog" {
    make_job
    source_sql "SELECT pg_create_physical_replication_slot('filler_' || n)
        FROM generate_series(3, current_setting('max_replication_slots')::int) n"
    write_transactions 1 200

    run -0 pgs run --until now --chunk-size 256kB --log-level debug
    source_sql "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
        WHERE slot_type = 'physical'"
    assert_lacks "$output" "$THROUGH_SQL"
    assert_same
}

@test "a publication that was missing during the backlog is never read past" {
    make_job
    write_transactions 1 200
    before_loss=$(source_sql 'SELECT pg_current_wal_insert_lsn()')
    source_sql "ALTER PUBLICATION $PGS_JOB RENAME TO elsewhere"
    write_transactions 201 210
    source_sql "ALTER PUBLICATION elsewhere RENAME TO $PGS_JOB"
    write_transactions 211 400

    run -4 pgs run --until now --chunk-size 256kB --log-level debug
    assert_contains "$output" "$THROUGH_SQL" publication
    assert_target 'SELECT count(*) FROM notes WHERE id >= 2010' 0
    assert_source "SELECT confirmed_flush_lsn < '$before_loss'::pg_lsn + 1024
        FROM pg_replication_slots WHERE slot_name = '$PGS_JOB'" t
}

@test "a backlog of a few megabytes is read through SQL in one chunk, and a trifle is not" {
    make_job
    write_transactions 1 10
    run -0 pgs run --until now --log-level debug
    assert_lacks "$output" "$THROUGH_SQL"

    source_sql "INSERT INTO notes SELECT n, repeat('x', 100) FROM generate_series(1000, 25000) n"
    run -0 pgs run --until now --log-level debug
    assert_equal "$(grep -c "$THROUGH_SQL" <<<"$output")" 1
    assert_same
}

@test "a backlog that takes long is decoded once, while its slot is held" {
    make_job
    source_sql "DO \$\$ BEGIN FOR n IN 1..300 LOOP
        INSERT INTO notes SELECT n * 100 + k, repeat(md5(k::text), 50) FROM generate_series(0, 99) k;
        COMMIT; END LOOP; END \$\$"
    end=$(source_sql 'SELECT pg_current_wal_lsn()')
    transaction_begin "$TARGET_URL" 'LOCK notes'
    job_start --chunk-size 64MB --batch-size 256kB
    wait_until source_returns "SELECT sent_lsn < '$end' FROM pg_stat_replication
        JOIN pg_stat_activity USING (pid) JOIN pg_replication_slots ON active_pid = pid
        WHERE slot_name = '$PGS_JOB' AND wait_event ~* 'write_?data'" t

    transaction_end
    write_transactions 4000 4001
    wait_until sides_are_same
    wait_until slot_has_reached "$end"
    job_stop
    assert_lacks "$(<"$JOB_LOG")" retrying
}
