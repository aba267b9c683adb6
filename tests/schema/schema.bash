# shellcheck shell=bash
# What the suites on schema changes share.

# shellcheck disable=SC2034 # for the suites
COLUMNS_SQL="SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull,
        pg_get_expr(adbin, adrelid)
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped
        AND relnamespace::regnamespace::text !~ '^(pg|information_schema)' ORDER BY 1, 2"

dump_schema() { # URL
    pg_dump --schema-only --no-publications --exclude-schema 'pgs*' "$1" |
        sed -E '/^(CREATE EVENT TRIGGER pgs_ddl|ALTER EVENT TRIGGER pgs_ddl|--|\\(un)?restrict|$)/d
            /EXECUTE FUNCTION pgs_ddl/d'
}

assert_same_schema() {
    dump_schema "$SOURCE_URL" >source.sql
    dump_schema "$TARGET_URL" >target.sql
    grep -q 'CREATE TABLE' source.sql
    diff -u source.sql target.sql
}
