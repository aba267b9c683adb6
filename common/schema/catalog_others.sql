-- Part of catalog.sql: the database itself, and the objects that are no part of a relation.
SELECT 'pg_database', d.oid, 0, 0, key, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, NULL, NULL,
    datdba, datacl, 'd',
    -- A cutover's fence is no setting of the database's own.
    (SELECT jsonb_object_agg(concat('setting ', name, ' for ' || nullif(setrole, 0)::regrole),
            ARRAY[format('%s SET %I TO %s', prefix, name, CASE WHEN name ~
                    '^(search_path|temp_tablespaces|oauth_validator_libraries|\w+_preload_libraries)$'
                THEN coalesce((SELECT string_agg(quote_literal(coalesce(replace(m[1], '""', '"'), lower(m[2]))), ', ')
                    FROM regexp_matches(value, '"((?:[^"]|"")*)"|([^",\s]+)', 'g') m), $$''$$)
                ELSE quote_literal(value) END), format('%s RESET %I', prefix, name)])
        FROM pg_db_role_setting, pg_options_to_table(setconfig) AS setting (name, value),
            concat('ALTER ', 'ROLE ' || nullif(setrole, 0)::regrole || ' IN ', key) prefix
        WHERE setdatabase = d.oid AND (name <> 'default_transaction_read_only' OR setrole <> 0))
FROM pg_database d, format('DATABASE %I', $2::text) key WHERE datname = current_database()

UNION ALL SELECT 'pg_namespace', oid, 0, 1, key, NULL, NULL, nspname, NULL, NULL, NULL, '',
    'CREATE ' || key, 'DROP ' || key, NULL, nspowner, nspacl, 'n', NULL
FROM pg_namespace, format('SCHEMA %I', nspname) key WHERE oid IN (SELECT oid FROM space)

-- Its version is the server's business: a newer server may not have the older one.
UNION ALL SELECT 'pg_extension', oid, 0, 2, key, NULL, NULL, NULL, NULL, NULL, NULL, '',
    format('CREATE %s SCHEMA %s', key, extnamespace::regnamespace), 'DROP ' || key, NULL, NULL, NULL, NULL,
    jsonb_build_object('schema', ARRAY[format('ALTER %s SET SCHEMA %s', key, extnamespace::regnamespace), NULL])
FROM pg_extension, format('EXTENSION %I', extname) key

UNION ALL SELECT part.* FROM pg_type t JOIN space n ON n.oid = typnamespace,
    format('%s %I.%I', CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, nspname, typname) key,
LATERAL (
    SELECT 'pg_type', t.oid, 0, 3, key, NULL, NULL, nspname, typname, NULL, NULL,
        concat(typtype, CASE WHEN typtype <> 'e' THEN body END), 'CREATE ' || key || ' AS ' || body,
        'DROP ' || key, NULL, typowner, typacl, 'T',
        jsonb_build_object(
            'list of labels', CASE typtype WHEN 'e' THEN ARRAY[NULL, NULL, NULL, body] END,
            'default', CASE WHEN typdefaultbin IS NOT NULL THEN ARRAY[
                format('ALTER %s SET DEFAULT %s', key, pg_get_expr(typdefaultbin, 0)),
                format('ALTER %s DROP DEFAULT', key)] END,
            'NOT NULL', CASE WHEN typnotnull THEN
                ARRAY[format('ALTER %s SET NOT NULL', key), format('ALTER %s DROP NOT NULL', key)] END)
    FROM (SELECT CASE typtype
        WHEN 'e' THEN (SELECT format('ENUM (%s)', string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder))
            FROM pg_enum WHERE enumtypid = t.oid)
        WHEN 'd' THEN concat(format_type(typbasetype, typtypmod), ' COLLATE ' || nullif(typcollation,
            (SELECT b.typcollation FROM pg_type b WHERE b.oid = t.typbasetype))::regcollation)
        WHEN 'r' THEN (SELECT format('RANGE (subtype = %s%s%s)', rngsubtype::regtype,
                ', collation = ' || nullif(nullif(rngcollation, 0), 100)::regcollation,
                ', subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc)
            FROM pg_range WHERE rngtypid = t.oid) END) AS text (body)

    -- A label goes before the next that is older than itself, and so is there already.
    UNION ALL SELECT 'pg_enum', e.oid, 0, 8, format('LABEL %L OF %s', enumlabel, key), key, key, NULL, NULL,
        NULL, NULL, '', format('ALTER %s ADD VALUE %L%s', key, enumlabel,
            (SELECT ' BEFORE ' || quote_literal(enumlabel) FROM pg_enum WHERE enumtypid = t.oid
                AND enumsortorder > e.enumsortorder AND oid < e.oid ORDER BY enumsortorder LIMIT 1)),
        NULL, NULL, NULL, NULL, NULL, NULL
    FROM pg_enum e WHERE enumtypid = t.oid

    UNION ALL SELECT 'pg_constraint', oid, 0, 11, format('CONSTRAINT %I ON %s', conname, key), key, NULL, NULL,
        NULL, NULL, NULL, NULL, format('ALTER %s ADD CONSTRAINT %I %s', key, conname, pg_get_constraintdef(oid)),
        format('ALTER %s DROP CONSTRAINT %I', key, conname),
        format('CREATE DOMAIN pg_temp.probe AS %s; ALTER DOMAIN pg_temp.probe ADD %s',
            typbasetype::regtype, pg_get_constraintdef(oid)), NULL, NULL, NULL, NULL
    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'
) part WHERE typtype IN ('b', 'd', 'e', 'r') AND typarray <> 0 AND NOT EXISTS (SELECT FROM pg_depend
    WHERE classid = t.tableoid AND objid = t.oid AND deptype = 'e')

UNION ALL SELECT 'pg_proc', p.oid, 0, 4, key, NULL, NULL, nspname, proname, NULL, NULL,
    CASE prokind WHEN 'a' THEN make
        ELSE concat(pg_get_function_identity_arguments(p.oid), ' ', pg_get_function_result(p.oid)) END,
    make, 'DROP ' || key, NULL, proowner, proacl, 'f',
    jsonb_build_object('definition', CASE WHEN prokind <> 'a' THEN ARRAY[make, NULL,
        overlay(make PLACING 'pg_temp.' || quote_ident(proname) FROM strpos(make, handle) FOR length(handle))] END)
FROM pg_proc p JOIN space n ON n.oid = pronamespace, format('%I.%I', nspname, proname) handle,
    format('%s %s(%s)', CASE prokind WHEN 'p' THEN 'PROCEDURE' WHEN 'a' THEN 'AGGREGATE' ELSE 'FUNCTION' END,
        handle, CASE WHEN prokind = 'a' AND pronargs = 0 THEN '*' ELSE oidvectortypes(proargtypes) END) key,
    LATERAL (SELECT CASE WHEN prokind <> 'a' THEN rtrim(pg_get_functiondef(p.oid), E'\n') ELSE (
        SELECT format('CREATE AGGREGATE %s(%s) (%s)', handle,
            coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
            concat_ws(', ', 'sfunc = ' || aggtransfn, 'stype = ' || aggtranstype::regtype,
                'initcond = ' || quote_literal(agginitval), 'finalfunc = ' || nullif(aggfinalfn::oid, 0)::regproc,
                CASE WHEN aggfinalextra THEN 'finalfunc_extra' END,
                'combinefunc = ' || nullif(aggcombinefn::oid, 0)::regproc,
                'serialfunc = ' || nullif(aggserialfn::oid, 0)::regproc,
                'deserialfunc = ' || nullif(aggdeserialfn::oid, 0)::regproc,
                'msfunc = ' || nullif(aggmtransfn::oid, 0)::regproc,
                'minvfunc = ' || nullif(aggminvtransfn::oid, 0)::regproc,
                'mstype = ' || nullif(aggmtranstype, 0)::regtype, 'minitcond = ' || quote_literal(aggminitval),
                'mfinalfunc = ' || nullif(aggmfinalfn::oid, 0)::regproc,
                CASE aggkind WHEN 'h' THEN 'hypothetical' END,
                CASE proparallel WHEN 's' THEN 'parallel = safe' WHEN 'r' THEN 'parallel = restricted' END))
        FROM pg_aggregate WHERE aggfnoid = p.oid) END OFFSET 0) AS text (make)

-- The rarer kinds. One without a `body` is known by its name alone, and has no SQL to make it.
UNION ALL SELECT class::regclass::text, id, 0, rank, key, NULL, NULL, n.nspname, i.name, NULL, NULL,
    concat(body), 'CREATE ' || coalesce(head, key) || ' ' || body, 'DROP ' || key, NULL, owner, acl, acl_kind, properties
FROM (
    SELECT tableoid, oid, 3, collnamespace, collowner, NULL::aclitem[], NULL, NULL, NULL::jsonb,
        format('(provider = %s, deterministic = %s, %s)',
            CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END, collisdeterministic::text,
            CASE collprovider WHEN 'c' THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
            ELSE format('locale = %L', coalesce(j->>'colllocale', j->>'colliculocale', collcollate)) END)
    FROM pg_collation c, to_jsonb(c) j WHERE oid >= 16384
    UNION ALL SELECT tableoid, oid, 4, oprnamespace, oprowner, NULL, NULL,
        format('OPERATOR %s.%s', oprnamespace::regnamespace, oprname), NULL,
        format('(%s)', concat_ws(', ', 'function = ' || oprcode, 'leftarg = ' || nullif(oprleft, 0)::regtype,
            'rightarg = ' || oprright::regtype, 'restrict = ' || nullif(oprrest::oid, 0)::regproc,
            'join = ' || nullif(oprjoin::oid, 0)::regproc, CASE WHEN oprcanhash THEN 'hashes' END,
            CASE WHEN oprcanmerge THEN 'merges' END)) FROM pg_operator
    UNION ALL SELECT tableoid, oid, 4, NULL, NULL, NULL, NULL, NULL, NULL,
        concat(CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure
                WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
            CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END) FROM pg_cast
    UNION ALL SELECT d.tableoid, d.oid, 3, dictnamespace, dictowner, NULL, NULL, NULL, NULL,
        format('(template = %s.%I%s)', tmplnamespace::regnamespace, tmplname, ', ' || dictinitoption)
    FROM pg_ts_dict d JOIN pg_ts_template t ON t.oid = dicttemplate
    UNION ALL SELECT c.tableoid, c.oid, 4, cfgnamespace, cfgowner, NULL, NULL, NULL,
        (SELECT jsonb_object_agg('mapping for ' || alias, ARRAY[
                format('%1$s DROP MAPPING IF EXISTS FOR %2$I; %1$s ADD MAPPING FOR %2$I WITH %3$s', prefix, alias, list),
                format('%s DROP MAPPING FOR %I', prefix, alias)])
            FROM ts_token_type(cfgparser), concat('ALTER TEXT SEARCH CONFIGURATION ', c.oid::regconfig) prefix,
                LATERAL (SELECT string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno)
                    FROM pg_ts_config_map WHERE mapcfg = c.oid AND maptokentype = tokid) AS text (list)
            WHERE list IS NOT NULL),
        format('(parser = %s.%I)', prsnamespace::regnamespace, prsname)
    FROM pg_ts_config c JOIN pg_ts_parser p ON p.oid = cfgparser WHERE c.oid >= 16384
    UNION ALL SELECT s.tableoid, s.oid, 3, NULL, srvowner, srvacl, 'S', NULL, NULL,
        concat('FOREIGN DATA WRAPPER ', quote_ident(fdwname), (SELECT ' OPTIONS (' || string_agg(
            format('%I %L', option_name, option_value), ', ' ORDER BY option_name) || ')'
            FROM pg_options_to_table(srvoptions)))
    FROM pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
    UNION ALL SELECT e.tableoid, e.oid, 14, pronamespace, evtowner, NULL, NULL, NULL,
        jsonb_build_object('firing', CASE WHEN evtenabled <> 'O' THEN ARRAY[
            format('ALTER EVENT TRIGGER %I %s', evtname, CASE evtenabled WHEN 'D' THEN 'DISABLE'
                WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END),
            format('ALTER EVENT TRIGGER %I ENABLE', evtname)] END),
        format('ON %I %sEXECUTE FUNCTION %s', evtevent, (SELECT 'WHEN tag IN (' || string_agg(
            quote_literal(tag), ', ') || ') ' FROM unnest(evttags) tag), evtfoid::regprocedure)
    FROM pg_event_trigger e JOIN pg_proc p ON p.oid = evtfoid
    UNION ALL SELECT class, id, 4, schema, owner, NULL, NULL, NULL, NULL, NULL FROM (
        SELECT tableoid, oid, opcnamespace, opcowner FROM pg_opclass
        UNION ALL SELECT tableoid, oid, opfnamespace, opfowner FROM pg_opfamily
        UNION ALL SELECT tableoid, oid, connamespace, conowner FROM pg_conversion
        UNION ALL SELECT tableoid, oid, prsnamespace, NULL FROM pg_ts_parser
        UNION ALL SELECT tableoid, oid, tmplnamespace, NULL FROM pg_ts_template
        UNION ALL SELECT tableoid, oid, NULL, fdwowner FROM pg_foreign_data_wrapper
        UNION ALL SELECT tableoid, oid, NULL, lanowner FROM pg_language
        UNION ALL SELECT tableoid, oid, NULL, NULL FROM pg_transform
        UNION ALL SELECT tableoid, oid, NULL, NULL FROM pg_am) AS named (class, id, schema, owner)
) AS rare (class, id, rank, schema, owner, acl, acl_kind, head, properties, body)
    LEFT JOIN space n ON n.oid = rare.schema, pg_identify_object(class, id, 0) i,
    concat(upper(replace(i.type, '-', ' ')), ' ', identity) key
WHERE id >= 16384 AND (rare.schema IS NULL OR n.oid IS NOT NULL)

-- Default privileges for a whole database start from the built-in ones, and a schema's from none.
UNION ALL SELECT 'pg_default_acl', d.oid, 0, 14, format('DEFAULT PRIVILEGES %s: %s for %s', whose, what, who),
    NULL, NULL, NULL, NULL, NULL, NULL, NULL, CASE WHEN held THEN give ELSE take END,
    CASE WHEN held THEN take ELSE give END, NULL, NULL, NULL, NULL, NULL
FROM pg_default_acl d, LATERAL (
        SELECT grantee, privilege_type, bool_or(held) AS held, bool_or(is_grantable) AS option
        FROM (VALUES (true, defaclacl), (false, CASE defaclnamespace WHEN 0 THEN
                acldefault(translate(defaclobjtype::text, 'S', 's')::"char", defaclrole) END)) AS list (held, items),
            aclexplode(nullif(items, '{}'))
        GROUP BY 1, 2 HAVING count(DISTINCT held) = 1) r,
    concat('FOR ROLE ', defaclrole::regrole, ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace) whose,
    concat(privilege_type, ' ON ', CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES'
        WHEN 'f' THEN 'FUNCTIONS' WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END) what,
    coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') who,
    format('ALTER DEFAULT PRIVILEGES %s GRANT %s TO %s%s', whose, what, who,
        CASE WHEN option THEN ' WITH GRANT OPTION' END) give,
    format('ALTER DEFAULT PRIVILEGES %s REVOKE %s FROM %s', whose, what, who) take
WHERE who IS DISTINCT FROM quote_ident($3) AND (privilege_type <> 'MAINTAIN' OR $1::int >= 170000)
