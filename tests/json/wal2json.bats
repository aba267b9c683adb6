#!/usr/bin/env bats
# The formats of wal2json, beside the plug-in itself.

load ../lib/harness

# All tests read one backlog, which neither side confirms.
setup_file() {
    servers_start autovacuum=off timezone=Asia/Kolkata
    databases_create shop
    source_sql <"$BATS_TEST_DIRNAME/schema.sql"
    pgs json --until now --output "$BATS_FILE_TMPDIR/nothing"
    # Newer releases load only the plug-ins that this setting lists.
    source_sql "SELECT 'ALTER SYSTEM SET output_plugin_libraries = pgoutput, wal2json'
        FROM pg_settings WHERE name = 'output_plugin_libraries' \\gexec"
    cluster_ctl "$SOURCE_DIR" restart
    HAS_PLUGIN=$(source_sql "SELECT 1 FROM pg_create_logical_replication_slot('plugin', 'wal2json')") ||
        [[ -n ${PGS_TEST_SOURCE_BIN-} ]]
    source_sql <"$BATS_TEST_DIRNAME/changes.sql"
    END=$(source_sql "SELECT pg_current_wal_flush_lsn()")
    # pg_recvlogical would take a transaction that starts right at the end.
    source_sql "BEGIN; SELECT FROM txid_current(); ROLLBACK"
    export HAS_PLUGIN END SOURCE_URL
}

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    [[ -n $HAS_PLUGIN ]] || skip "this server has no wal2json"
}

teardown() {
    :
}

plugin() { # OPTION...
    local slot=copy_$BATS_TEST_NUMBER$RANDOM
    source_sql "SELECT FROM pg_copy_logical_replication_slot('plugin', '$slot')"
    pg_recvlogical -d "$SOURCE_URL" -S "$slot" --start --no-loop -E "$END" -f - "${@/#/-o}"
    wait_until source_sql "SELECT FROM pg_drop_replication_slot('$slot')"
}

assert_ours_is_theirs() {
    [[ -s theirs ]] || fail "wal2json wrote nothing" || return
    cmp theirs ours || fail "$(diff <(tr , '\n' <theirs) <(tr , '\n' <ours) | cut -c 1-100 | head -n 30)"
}

assert_same_bytes() { # OPTION...
    plugin "$@" >theirs
    pgs json --until "$END" "${@/#/-o}" >ours
    assert_ours_is_theirs
}

in_both_formats() { # OPTION...
    assert_same_bytes format-version=1 "$@"
    assert_same_bytes format-version=2 "$@"
}

EVERYTHING=(include-xids include-timestamp include-lsn include-type-oids include-pk include-default
    include-column-positions include-not-null)

@test "the defaults" {
    in_both_formats
}

@test "everything included, in the source's time zone" {
    in_both_formats "${EVERYTHING[@]}"
    grep -q '"timestamp":"[^"]*+05:30"' ours
}

@test "pretty-print and write-in-chunks" {
    assert_same_bytes pretty-print=1 "${EVERYTHING[@]}"
    assert_same_bytes write-in-chunks=on
    in_both_formats pretty-print=t write-in-chunks=yes include-pk=true
}

@test "things left out" {
    in_both_formats include-schemas=0 include-types=off include-transaction=f include-pk
    in_both_formats include-types=0 include-type-oids
    in_both_formats include-typmod=no include-pk
}

@test "the types under domains" {
    in_both_formats include-domain-data-type include-type-oids include-pk
    assert_same_bytes include-domain-data-type include-typmod=0
    assert_same_bytes include-domain-data-type include-types=0 include-type-oids
}

@test "lists of tables, actions and prefixes" {
    in_both_formats 'add-tables=*.whole, Odd\ schema.*,public.toasted' filter-tables=public.whole
    in_both_formats 'filter-tables=Odd\ schema.a\ "b"\,\ c\.d,public.\*' 'actions=delete, truncate'
    in_both_formats add-msg-prefixes=inside,outside filter-msg-prefixes=inside actions=insert
}

@test "a file gives the same bytes with no source at hand, but for the names of domains" {
    pgs-stream --until "$END" --time-zone Asia/Kolkata | pgs-decode >changes.pgs
    domains=filter-tables=public.domains,public.quoted_key
    for option in format-version=1 format-version=2 include-typmod=0; do
        plugin "$option" "$domains" >theirs
        PGS_SOURCE='' pgs-json -o "$option" -o "$domains" <changes.pgs >ours
        assert_ours_is_theirs
    done

    run -2 pgs-json -o include-pk <changes.pgs
    assert_contains "$output" 'cannot use option "include-pk"' pgs-annotate
}

@test "numbers can be strings" {
    pgs json --until "$END" -o format-version=2 -o numeric-data-types-as-string >ours
    assert_equal "$(jq -c 'select(.action == "I" and .table == "numbers") | .columns[5].value' ours)" \
        $'"0.1"\n"-Infinity"\n"1e+300"'
}

@test "options that are wrong, or that pgoutput cannot serve, are refused by name" {
    for option in include-origin filter-origins=1 include-xid format-version=3 include-lsn=maybe \
        add-tables=orders 'add-tables=a.b c.d' 'add-tables=a.b,' actions=upsert; do
        run -2 pgs json -o "$option"
        assert_contains "$output" "\"${option%%=*}\""
    done
    run -2 pgs json --time-zone Nowhere
    assert_contains "$output" 'time zone "Nowhere"'
}
