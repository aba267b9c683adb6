#!/usr/bin/env bats
# Mirrored schema changes under a filter. All that the filter withholds has "secret" in it.

# bats file_tags=long

load files

setup() {
    test_begin
    export PGS_MASK_KEY=a-key-that-is-long-enough PGS_FILTER=rules.json
    source_sql "CREATE SCHEMA sales; CREATE SCHEMA audit;
        CREATE TABLE users (id int PRIMARY KEY, email text, phone text, secret_pin text, note text, old int);
        CREATE TABLE audit.secret_log (id serial PRIMARY KEY, who int);
        CREATE TABLE sales.orders (id int PRIMARY KEY, who int, log int);
        CREATE TABLE doomed (id int PRIMARY KEY);
        INSERT INTO users VALUES (1, 'secret', 'secret', 'secret', 'note');
        INSERT INTO audit.secret_log (who) VALUES (1); INSERT INTO sales.orders VALUES (1, 1, 1)"
    rules
}

rules() { # [JQ_FILTER]
    jq -n '{omit: ["audit.*", "*.*.secret_pin"], keep: ["*.*.*"],
        rename: {sales: "shop", "public.users": "crm.people"},
        mask: {"public.users.email": "hash", "public.users.phone": "null"}} | '"${1-.}" >rules.json
}

assert_relations() { # NAMES
    assert_target "SELECT string_agg(name, ' ' ORDER BY name COLLATE \"C\") FROM pg_class,
        concat(relnamespace::regnamespace, '.', relname) name WHERE name ~ '^(public|shop|crm|audit|sales)\.'
        AND name !~ 'pkey'" "$1"
}

assert_withheld() { # PATH
    assert_equal "$(grep -rahoP '.{0,10}secret.{0,10}' "$1" | tr -d '\0')" ''
}

add_objects() {
    source_sql "CREATE INDEX by_note ON users (note); CREATE INDEX secret_index ON users (secret_pin);
        CREATE UNIQUE INDEX by_email ON users (email); CREATE UNIQUE INDEX by_phone ON users (phone);
        ALTER TABLE users ADD CHECK (email <> 'secret!'), ADD CHECK (secret_pin <> ''), ADD CHECK (note <> ''),
            ALTER phone SET NOT NULL, ALTER secret_pin SET DEFAULT 'secret', ALTER note SET DEFAULT 'none',
            ADD digits int GENERATED ALWAYS AS (length(secret_pin)) STORED;
        CREATE INDEX by_digits ON users (digits);
        CREATE STATISTICS secret_statistics ON id, secret_pin FROM users;
        CREATE SEQUENCE pins OWNED BY users.secret_pin;
        COMMENT ON COLUMN users.secret_pin IS 'secret'; COMMENT ON TABLE audit.secret_log IS 'secret';
        COMMENT ON COLUMN users.note IS 'free text';
        ALTER TABLE sales.orders ADD FOREIGN KEY (who) REFERENCES users,
            ADD FOREIGN KEY (log) REFERENCES audit.secret_log;
        CREATE POLICY logged ON sales.orders USING (who IN (SELECT who FROM audit.secret_log));
        CREATE VIEW notes AS SELECT u.id, u.email, u.note FROM users u JOIN sales.orders o ON o.who = u.id;
        CREATE VIEW vips AS SELECT id FROM users WHERE secret_pin = 'secret';
        CREATE VIEW top_vips AS SELECT id FROM vips; COMMENT ON VIEW vips IS 'secret';
        CREATE MATERIALIZED VIEW entries AS SELECT who FROM audit.secret_log; CREATE INDEX ON entries (who);
        CREATE FUNCTION latest() RETURNS SETOF audit.secret_log LANGUAGE sql AS 'TABLE audit.secret_log';
        CREATE FUNCTION audit.stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
        CREATE TRIGGER stamp BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION audit.stamp();
        CREATE TRIGGER guard BEFORE UPDATE OF secret_pin ON users FOR EACH ROW EXECUTE FUNCTION audit.stamp();
        CREATE TRIGGER instead INSTEAD OF INSERT ON vips FOR EACH ROW EXECUTE FUNCTION audit.stamp();
        INSERT INTO users VALUES (2, 'secret2', 'secret2', 'secret', 'second')"
}

assert_has_objects() {
    assert_relations "crm.by_email crm.by_note crm.people public.doomed public.notes public.pins shop.orders"
    assert_target "SELECT conname FROM pg_constraint WHERE contype IN ('c', 'f')
            AND conrelid IN ('crm.people'::regclass, 'shop.orders'::regclass) ORDER BY 1;
        SELECT tgname FROM pg_trigger WHERE NOT tgisinternal;
        SELECT col_description('crm.people'::regclass, attnum) FROM pg_attribute
            WHERE attrelid = 'crm.people'::regclass AND attname = 'note';
        SELECT id, length(email), phone, note FROM crm.people ORDER BY id; SELECT note FROM notes" \
        $'orders_who_fkey\nusers_note_check\nstamp\nfree text\n1|32||note\n2|32||second\nnote'
}

rename_and_drop() {
    source_sql "ALTER TABLE users RENAME note TO remark; ALTER TABLE users DROP old;
        ALTER TABLE sales.orders RENAME TO purchases; ALTER INDEX by_note RENAME TO by_remark;
        DROP TABLE doomed; DROP VIEW top_vips; ALTER VIEW vips RENAME TO friends;
        ALTER TABLE audit.secret_log RENAME TO secret_trail; ALTER TABLE audit.secret_trail ADD what text;
        CREATE OR REPLACE VIEW notes AS SELECT id, email, remark AS note FROM users WHERE secret_pin <> '';
        UPDATE users SET remark = 'later', email = 'secret' || id || id; INSERT INTO sales.purchases VALUES (2, 2, 1)"
}

assert_renamed_and_dropped() {
    assert_relations "crm.by_email crm.by_remark crm.people public.pins shop.purchases"
    assert_target "SELECT to_jsonb(p) - 'email' FROM crm.people p WHERE id = 2; SELECT count(*) FROM shop.purchases" \
        $'{"id": 2, "phone": null, "remark": "later"}\n2'
}

follows_changes() { # COMMAND...
    "$@"
    add_objects
    run -0 "$@"
    assert_contains "$output" 'left out VIEW "vips"' 'left out a change to INDEX "by_digits"'
    assert_has_objects
    rename_and_drop
    "$@"
    assert_renamed_and_dropped
}

@test "a run follows all that does not need what is withheld" {
    follows_changes sync_job --tee tee
    assert_withheld tee
    pgs verify

    source_sql "ALTER TABLE users DROP secret_pin CASCADE; DROP TABLE audit.secret_trail CASCADE"
    sync_job
    assert_relations "crm.by_email crm.by_remark crm.people shop.purchases"
}

capture_and_replay() {
    capture
    replay
}

@test "so does a replay, of an archive that has none of it" {
    follows_changes capture_and_replay
    assert_withheld archive
}

@test "so does a fanout's target, and its archive builds the same at one go" {
    jq -n '{target: env.PGS_TARGET}' >target.json
    follows_changes pgs fanout --until now archive target.json
    assert_withheld archive
    target_sql "DROP SCHEMA pgs, crm, shop, audit, public CASCADE; CREATE SCHEMA public"
    replay
    assert_renamed_and_dropped
}

@test "so does an archive that is filtered afterwards" {
    PGS_FILTER='' capture
    add_objects
    PGS_FILTER='' capture
    pgs-replay archive | PGS_SOURCE='' pgs-filter | pgs-archive masked
    assert_withheld masked
    pgs replay masked
    assert_has_objects
}

@test "what a rule has held back comes when the rule goes" {
    sync_job
    add_objects
    sync_job
    rules 'del(.omit)'
    sync_job
    assert_same "TABLE top_vips ORDER BY id; SELECT count(*) FROM latest(); SELECT count(*) FROM pg_policy;
        SELECT indexname FROM pg_indexes WHERE indexname IN ('secret_index', 'by_digits') ORDER BY 1"
}

@test "a table goes where its rule says, whenever it is made and whatever it is then called" {
    rules '.later = ["public.leads"] | .rename["public.leads"] = "extra.leads"'
    sync_job
    source_sql "CREATE TABLE leads (id serial PRIMARY KEY); INSERT INTO leads DEFAULT VALUES"
    sync_job
    assert_target "TABLE extra.leads" 1
    source_sql "COMMENT ON SCHEMA public IS 'changed'; ALTER TABLE users RENAME old TO older;
        ALTER TABLE leads RENAME TO prospects; INSERT INTO prospects DEFAULT VALUES"
    sync_job
    assert_target "TABLE prospects ORDER BY id; SELECT count(older) FROM crm.people" $'1\n2\n0'
}

@test "a wildcard for columns leaves a type's attributes and a function's arguments alone" {
    sync_job
    source_sql "CREATE TYPE login AS (name text, secret_pin text);
        CREATE FUNCTION weigh(secret_pin text) RETURNS int RETURN length(secret_pin);
        ALTER TABLE doomed ADD login login; INSERT INTO doomed VALUES (1, '(a,bc)')"
    sync_job
    assert_same "SELECT login, weigh((login).secret_pin) FROM doomed"
}
