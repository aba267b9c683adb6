#!/usr/bin/env bats
# Many jobs on one machine, and one status for them all.

load fleet

@test "one job's failure leaves the others running, status shows it, and Ctrl-C drains the rest" {
    job_create crm
    job_create shop
    fleet_start crm.json shop.json
    assert_follows crm
    target_sql "DELETE FROM notes WHERE id = 1"
    source_sql "UPDATE notes SET n = 7 WHERE id = 1"
    wait_until job_logged $'crm.json\tpgs-fleet: error: job "crm1" has failed with exit code 5'
    job_logged $'crm.json\tpgs-apply: error:'
    assert_follows shop

    run -5 pgs status crm.json shop.json absent.json
    assert_equal "$(awk '{ print $1, $2, $3 }' <<<"$output")" "FILE JOB STATE
crm.json crm1 failed
shop.json shop1 streaming
absent.json - unknown"
    assert_contains "${lines[1]}" public.notes
    assert_contains "${lines[3]}" "No such file"

    kill -INT -- "-$JOB_PID"
    job_wait 5
    job_logged $'shop.json\tpgs-apply: info: applied 1 transactions'
    slot_is_idle
}

@test "flags apply to every job, a file's name is data, and a JSON log stays JSON" {
    odd=$'it\'s {} $(touch made) :::\n-x'
    job_create crm
    mv crm.json "$odd"
    job_create shop
    pgs fleet --until now --log-format json "$odd" shop.json 2>log
    assert_same
    job_choose crm
    assert_same
    assert_equal "$(jq -sc 'map(.tag) | unique' log)" "$(jq -nc '[$odd, "shop.json"]' --arg odd "$odd")"
    [[ ! -e made ]]

    run -1 pgs status --json "$odd" shop.json
    assert_equal "$(jq -r '.job + " " + .state' <<<"$output")" $'crm2 stopped\nshop2 stopped'
    run -0 pgs status --prometheus "$odd" shop.json
    assert_contains "$output" 'pgs_running{pgs_job="shop2",job_file="shop.json"} 0'
    assert_equal "$(grep -c '^# TYPE pgs_running' <<<"$output") $(grep -c ^pgs_running <<<"$output")" "1 2"
}

@test "a bad job file fails that job alone, and no job outlives a fleet that is killed" {
    job_create shop
    echo '{"sorce": "x"}' >bad.json
    fleet_start bad.json shop.json
    assert_follows shop
    job_logged $'bad.json\tpgs-fleet: error: unknown setting "sorce"'
    kill -KILL "$JOB_PID"
    wait_until slot_is_idle
}

@test "a job whose pgs-fleet is killed is reported at once, and the others go on" {
    job_create crm
    job_create shop
    fleet_start crm.json shop.json
    assert_follows crm
    parallel=$(ps -o pid= --ppid "$JOB_PID")
    kill -KILL "$(ps -ww -o pid=,args= --ppid $((parallel)) | awk '/crm.json/ { print $1 }')"
    wait_until job_logged $'crm.json\tpgs-fleet: error: job "'"$PGS_JOB"'" has stopped'
    wait_until slot_is_idle
    assert_follows shop
    kill "$JOB_PID"
    job_wait 1
}

@test "a run that takes over makes no new job, and does not undo a cutover" {
    job_create shop
    run -4 pgs run --take-over
    assert_no_slot
    pgs copy
    assert_same
    pgs cutover --quiet-time 100ms
    run -0 pgs run --take-over
    assert_contains "$output" "has been cut over"
}
