#!/usr/bin/env bats
# Runs each libFuzzer target for PGS_TEST_FUZZ_SECONDS, on a corpus that the stages have just made.
# An input that fails is kept in build/fuzz/; give it to the target to see the failure again.

load ../lib/harness

SECONDS_EACH=${PGS_TEST_FUZZ_SECONDS:-5}

# Add what the script does to the corpus, as each stage writes it.
sample() { # NAME SCRIPT
    source_sql "$2" >/dev/null
    pgs-stream --until now | tee "raw/$1" | pgs-decode | tee "frames/$1" |
        pgs-batch >"frames/$1.plan"
    source_sql "SELECT pg_replication_slot_advance('$PGS_JOB', pg_current_wal_lsn())" >/dev/null
}

setup_file() {
    servers_start
    set -o pipefail
    cd "$BATS_FILE_TMPDIR" || return
    mkdir raw frames
    databases_create corpus
    source_sql "
        CREATE TYPE mood AS ENUM ('glad', 'sad');
        CREATE TABLE keyed (id int PRIMARY KEY, mood mood, long text);
        ALTER TABLE keyed ALTER long SET STORAGE EXTERNAL;
        CREATE TABLE keyless (a int, b text);
        ALTER TABLE keyless REPLICA IDENTITY FULL;
        CREATE TABLE root (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
        CREATE TABLE leaf PARTITION OF root DEFAULT;
        INSERT INTO keyed VALUES (0, 'glad', repeat('x', 2100));
        CREATE PUBLICATION corpus FOR ALL TABLES WITH (publish_via_partition_root)"
    export PGS_PUBLICATION=corpus PGS_LOG_LEVEL=warning
    pgs-snapshot >frames/snapshot

    sample keyed "BEGIN; INSERT INTO keyed VALUES (1, 'sad', NULL); UPDATE keyed SET mood = 'sad';
        UPDATE keyed SET id = 2 WHERE id = 1; COMMIT; DELETE FROM keyed WHERE id = 2"
    sample keyless "INSERT INTO keyless VALUES (1, 'a'), (1, NULL); UPDATE keyless SET a = 2;
        DELETE FROM keyless"
    sample partition "INSERT INTO root VALUES (1, 'a'); UPDATE root SET id = 2; DELETE FROM root"
    sample truncate "TRUNCATE keyed, keyless RESTART IDENTITY; ALTER TABLE keyless ADD c int;
        INSERT INTO keyless VALUES (1, 'a', 2)"
    sample messages "SELECT pg_logical_emit_message(t, 'p', 'text') FROM unnest('{t,f}'::bool[]) t"
    sample origin "SELECT pg_replication_origin_create('o');
        SELECT pg_replication_origin_session_setup('o'); INSERT INTO keyed VALUES (3)"
    sample hidden "CREATE SCHEMA pgs; CREATE TABLE pgs.job (id int); INSERT INTO pgs.job VALUES (1)"
    cat raw/keyed raw/truncate >raw/joined
    cat frames/keyed frames/truncate raw/messages >frames/joined
}

fuzz() { # TARGET CORPUS
    run -0 "$PROJECT/build/fuzz/fuzz_$1" -max_total_time="$SECONDS_EACH" -max_len=8192 -timeout=20 \
        -malloc_limit_mb=16 -artifact_prefix="$PROJECT/build/fuzz/$1-" "$BATS_FILE_TMPDIR/$2"
    grep -E '^#[0-9]+\s+(INITED|DONE)' <<<"$output" | sed "s/^#/# $1: /" >&3
}

@test "the frame reader survives fuzzing" {
    fuzz reader frames
}

@test "the pgoutput decoder survives fuzzing" {
    fuzz decoder raw
}
