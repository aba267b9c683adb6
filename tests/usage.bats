#!/usr/bin/env bats
# What the programs say before they reach any server.

load lib/harness

setup_file() {
    environment_isolate
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PGS_SOURCE=host=/nonexistent PGS_TARGET=host=/nonexistent
}

teardown() {
    :
}

@test "every program has --help, with an example, on stdout" {
    for program in "$PROJECT"/build/bin/pgs-*; do
        help=$("$program" --help)
        assert_contains "${help,,}" usage example
    done
}

@test "every program and the front door give the same --version" {
    version=$(sed -n 's/^VERSION := //p' "$PROJECT/Makefile")
    for program in "$PROJECT"/build/bin/pgs-* "$PROJECT/run-pipeline.sh"; do
        assert_contains "$("$program" --version)" pgs " ${version:?}"
    done
}

@test "every program refuses an unknown flag" {
    for program in "$PROJECT"/build/bin/pgs-*; do
        run -2 "$program" --no-such-flag
        assert_contains "$output" error: --help
    done
    run -2 pgs run --no-such-flag
    assert_contains "$output" no-such-flag
}

@test "a flag is spelled out, with hyphens or underscores" {
    for flag in --repl --publicatio=p --publicatio --t=1s -replace -otarget; do
        run -2 pgs run "$flag"
        assert_contains "$output" "unknown option"
    done
    run -2 pgs run --batch_size=a_b
    assert_contains "$output" 'invalid value "a_b" for "batch-size"'
}

@test "a flag that a command would not use exits 2" {
    for words in 'status --publication=p' 'status --interval=1s' 'cleanup --publication=p' \
        'skip --publication=p' 'replay --filter=f' 'fleet --filter=f' \
        'status --filter=f' 'json --tee=f' 'capture --target=dbname=t' 'run --filter=a --filter=b' \
        'cutover --max-pause=1s' 'json --dead-letter=f --output=o' 'json --kafka-option=a=b' \
        'json --webhook-ca=f' 'json --topic-prefix=p' 'cleanup --target=dbname=t --archive=d' \
        'clone --target=dbname=t --archive=d' 'clone --jobs=2 --archive=d' 'check --with-reverse --output=o' \
        'check --shard=a=b --clone' 'check --filter=f --suggest-filter'; do
        read -ra arguments <<<"$words"
        run -2 pgs "${arguments[@]}"
        assert_contains "$output" "${arguments[1]%%=*}"
    done
}

@test "the front door lists its commands, and refuses others" {
    run -0 pgs --help
    assert_contains "$output" run resync cleanup demo
    run -2 pgs
    run -2 pgs frobnicate
    assert_contains "$output" frobnicate
    run -2 pgs lib/cluster
}

@test "each command of pgs-admin is also a program of that name" {
    for command in check status verify cutover skip resync cleanup; do
        assert_contains "$(pgs-admin "$command" --help)" "pgs-$command: " "$("pgs-$command" --help)"
    done
    run -2 pgs-admin skip nowhere
    assert_contains "$output" "pgs-skip: error:" "not a position"
    run -2 pgs-admin run
    assert_contains "$output" 'pgs-admin: error: unknown command "run"'
}

@test "the manual names every program, and every flag of every command" {
    for program in "$PROJECT"/build/bin/pgs-*; do
        assert_contains "$(<"$PROJECT/docs/stages.md")" "\`${program##*/}\`"
    done
    mapfile -t names < <(pgs --help=words | xargs -I {} "$PROJECT/run-pipeline.sh" {} --help=words |
        awk '!/^--(help|version)$/ { print "`" substr($1, 3) "`" }' | sort -u)
    assert_contains "$(<"$PROJECT/docs/settings.md")" "\`source\`" "${names[@]:?}"
}

@test "the stages between the servers do without libpq" {
    assert_contains "$(ldd "$PROJECT/build/bin/pgs-apply")" libpq
    assert_lacks "$(ldd "$PROJECT"/build/bin/pgs-{decode,batch,ack})" libpq
}

@test "no stage writes frames to a terminal" {
    for stage in snapshot stream decode batch; do
        run -2 script --quiet --return --command "pgs-$stage </dev/null" /dev/null </dev/null
        assert_contains "$output" "pgs-$stage: error:" terminal
    done
}

@test "empty input is an error, never a success" {
    for stage in decode batch; do
        run -6 "pgs-$stage" </dev/null
    done
}

@test "--log-format json makes an error one object on stderr" {
    status=0
    echo 'not a stream, but long enough for one' |
        pgs-decode --log-format json >out 2>log || status=$?
    assert_equal "$status" 6
    assert_equal "$(jq -c '[.stage, .level, (.time, .message | type)]' log)" \
        '["pgs-decode","error","string","string"]'
}

@test "a JSON log stays JSON whatever a message quotes" {
    run -2 pgs run --log-format json --config $'a "b"\\\n\t\xff.json'
    assert_contains "$(jq -r .message <<<"$output")" $'a "b"\\\n\t'
    iconv -f UTF-8 -t UTF-8 <<<"$output"
}

@test "a missing source or target is named" {
    PGS_SOURCE='' run -2 sync_job
    assert_contains "$output" --source
    PGS_TARGET='' run -2 sync_job
    assert_contains "$output" --target
}

@test "a bad value exits 2 and names its setting" {
    for flag in jobs=0 jobs=-1 jobs=2x jobs=99999999999999999999 batch-size=lots batch-size=-1 \
        split-size=1XB timeout=soon until=tomorrow until=1/2/3 until=100000000/0 log-format=xml \
        log-level=loud job=Has-Capitals "job=a'b" "job=$(printf 'j%.0s' {1..64})" \
        target=postgresql://[; do
        run -2 pgs run "--$flag"
        assert_contains "$output" "${flag%%=*}"
    done
}

@test "a bad value in the environment is traced to its variable" {
    PGS_BATCH_SIZE=lots run -2 sync_job
    assert_contains "$output" PGS_BATCH_SIZE lots
}

@test "a flag without its value, and a stray argument, exit 2" {
    run -2 pgs run --until
    assert_contains "$output" until
    run -2 pgs run stray
    assert_contains "$output" "unexpected argument"
    run -2 pgs resync
}

@test "broken JSON in a job file is reported with its line and column" {
    printf '{\n  "job": "a",\n  "jobs" 2\n}\n' >job.json
    run -2 sync_job --config job.json
    assert_contains "$output" job.json "line 3" "column 10"
}

@test "a job file with an unknown key, a bad value or the wrong shape is refused" {
    for flaw in 'sorce {"sorce": "x"}' 'jobs {"jobs": "many"}' 'job {"job": {"a": 1}}' \
        'job {"job": "a", "job": "b"}' 'object ["job"]'; do
        echo "${flaw#* }" >settings.json
        run -2 sync_job --config settings.json
        assert_contains "$output" settings.json "${flaw%% *}"
    done
    run -2 sync_job --config absent.json
    assert_contains "$output" absent.json "No such file"
}
