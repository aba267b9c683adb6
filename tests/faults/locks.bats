#!/usr/bin/env bats
# A target whose table of locks is nearly full.

load ../lib/harness

# Takes all the locks that the server has room for, and gives a few back.
HOG="DO \$\$ DECLARE taken int := 0; BEGIN
    BEGIN
        LOOP PERFORM pg_advisory_lock(taken); taken := taken + 1; END LOOP;
    EXCEPTION WHEN out_of_memory THEN
        PERFORM pg_advisory_unlock(n) FROM generate_series(1, 50) n;
    END;
END \$\$"

for_each_table() { # STATEMENT
    source_sql "SELECT format('$1', n) FROM generate_series(1, 100) n \gexec"
}

capture() { # FILE: from a file, the changes make one batch
    pgs-stream --until now | pgs-decode >decoded
    pgs-batch <decoded >"$1"
}

@test "a batch that the target has no locks for shrinks, and a lone transaction is a passing fault" {
    for_each_table "CREATE TABLE t%s (id int PRIMARY KEY)"
    pgs-snapshot | pgs-apply >/dev/null
    for_each_table "INSERT INTO t%s VALUES (1)"
    capture apart
    transaction_begin "$TARGET_URL" "$HOG"

    run -0 pgs-apply <apart
    assert_contains "$output" "for a batch of 100 tables; applying smaller batches" \
        "applied 100 transactions"
    assert_same

    source_sql "BEGIN; SELECT format('DELETE FROM t%s', n) FROM generate_series(1, 100) n \gexec
        COMMIT"
    capture together
    run -75 pgs-apply <together
    assert_contains "$output" max_locks_per_transaction
    assert_target "TABLE t1" 1

    transaction_end
    pgs-apply <together
    assert_same
}
