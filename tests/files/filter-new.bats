#!/usr/bin/env bats
# What a filter does with tables, columns, partitions and rules that come after the job's start.

load files

setup() {
    test_begin
    export PGS_MASK_KEY=a-key-that-is-long-enough PGS_FILTER=rules.json
    source_sql "CREATE TABLE users (id int PRIMARY KEY, email text, note text);
        CREATE TABLE plain (id int PRIMARY KEY);
        INSERT INTO users VALUES (1, 'secret', 'note'); INSERT INTO plain VALUES (1)"
    rules
}

rules() { # [JQ_OBJECT]: merged into a mask of every email
    jq -n "{mask: {\"*.*.email\": \"null\"}} * ${1-{\}}" >rules.json
}

publish_all() { # [OPTIONS]
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES ${1-}"
    export PGS_PUBLICATION=pub
}

feed() { # [FLAG...]
    pgs json --output out --until now "$@"
}

assert_stops() { # STATUS PART COMMAND...
    run "-$1" "${@:3}"
    assert_contains "$output" "$2"
}

new_things_need_rules() { # MODE
    sync_job --ddl "$1" --tee tee
    source_sql "CREATE TABLE cards (id int PRIMARY KEY, email text, pan text);
        INSERT INTO cards VALUES (1, 'secret', 'secret')"
    assert_stops 5 'table "public.cards" is new' sync_job --tee tee
    assert_source "SELECT count(*) FROM pg_publication_tables WHERE tablename = 'cards'" 0

    [[ $1 != stop ]] || target_sql "CREATE TABLE cards (id int PRIMARY KEY, email text, pan text)"
    known='keep: ["public.cards"], mask: {"public.cards.pan": {constant: "x"}}'
    rules "{$known}"
    sync_job --tee tee
    source_sql "ALTER TABLE plain ADD ssn text; UPDATE plain SET ssn = 'secret';
        INSERT INTO cards VALUES (2, 'secret', 'secret')"
    assert_stops 5 'column "ssn" is new in table "public.plain"' sync_job --tee tee
    assert_stops 5 'column "ssn" is new' pgs resync plain

    rules "{$known, omit: [\"public.plain.ssn\"]}"
    sync_job --tee tee
    assert_target "TABLE cards ORDER BY id; TABLE plain" $'1||x\n2||x\n1'
    run -1 grep -a secret tee
}

@test "add: a new table, or a new column in any table, waits for a rule" {
    new_things_need_rules add
}

@test "stop: a new table, or a new column in any table, waits for a rule" {
    new_things_need_rules stop
}

@test "follow: a new table, or a new column in any table, waits for a rule" {
    new_things_need_rules follow
}

@test "a running fanout stops at a table that is filled as it is made, and loses none of it" {
    publish_all
    jq -n '{target: env.PGS_TARGET}' >target.json
    command_start fanout --ddl follow archive target.json
    wait_until slot_is_active
    source_sql "CREATE TABLE cards AS SELECT 1 AS id, 'secret' AS pan"
    job_wait 5
    rules '{keep: ["public.c*.i?"], mask: {"public.cards.pan": "null"}}'
    pgs fanout --until now archive target.json
    assert_target "TABLE cards" "1|"
    run -1 grep -ra secret archive
}

@test "keeping everything lets new things pass, but uncovers neither a mask nor a rename" {
    rules '{keep: ["*.*.*"]}'
    sync_job --ddl follow
    source_sql "CREATE TABLE leads (id int PRIMARY KEY, email text); ALTER TABLE plain ADD n int;
        INSERT INTO leads VALUES (1, 'secret'); UPDATE plain SET n = 2"
    sync_job
    assert_target "TABLE leads; TABLE plain" $'1|\n1|2'
    source_sql "ALTER TABLE users RENAME email TO mail; UPDATE users SET mail = 'secret'"
    assert_stops 5 '"public.users.mail" was filtered' sync_job
    rules '{keep: ["*.*.*"], mask: {"public.users.mail": "null"}}'
    sync_job
    assert_target "SELECT id, mail FROM users" "1|"
}

@test "a filter that hides no column lets new things pass" {
    echo '{"omit": ["public.plain"]}' >rules.json
    sync_job
    source_sql "CREATE TABLE leads (id int PRIMARY KEY); INSERT INTO leads VALUES (7)"
    sync_job
    assert_target "TABLE leads" 7
}

create_partitions() {
    source_sql "CREATE SCHEMA attic;
        CREATE TABLE hits (id int PRIMARY KEY, ip text) PARTITION BY RANGE (id);
        CREATE TABLE middle PARTITION OF hits FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
        CREATE TABLE attic.odd PARTITION OF middle FOR VALUES IN (1);
        CREATE TABLE logs (id int PRIMARY KEY, line text) PARTITION BY LIST (id);
        CREATE TABLE attic.scroll PARTITION OF logs FOR VALUES IN (1);
        CREATE TABLE bare (id int PRIMARY KEY, pin text) PARTITION BY LIST (id);
        INSERT INTO hits VALUES (1, 'secret'); INSERT INTO logs VALUES (1, 'secret')"
    rules '{omit: ["public.logs"], mask: {"public.hits.ip": {constant: "x"}, "public.bare.pin": "null"}}'
}

add_partitions() {
    source_sql "CREATE TABLE attic.made PARTITION OF middle FOR VALUES IN (2);
        CREATE TABLE loose (ip text, id int PRIMARY KEY); INSERT INTO loose VALUES ('secret', 11);
        ALTER TABLE hits ATTACH PARTITION loose FOR VALUES FROM (10) TO (20);
        CREATE TABLE reel PARTITION OF logs DEFAULT; CREATE TABLE first PARTITION OF bare DEFAULT;
        INSERT INTO hits VALUES (2, 'secret'); INSERT INTO logs VALUES (2, 'secret');
        INSERT INTO bare VALUES (1, 'secret')"
}

partitions_are_covered() { # FLAG...
    create_partitions
    sync_job --tee tee "$@"
    add_partitions
    sync_job --tee tee
    assert_target "TABLE hits ORDER BY id; TABLE bare" $'1|x\n2|x\n11|x\n1|'
    assert_target "SELECT to_regclass('logs'), to_regclass('attic.scroll'), to_regclass('reel')" "||"
    run -1 grep -a secret tee
    pgs verify
}

@test "add: a partitioned table's rules cover its partitions, now and later" {
    partitions_are_covered
}

@test "follow: a partitioned table's rules cover its partitions, now and later" {
    publish_all
    partitions_are_covered --ddl follow
}

@test "they cover them in a feed, and in an archive that is filtered by hand" {
    publish_all
    create_partitions
    feed --snapshot
    PGS_FILTER='' PGS_JOB=archived capture
    add_partitions
    feed
    assert_contains "$(jq -c 'select(.new.ip) | [.table, .new.ip]' out)" '["odd","x"]' '["made","x"]'
    assert_lacks "$(<out)" secret scroll reel

    PGS_FILTER='' PGS_JOB=archived capture
    jq '.later = ["public.bare"] | .keep = ["public.bare"]' rules.json >by-hand.json
    pgs-replay archive | PGS_SOURCE='' pgs-filter --filter by-hand.json | pgs-archive masked
    run -1 grep -ra secret masked
    PGS_FILTER=by-hand.json PGS_JOB=archived pgs replay masked
    assert_target "TABLE hits ORDER BY id; TABLE bare" $'1|x\n2|x\n11|x\n1|'
}

@test "a rule covers inheritance children, but not a partition that is published through its root" {
    create_partitions
    source_sql "CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (users);
        INSERT INTO heir VALUES (2, 'secret', 'secret')"
    publish_all 'WITH (publish_via_partition_root)'
    rules '{omit: ["attic.*"]}'
    assert_stops 2 'cannot cover partition "attic.odd"' sync_job
    rules '{mask: {"public.users.note": "null"}}'
    sync_job
    assert_target "TABLE heir" "2||"
}

@test "a dropped table's waiting rows keep their mask, and do not pass without it" {
    create_partitions
    feed
    PGS_JOB=other pgs json --output other --until now
    source_sql "INSERT INTO users VALUES (2, 'secret', 'n'); UPDATE hits SET ip = 'secret';
        DROP TABLE users, hits"
    feed
    assert_equal "$(jq -c '.new // empty' out)" $'{"id":2,"email":null,"note":"n"}\n{"id":1,"ip":"x"}'

    echo '{"omit": ["public.logs"], "keep": ["*.*.*"]}' >rules.json
    PGS_JOB=other assert_stops 5 '"public.users.email" was filtered' pgs json --output other --until now
    assert_lacks "$(<other)" secret
}

@test "a table that came and went between two looks can be given a rule, but a typo cannot" {
    publish_all
    feed
    source_sql "CREATE TABLE brief (id int, pan text); INSERT INTO brief VALUES (1, 'secret');
        DROP TABLE brief; INSERT INTO plain VALUES (2)"
    assert_stops 5 'table "public.brief" is new' feed
    rules '{omit: ["public.breif"]}'
    assert_stops 2 'matches no table' feed
    rules '{omit: ["public.brief"]}'
    feed
    feed
    assert_equal "$(jq -c '.new // empty' out)" '{"id":2}'
}

@test "by hand, a later table of an archive waits for a rule" {
    PGS_FILTER='' capture
    source_sql "CREATE TABLE cards (id int PRIMARY KEY, pan text); INSERT INTO cards VALUES (1, 'secret')"
    PGS_FILTER='' capture
    pgs-replay archive >whole
    unset PGS_SOURCE
    run -5 bash -c 'pgs-filter <whole >masked'
    run -1 grep -a secret masked
    rules '{later: ["public.cards"], keep: ["public.cards"], mask: {"public.cards.pan": "null"}}'
    pgs-filter <whole | pgs-apply >/dev/null
    assert_target "TABLE cards" "1|"
}

@test "changed rules bring the target's older rows into line, or stop the job" {
    sync_job
    rules '{mask: {"public.users.note": {constant: "x"}}}'
    sync_job
    assert_target "TABLE users" "1||x"
    rules
    sync_job
    assert_target "TABLE users" "1||note"

    rules '{omit: ["public.users.note", "public.plain"]}'
    assert_stops 5 'DROP ' sync_job
    target_sql 'ALTER TABLE users DROP note'
    assert_stops 5 'Run DROP TABLE public.plain on the target' sync_job
    target_sql 'DROP TABLE plain'
    sync_job
    source_sql "INSERT INTO plain VALUES (2)"
    sync_job

    rules '{keep: ["public.plain"]}'
    target_sql 'ALTER TABLE users ADD note text'
    sync_job
    assert_target "TABLE users; TABLE plain ORDER BY id" $'1||note\n1\n2'
}

@test "a job whose last look is of the first version goes on, and knows what is new" {
    sync_job
    target_sql "UPDATE pgs.look SET ruled = '[\"pg_class/$(source_sql "SELECT 'users'::regclass::oid")/2\"]'"
    source_sql "ALTER TABLE plain ADD n int; UPDATE users SET note = 'later'"
    assert_stops 5 'column "n" is new' sync_job
    rules '{keep: ["public.plain.n"]}'
    run -0 sync_job
    assert_lacks "$output" copying
    assert_target "TABLE users" "1||later"
}

@test "a rule that misses a name only by letter case is refused" {
    source_sql 'CREATE TABLE leads (id int PRIMARY KEY, "Email" text, "ÉTAT" text, état text);
        CREATE TABLE "Plain" (id int PRIMARY KEY)'
    assert_stops 2 'misses "public.leads.Email" only by letter case' sync_job
    named='"public.leads.\"Email\"": "null"'
    rules "{keep: [\"*.*.*\"], mask: {$named, \"*.*.état\": \"null\"}}"
    assert_stops 2 'misses "public.leads.ÉTAT"' feed
    rules "{omit: [\"public.plain\"], mask: {$named}}"
    assert_stops 2 'misses "public.Plain"' capture
    assert_no_slot

    rules "{keep: [\"*.*.*\"], mask: {$named}}"
    sync_job
    source_sql 'ALTER TABLE plain ADD "EMAIL" text'
    assert_stops 2 'misses "public.plain.EMAIL"' sync_job
}

@test "a column's name is not taken for a type, a function, an option or another table's column" {
    source_sql "CREATE TABLE days (id int PRIMARY KEY, date date UNIQUE);
        CREATE TABLE odd (id int PRIMARY KEY, date text, lower text, btree text, zone text, year text,
            fillfactor text, \"KEY\" text, name text)"
    objects() { # SUFFIX
        source_sql "ALTER TABLE odd ADD born$1 date CHECK (extract(year FROM born$1) > 0),
                ADD seen$1 timestamptz CHECK (seen$1 > '2000-01-01'), ADD FOREIGN KEY (born$1) REFERENCES days (date);
            CREATE INDEX by_name$1 ON odd (lower(name)) WITH (fillfactor = 70);
            CREATE INDEX by_zone$1 ON odd (lower(zone));
            CREATE VIEW joined$1 AS SELECT d.date FROM odd o JOIN days d USING (id)"
    }
    objects 1
    rules '{keep: ["*.*.*"], omit: ("date lower btree zone year fillfactor \"KEY\"" | split(" ") | map("public.odd." + .))}'
    sync_job --ddl follow
    objects 2
    source_sql "INSERT INTO days VALUES (1, '2001-01-01'); INSERT INTO odd (id, born2) VALUES (1, '2001-01-01')"
    sync_job
    assert_same "SELECT born2 FROM odd; TABLE joined1; TABLE joined2;
        SELECT conname FROM pg_constraint WHERE conrelid = 'odd'::regclass ORDER BY 1"
    assert_target "SELECT indexname FROM pg_indexes WHERE tablename = 'odd' ORDER BY 1" \
        $'by_name1\nby_name2\nodd_pkey'
}

@test "a replay takes a filter only if the archive or file was written under its rules" {
    jq -n '{filter: "rules.json"}' >job.json
    PGS_FILTER='' capture
    assert_stops 2 'a replay applies no filter' pgs replay archive
    PGS_FILTER='' assert_stops 2 'a replay applies no filter' pgs replay --config job.json archive
    assert_stops 2 --filter pgs replay --filter rules.json archive

    pgs-replay archive | pgs-filter --tee file | pgs-archive masked
    rules '{mask: {"public.users.note": "null"}}'
    assert_stops 2 'no record of the rules' pgs replay masked
    assert_stops 2 'no record of the rules' pgs replay file
    assert_target "SELECT to_regclass('users') IS NULL" t

    rules
    pgs replay file
    pgs replay masked
    rm masked/.look
    pgs replay masked
    assert_target "TABLE users" "1||note"
}

@test "a sink that is given a filter refuses a stream that has had none" {
    PGS_FILTER='' capture
    pgs-replay archive >whole
    assert_stops 2 'has not been filtered' pgs-apply <whole
    assert_stops 2 'has not been filtered' pgs-json <whole
    assert_stops 2 'has not been filtered' pgs-archive second <whole
    assert_target "SELECT to_regclass('users') IS NULL" t
}

@test "a fanout's target has the fanout's filter, or is refused" {
    jq -n '{target: env.PGS_TARGET, filter: "rules.json"}' >target.json
    echo '{"omit": ["public.plain"]}' >other.json
    for filter in '' other.json; do
        PGS_FILTER=$filter assert_stops 2 'cannot have a filter of its own' \
            pgs fanout --until now archive target.json
    done
    assert_no_slot
    pgs fanout --until now archive target.json
    assert_target "TABLE users" "1||note"
}

@test "a command that leaves its work to a running job refuses rules that the job does not have" {
    jq '.mask["public.users.note"] = "null"' rules.json >other.json
    sync_job
    command_start run
    wait_until slot_is_active
    for command in verify cutover 'resync users'; do
        # shellcheck disable=SC2086
        assert_stops 2 'is not running under the rules' pgs $command --filter other.json
    done
    cp other.json rules.json
    pgs resync users
    assert_target "TABLE users" "1||"
    job_stop
}

@test "a filter file of the first version masks as it did" {
    source_sql "CREATE SCHEMA audit; CREATE TABLE audit.trail (id int PRIMARY KEY);
        ALTER TABLE users ADD password text DEFAULT 'secret', ADD nickname text DEFAULT 'nick'"
    sync_job --filter "$PROJECT/tests/compatibility/version-1/rules.json"
    assert_target "SELECT *, to_regclass('audit.trail') FROM people" "1||x|nick|"
}

@test "an archive that has lost its last look takes no column on trust" {
    capture
    rm archive/.look
    source_sql "ALTER TABLE plain ADD ssn text DEFAULT 'secret'"
    assert_stops 5 'may be new' capture
    run -1 grep -ra secret archive
}
