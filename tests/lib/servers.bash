# shellcheck shell=bash
# A source and a target server, databases on them, and SQL. Needs PROJECT and cluster.sh.

# Forget the caller's settings, so that nothing can reach a server that is not ours.
environment_isolate() {
    local name
    for name in $(compgen -e PG); do
        [[ $name == PGS_TEST_* ]] || unset "$name"
    done
    export PGHOST=/nonexistent PGPASSFILE=/nonexistent
    SOURCE_BIN=${PGS_TEST_SOURCE_BIN:-$(cluster_default_bindir)} || return
    TARGET_BIN=${PGS_TEST_TARGET_BIN:-$SOURCE_BIN}
    export SOURCE_BIN TARGET_BIN PATH=$PROJECT/build/bin:$TARGET_BIN:$PATH
}

# Copying a server is quicker than making one. Each side has its own model, and so its own identity.
server_start() { # DIR BINDIR [SETTING=VALUE...]
    local model=${PGS_TEST_MODELS:-}/${1##*/}${2//\//-}
    if [[ -n ${PGS_TEST_MODELS:-} ]]; then
        (flock 9 && { [[ -f $model/bindir ]] || cluster_make "$model" "$2"; }) 9>"$model.lock" || return
        cp -a "$model" "$1" || return
    fi
    cluster_start "$@"
}

# Sets SOURCE_DIR and TARGET_DIR. Further servers made in SERVERS are removed along with them.
# shellcheck disable=SC2120 # most suites need no settings
servers_start() { # [SETTING=VALUE...]
    local settings=(fsync=off max_prepared_transactions=8 "$@") starting status=0
    environment_isolate || return
    SERVERS=$(cluster_tempdir) || return
    export SERVERS SOURCE_DIR=$SERVERS/source TARGET_DIR=$SERVERS/target
    server_start "$SOURCE_DIR" "$SOURCE_BIN" "${settings[@]}" &
    starting=$!
    server_start "$TARGET_DIR" "$TARGET_BIN" "${settings[@]}" || status=$?
    wait "$starting" && return "$status"
}

servers_stop() {
    local version_file
    [[ -n ${SERVERS:-} ]] || return 0
    for version_file in "$SERVERS"/*/PG_VERSION; do
        cluster_remove "${version_file%/*}"
    done
    rm -rf "$SERVERS"
}

database_create() { # SERVER_DIR NAME [ENCODING]
    local options="TEMPLATE template0"
    [[ -z ${3:-} ]] || options+=" ENCODING '$3' LOCALE 'C'"
    sql "$(cluster_url "$1")" "CREATE DATABASE $2 $options"
}

# Make a database on each side, and point the job, which takes the same name, at them.
databases_create() { # NAME [SOURCE_ENCODING [TARGET_ENCODING]]
    database_create "$SOURCE_DIR" "$1" "${2:-}" || return
    database_create "$TARGET_DIR" "$1" "${3:-}" || return
    # Tests may change the job's settings; source_sql and target_sql stay the superuser's.
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" "$1")
    TARGET_URL=$(cluster_url "$TARGET_DIR" "$1")
    export PGS_SOURCE=$SOURCE_URL PGS_TARGET=$TARGET_URL PGS_JOB=$1
}

# Whatever a test sets on its database, both sides print a value in the same way.
SQL_OPTIONS="-c DateStyle=ISO,MDY -c IntervalStyle=postgres -c TimeZone=UTC -c bytea_output=hex \
    -c extra_float_digits=3 -c search_path=public -c client_min_messages=error \
    -c statement_timeout=0 -c idle_in_transaction_session_timeout=0 \
    -c default_transaction_read_only=off -c quote_all_identifiers=off"

# Run a script, from the argument or else stdin. Each statement commits on its own.
sql() { # URL [SCRIPT]
    if (($# > 1)); then
        sql "$1" <<<"$2"
    else
        PGOPTIONS=$SQL_OPTIONS PGCLIENTENCODING=${SQL_ENCODING:-UTF8} \
            psql --no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1 "$1"
    fi
}

source_sql() { # [SCRIPT]
    sql "$SOURCE_URL" "$@"
}

target_sql() { # [SCRIPT]
    sql "$TARGET_URL" "$@"
}

server_major() { # URL
    sql "$1" "SELECT current_setting('server_version_num')::int / 10000"
}

# Print a line for each table: its name, its row count, and a digest of its rows in any order.
contents() { # URL
    sql "$1" <<'SQL'
SELECT format($$SELECT %L, count(*), sum(hashtextextended(ROW(whole.*)::text, 0)::numeric)
                FROM ONLY %s AS whole$$, oid::regclass, oid::regclass)
FROM pg_class
WHERE relkind = 'r' AND relpersistence = 'p'
  AND relnamespace::regnamespace::text !~ '^(pg_.*|information_schema|pgs)$'
ORDER BY convert_to(oid::regclass::text, 'UTF8') \gexec
SQL
}

# A slot or a prepared transaction that is left over would hold up the next test.
slots_drop() {
    local url database gid
    url=$(cluster_url "$SOURCE_DIR")
    sql "$url" "SELECT database, quote_literal(gid) FROM pg_prepared_xacts" |
        while IFS='|' read -r database gid; do
            sql "$(cluster_url "$SOURCE_DIR" "$database")" "ROLLBACK PREPARED $gid"
        done
    wait_until sql "$url" "
        SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
        WHERE datname <> 'postgres' AND backend_type IN ('client backend', 'walsender');
        SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
        WHERE slot_type = 'logical'" >/dev/null
}
