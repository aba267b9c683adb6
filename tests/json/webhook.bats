#!/usr/bin/env bats
# Feeds to a webhook, and events that it or a command refuses.

load ../lib/harness
load lib

setup() {
    test_begin
    export PGS_WEBHOOK_SECRET="whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw" no_proxy='*'
    items_create 2
}

receiver_start() { # [CERTIFICATE KEY]
    background python3 "$BATS_TEST_DIRNAME/receiver.py" "$@" </dev/null >port 2>receiver.log
    wait_until has_lines port 1
    URL=http${1:+s}://127.0.0.1:$(<port)/hook
}

assert_taken() { # ID...
    assert_jq requests 'select(.status == 200).body[].new.id | values' "$@"
}

add_poison() {
    source_sql "INSERT INTO items (body) VALUES ('a');
        INSERT INTO items (body) VALUES ('b'), ('poison'), ('c'); INSERT INTO items (body) VALUES ('d')"
}

@test "batches are signed, keep their id and their connection, and only a 2xx confirms" {
    receiver_start
    PGS_WEBHOOK_SECRET="whsec_$(openssl rand -base64 32) $PGS_WEBHOOK_SECRET"
    pgs json --webhook "$URL" --snapshot --until now
    : >requests

    items_add 2
    source_sql "DELETE FROM items WHERE id = 1"
    printf '%s\n' 500 "307 Location $URL/elsewhere" '429 Retry-After 1' 401 >answers
    run -0 pgs json --webhook "$URL?token=hidden" --until now
    assert_contains "$output" 'status 500; retrying in 100' 'redirects are not followed' \
        'status 429; retrying in 1'
    assert_lacks "$output" hidden
    assert_jq requests 'select(.status == 200).body[] | [.op, .key.id]' \
        '["insert",3]' '["insert",4]' '["delete",1]'
    assert_equal "$(head -n 5 requests | jq -c '[.id, .port, .path, .signed]' | uniq | jq -c '.[2:]')" \
        '["/hook?token=hidden",true]'

    pgs status --webhook "$URL" --json >report || true
    assert_jq report '[.sink, .delivered, .retries, .dead_letters]' '["webhook",5,4,0]'

    items_add 1
    echo 0 >answers
    run -0 pgs json --webhook "$URL" --until now --timeout 3s --keyed
    assert_contains "$output" 'Timeout was reached'
    assert_equal "$(tail -n 1 requests | jq -c '.body[] | [.topic, .key]')" \
        "[\"$PGS_JOB.public.items\",{\"id\":5}]"
}

@test "a certificate is checked" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=receiver \
        -addext subjectAltName=IP:127.0.0.1 -out cert -keyout key 2>/dev/null
    receiver_start cert key
    json_start --webhook "$URL" --snapshot
    wait_until job_logged 'certificate'
    job_stop
    [[ ! -e requests ]]

    pgs json --webhook "$URL" --webhook-ca cert --snapshot --until now
    assert_taken 1 2
}

@test "bad settings are refused before a slot is made, and no secret is shown" {
    receiver_start
    PGS_WEBHOOK_SECRET='' run -2 pgs json --webhook "$URL"
    assert_contains "$output" 'PGS_WEBHOOK_SECRET is not set' 'openssl rand'
    PGS_WEBHOOK_SECRET='my long pass phrase!' run -2 pgs json --webhook "$URL"
    assert_lacks "$output" phrase
    run -2 pgs json --webhook "ftp://user:hidden@${URL#*//}"
    assert_lacks "$output" hidden
    run -2 pgs json --webhook "$URL" --dead-letter missing/file
    run -2 pgs json --webhook "$URL" -o include-xids
    run -2 pgs json --webhook "$URL" --exec cat
    assert_no_slot
}

@test "a refused event stops the job; set aside, it blocks nothing and can be sent again" {
    receiver_start
    pgs json --webhook "$URL" --until now
    add_poison
    run -5 pgs json --webhook "$URL" --until now
    assert_contains "$output" 'event 2 at ' "of $PGS_JOB.public.items: the webhook answered with status 422"
    assert_lacks "$output" poison
    assert_taken 3 4

    : >requests
    pgs json --webhook "$URL" --until now --dead-letter dead
    assert_equal "$(jq 'select(.status == 200).body[].new.id | select(. > 3)' requests)" $'4\n6\n7'
    assert_jq dead '[.reason, .seq, .key, .value.new.body]' \
        '["the webhook answered with status 422",2,{"id":5},"poison"]'
    assert_equal "$(stat -c %a dead)" 600
    assert_contains "$(pgs status --webhook "$URL" --prometheus)" "pgs_dead_letters{pgs_job=\"$PGS_JOB\"} 1"

    # As an editor on Windows would save it.
    : >requests
    printf '\xef\xbb\xbf%s\r\n\r\n%s' "$(sed 's/poison/mended/' dead)" "$(sed 's/poison/too/' dead)" >mended
    pgs-webhook --webhook "$URL" mended
    assert_jq requests '.body[].new.body' '"mended"' '"too"'
    run -2 pgs-webhook --webhook "$URL" --dead-letter dead dead
    sed 's/,"unchanged.*//' dead >torn
    run -6 pgs-webhook --webhook "$URL" torn
    assert_contains "$output" 'line 1 of "torn" is not an event'
}

@test "a command that keeps failing on one event has it found, but one that is away does not" {
    command='cat >batch; test ! -e away && ! grep -q poison batch && cat batch >>got'
    slot_create
    add_poison
    touch away
    json_start --exec "$command" --dead-letter dead
    wait_until job_logged 'retrying in 3.2'
    job_stop
    assert_equal "$(<dead)" ''

    rm away
    pgs json --exec "$command" --dead-letter dead --until now
    assert_equal "$(jq .new.id got | uniq)" $'3\n4\n6\n7'
    assert_jq dead '[.lsn == .value.lsn, .seq, .value.new.id]' '[true,2,5]'
}

@test "a job belongs to one sink, until another takes it over" {
    receiver_start
    slot_create
    items_add 1
    run -2 pgs json --webhook "$URL" --until now
    assert_contains "$output" 'belongs to another sink, given with --exec'
    pgs json --webhook "$URL" --until now --take-over
    assert_taken 3
    run -2 pgs json --exec true --until now

    items_add 1
    run -2 pgs json --webhook "$URL/other" --until now
    assert_contains "$output" 'given with another --webhook'
    run -3 pgs check --webhook "$URL/other"
    assert_contains "$(pgs cleanup --webhook "$URL/other" --yes)" 'kept' 'belongs to another sink'
    pgs json --webhook "${URL/\/\//\/\/me:new@}?token=new" --until now
    assert_taken 3 4
}

status_is() { # EXIT_CODE PROBLEM
    pgs status --json --webhook "$URL" >report
    [[ $? == "$1" && $(jq -r .problem report) == "$2" ]]
}

@test "status is not healthy while the sink takes nothing" {
    receiver_start
    pgs json --webhook "$URL" --until now
    items_add 1
    printf '503 Retry-After 3\n%.0s' {1..100} >answers
    json_start --webhook "$URL"
    wait_until status_is 1 'the sink is not taking its batch'
    wait_until eval ': >answers; status_is 0 null'
    assert_taken 3
}

@test "a snapshot resumes by table, and what had been sent of a table stays right" {
    source_sql "CREATE TABLE later (id int PRIMARY KEY, body text);
        INSERT INTO later VALUES (11, 'a'), (12, 'b'), (13, 'poison')"
    items_add 200
    receiver_start
    run -5 pgs json --webhook "$URL" --snapshot --batch-size 8kB --until now
    assert_taken $(seq 202) 11 12

    : >requests
    source_sql "DELETE FROM later WHERE id <> 12"
    pgs json --webhook "$URL" --snapshot --until now --dead-letter dead
    assert_jq requests '.body[] | select(.op != "ddl") | [.op, .key.id]' \
        '["delete",11]' '["delete",13]' '["snapshot",12]'
}
