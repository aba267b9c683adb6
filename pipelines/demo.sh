#!/usr/bin/env bash
# The whole job on two throwaway servers: copy a database under writes, follow it through a schema
# change, compare.
set -euo pipefail

here=$(dirname "$0")
# shellcheck source=pipelines/lib/cluster.sh
source "$here/lib/cluster.sh"

bindir=$(cluster_default_bindir) || exit 3
PATH=$PATH:$bindir

# Settings that are meant for a real job or a real server must not steer this one.
for name in $(compgen -e PG); do
    [[ $name == PGS_PIPELINES || $name == PGS_LOG_* ]] || unset "$name"
done

clean_up() {
    trap '' INT TERM
    for pid in $(jobs -p); do
        kill "$pid" 2>/dev/null || true
    done
    wait
    cluster_remove "$servers/source"
    cluster_remove "$servers/target"
    rmdir "$servers"
    echo "Both servers are stopped and removed."
}

sql() { # URL <SCRIPT
    psql --no-psqlrc --quiet --no-align --tuples-only --set ON_ERROR_STOP=1 "$1"
}

write_for() { # SECONDS
    pgbench --no-vacuum --client 2 --rate 1000 --time "$1" --file "$here/demo/writes.sql" \
        "$PGS_SOURCE" >/dev/null
}

is_streaming() {
    [[ $(sql "$PGS_SOURCE" <<<"SELECT state FROM pg_stat_replication") == streaming ]]
}

has_followed() {
    [[ $(sql "$PGS_TARGET" <<<"SELECT to_regclass('orders_by_channel') IS NOT NULL") == t ]]
}

servers=$(cluster_tempdir)
trap clean_up EXIT
trap 'exit 0' INT TERM

echo "Starting two throwaway servers on loopback."
cluster_start "$servers/source" "$bindir" fsync=off
cluster_start "$servers/target" "$bindir" fsync=off
PGS_SOURCE=$(cluster_url "$servers/source")
PGS_TARGET=$(cluster_url "$servers/target")
export PGS_SOURCE PGS_TARGET
sql "$PGS_SOURCE" <"$here/demo/schema.sql"

echo "Copying and following the source, while pgbench writes to it:"
echo "  pgs run --source $PGS_SOURCE --target $PGS_TARGET"
pgs-supervise run &
job=$!
until is_streaming; do
    kill -0 "$job" 2>/dev/null || exit 1 # it has said why
    write_for 1
done
write_for 1

echo "Changing the source's schema, which the target follows:"
sed -n '/^--/!s/^/  /p' "$here/demo/migration.sql"
sql "$PGS_SOURCE" <"$here/demo/migration.sql"
until has_followed; do
    kill -0 "$job" 2>/dev/null || exit 1
    write_for 1
done
echo "The target has the new column and its index."
write_for 1

echo "Stopping the job, then resuming it to catch up:"
echo "  pgs run --until now"
kill "$job"
wait "$job"
pgs-supervise run --until now

on_source=$(sql "$PGS_SOURCE" <"$here/demo/digest.sql")
on_target=$(sql "$PGS_TARGET" <"$here/demo/digest.sql")
printf 'Source:\n%s\nTarget:\n%s\n' "$on_source" "$on_target"
if [[ $on_source != "$on_target" ]]; then
    echo "The two sides differ." >&2
    exit 5
fi
echo "Both sides are equal."
