# shellcheck shell=bash
# A job whose roles are no superusers: "app" owns each database. A version 14 target takes one.

plain_begin() { # [ATTRIBUTE...]: of the target's role
    local role=app$BATS_TEST_NUMBER
    source_sql "CREATE ROLE $role LOGIN REPLICATION; ALTER DATABASE $PGS_JOB OWNER TO $role"
    target_sql "CREATE ROLE $role LOGIN $*; ALTER DATABASE $PGS_JOB OWNER TO $role"
    if (($(server_major "$TARGET_URL") >= 15)); then
        target_sql "GRANT SET ON PARAMETER session_replication_role TO $role"
    else
        target_sql "ALTER ROLE $role SUPERUSER"
    fi
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "$role")
    PGS_TARGET=$(cluster_url "$TARGET_DIR" "$PGS_JOB" "$role")
    export PGS_SOURCE PGS_TARGET
}

# Run a script on the source as the application does.
app_sql() { # [SCRIPT]
    sql "$PGS_SOURCE" "$@"
}
