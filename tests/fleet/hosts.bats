#!/usr/bin/env bats
# Jobs and the pieces of a copy on other hosts, through real ssh servers.

# bats file_tags=long

load fleet
load ../lib/sshd

setup() {
    test_begin
    sshd_start east
    sshd_start west
    printf '1/east\n1/ west\n' >hosts
}

teardown() {
    hosts_kill_all
    test_end
}

programs_on() { # HOST
    process_tree "${SSHD_PIDS[$1]}" | xargs ps -o comm= -p
}

@test "jobs are spread, move when a host shuts down, and keep their secrets" {
    for server in "$SOURCE_DIR" "$TARGET_DIR"; do
        sql "$(cluster_url "$server")" "CREATE ROLE guarded SUPERUSER LOGIN PASSWORD 'open-sesame'"
        sed -i '1i host all guarded 127.0.0.1/32 scram-sha-256' "$server/pg_hba.conf"
        cluster_ctl "$server" reload
    done
    for name in crm shop; do
        job_create "$name"
        PGS_SOURCE=${SOURCE_URL/postgres@/guarded:open-sesame@} \
            PGS_TARGET=${TARGET_URL/postgres@/guarded@} job_file "$name"
    done
    PGPASSWORD=open-sesame fleet_start --hosts hosts crm.json shop.json
    assert_follows crm
    assert_follows shop
    job_logged $'crm.json\tpgs-dispatch: info: running on host "east"'
    assert_contains "$(programs_on east)" pgs-apply
    assert_contains "$(programs_on west)" pgs-apply
    arguments=$(for pid in "$JOB_PID" "${SSHD_PIDS[@]}"; do process_tree "$pid"; done |
        xargs ps -ww -o args= -p)
    assert_contains "$arguments" "east pgs agent" parallel pgs-stream
    assert_lacks "$arguments" sesame
    run -1 grep -rl --devices=skip sesame east west ./*.log

    host_signal east TERM
    wait_until job_logged $'crm.json\tpgs-dispatch: info: running on host "west"'
    assert_follows crm
    job_stop
    assert_lacks "$(programs_on west)" pgs-
    assert_equal "$(ls west)" bin
}

@test "a job leaves a host that falls silent, waits for its claim, and reports its failure" {
    job_create shop
    fleet_start --hosts hosts --timeout 3 shop.json
    assert_follows shop
    host_signal east STOP
    source_sql "UPDATE notes SET n = n + 1"
    wait_until job_logged 'lost host "east": it does not answer'
    wait_until job_logged "is already running; retrying"
    host_kill east
    assert_follows shop

    # The other way round: a host that no longer hears from the fleet gives the job up.
    dispatcher=$(process_tree "$JOB_PID" | xargs ps -o pid=,comm= -p | awk '/pgs-dispatch/ { print $1 }')
    kill -STOP "$dispatcher"
    wait_until slot_is_idle
    kill -CONT "$dispatcher"
    assert_follows shop

    target_sql "DELETE FROM notes WHERE id = 1"
    source_sql "UPDATE notes SET n = 7 WHERE id = 1"
    job_wait 5
    job_logged $'shop.json\tpgs-apply: error:'
}

@test "the pieces of a copy are spread with their rules, and survive a host's death" {
    create_gated_table notes 3000
    echo '{"mask": {"public.notes.pad": "hash"}}' >rules.json
    gate_close
    PGS_MASK_KEY=a-key-that-is-long-enough job_start --until now --hosts hosts --split-size 256kB \
        --filter rules.json
    wait_until waiting_at_gate 2
    assert_contains "$(programs_on east)" pgs-apply
    assert_contains "$(programs_on west)" pgs-apply
    host_kill east
    gate_open
    job_wait 0
    job_logged 'lost host "east"'
    job_logged "copied 1 table"
    assert_same "SELECT id, n FROM notes ORDER BY id"
    assert_target "SELECT DISTINCT pad ~ '^[0-9a-f]{32}$' FROM notes" t
}

@test "a piece that the target refuses stops the copy with its own exit code" {
    create_table notes 3000
    target_sql "CREATE TABLE notes (id int PRIMARY KEY CHECK (id < 2999), n int, pad text)"
    printf '\xef\xbb\xbf# ours\r@fast/1/ssh -l %s east:%s # not here\r\n\r\n 1/: \r\n' \
        "$(id -un)" "$(<west.port)" >hosts
    run -5 pgs copy --hosts hosts --split-size 512kB
    assert_contains "$output" 'could not copy into table "public.notes"'
    grep -q "Accepted publickey" west.log
}

@test "a bad host file is refused before anything is made, and hosts that do not work are named" {
    job_create shop
    for flaw in 'password me:sesame@east' 'name -oProxyCommand=x' 'port east:ssh' 'cores 0/east' \
        'no #east' 'several east, west'; do
        echo "${flaw#* }" >bad
        run -2 pgs fleet --hosts bad shop.json
        assert_contains "$output" '"bad"' "${flaw%% *}"
        assert_lacks "$output" sesame
    done
    PGS_TEE=changes run -2 pgs fleet --hosts hosts shop.json
    assert_no_slot

    host_kill east
    rm west/bin/pgs
    run -1 pgs fleet --hosts hosts --timeout 1 shop.json
    assert_contains "$output" 'could not use host "east"' 'is not on PATH' "could not use any host"
    run -3 pgs agent <<<'{"version": "0"}'
    assert_contains "$output" "same version"
}
