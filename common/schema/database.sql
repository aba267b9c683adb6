-- Part of catalog.sql: whole only a cutover carries of the database itself, as a description's properties.
SELECT jsonb_build_object('owner', jsonb_build_object('set', format('ALTER %s OWNER TO %s', whole, datdba::regrole)))
    || coalesce((
-- include rights.sql
    ), '{}')
    -- A cutover's fence is no setting of the database's own.
    || coalesce((SELECT jsonb_object_agg(concat('setting ', name, ' for ' || nullif(setrole, 0)::regrole),
            jsonb_build_object('unset', format('%s RESET %I', prefix, name),
                'set', format('%s SET %I TO %s', prefix, name, CASE WHEN name ~
                    '^(search_path|temp_tablespaces|oauth_validator_libraries|\w+_preload_libraries)$'
                THEN coalesce((SELECT string_agg(quote_literal(coalesce(replace(m[1], '""', '"'), lower(m[2]))), ', ')
                    FROM regexp_matches(value, '"((?:[^"]|"")*)"|([^",\s]+)', 'g') m), $$''$$)
                ELSE quote_literal(value) END)))
        FROM pg_db_role_setting, pg_options_to_table(setconfig) AS setting (name, value),
            concat('ALTER ', 'ROLE ' || nullif(setrole, 0)::regrole || ' IN ', whole) prefix
        WHERE setdatabase = db.oid AND (name <> 'default_transaction_read_only' OR setrole <> 0)), '{}')
FROM pg_database db, format('DATABASE %I', $5::text) whole, LATERAL (SELECT jsonb_build_object('rights',
    jsonb_build_array(jsonb_build_object('acl', datacl, 'usual', acldefault('d', datdba), 'owner', datdba,
        'on', 'ON ' || whole)))) AS object (fields)
WHERE datname = current_database()
