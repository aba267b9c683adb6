#!/usr/bin/env bats
# Large sets: how they are ordered and divided, and the batch that is read while one is applied.

load lib/harness

setup() {
    test_begin
    source_sql "CREATE TABLE numbered (id int PRIMARY KEY, n int);
        CREATE TABLE named (id text PRIMARY KEY, n int);
        CREATE TABLE seats (id int PRIMARY KEY, place int UNIQUE);
        INSERT INTO numbered SELECT n, 0 FROM generate_series(-2500, 2500) n;
        INSERT INTO named SELECT substr(md5(n::text), 1, 8 + n % 9), 0 FROM generate_series(1, 3000) n;
        INSERT INTO named VALUES ('', 0), ('7', 0), (repeat('9', 30), 0), ('é', 0);
        INSERT INTO seats SELECT n, n FROM generate_series(1, 600) n"
    sync_job
}

capture() { # BATCH_SIZE
    pgs-stream --until now | pgs-decode >changes
    pgs-batch --batch-size "$1" <changes >batched
}

@test "rows go in the order of their keys, unless a unique value passes from one to the next" {
    source_sql "DO \$\$ DECLARE r record; BEGIN
        FOR r IN SELECT id FROM numbered ORDER BY md5(id::text) LOOP
            UPDATE numbered SET n = id * 3 WHERE id = r.id;
        END LOOP;
        FOR i IN REVERSE 600..1 LOOP
            UPDATE seats SET place = place + 1 WHERE id = i;
        END LOOP; END \$\$;
        UPDATE named SET n = hashtext(id) WHERE id < 'c' OR id = 'é';
        DELETE FROM named WHERE n = 0"
    capture 64MB

    run -0 pgs-apply --readers 0 <batched
    assert_contains "$output" " 0 in order"
    assert_same
    assert_target "SELECT count(*) FILTER (WHERE id < before) < 25 FROM (SELECT id,
        lag(id) OVER (ORDER BY ctid) AS before FROM numbered WHERE id > 0) t" t
}

@test "a batch that fails or is cut short loses nothing of the one that was read meanwhile" {
    source_sql "DO \$\$ BEGIN FOR t IN 0..39 LOOP
        INSERT INTO numbered SELECT 10000 + t * 300 + k, t FROM generate_series(0, 299) k;
        COMMIT; END LOOP; END \$\$"
    capture 64kB
    target_sql "INSERT INTO numbered VALUES (10000 + 17 * 300 + 5, -1)"

    run -5 pgs-apply --batch-size 64kB <batched
    assert_contains "$output" "(id)=(15105)"
    assert_target "SELECT count(*), max(n) FROM numbered WHERE id >= 10000 AND n >= 0" "5100|16"

    target_sql "DELETE FROM numbered WHERE n = -1"
    run -6 pgs-apply --batch-size 64kB < <(head -c -100 batched)
    assert_target "SELECT count(*), max(n) FROM numbered WHERE id >= 10000" "11700|38"

    run -0 pgs-apply --batch-size 64kB <batched
    assert_same
}

@test "a trigger that is made on the target under a running job sees every change" {
    job_start --log-level debug
    for n in {1..7}; do
        source_sql "UPDATE numbered SET n = $n WHERE id = 1"
        wait_until target_returns "SELECT n FROM numbered WHERE id = 1" "$n"
    done
    job_logged "'now'::timestamptz"

    target_sql "CREATE TABLE seen (n int); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO public.seen VALUES (NEW.n); RETURN NEW; END';
        CREATE TRIGGER note AFTER UPDATE ON numbered FOR EACH ROW EXECUTE FUNCTION note();
        ALTER TABLE numbered ENABLE ALWAYS TRIGGER note"
    source_sql "BEGIN; UPDATE numbered SET n = 8 WHERE id = 1; UPDATE numbered SET n = 9 WHERE id = 1; COMMIT"
    wait_until target_returns "SELECT n FROM numbered WHERE id = 1" 9
    assert_target "SELECT array_agg(n ORDER BY n) FROM seen" "{8,9}"
    job_stop
}
