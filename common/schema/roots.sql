-- Part of describe.sql: the object that heads the family `chosen`.
SELECT family.id, root.kind, root.name::text, root.rank, chosen.id::int8, root.kind || ' ' || root.handle,
    jsonb_build_object('handle', root.handle,
        'schema', (SELECT nspname FROM pg_namespace WHERE oid = root.schema),
        'schema_id', root.schema::text,
        'alter', format('ALTER %s %s', root.kind, root.handle),
        'rename', format('ALTER %s %s RENAME TO ', root.kind, root.handle),
        'drop', format('DROP %s %s', root.kind, root.handle))
        || (SELECT jsonb_build_object('needs', jsonb_agg(need ORDER BY need),
                'parts_need', jsonb_agg(need ORDER BY need) FILTER (WHERE NOT own))
            FROM (SELECT coalesce(
                    (SELECT 'pg_extension/' || e.refobjid FROM pg_depend e WHERE e.deptype = 'e'
                        AND e.classid = d.refclassid AND e.objid = d.refobjid),
                    (SELECT concat(family_class::regclass, '/', h.family) FROM family_of h
                        WHERE class = d.refclassid AND id = d.refobjid), family.id), bool_or(own)
                FROM (SELECT chosen.class, chosen.id, true
                        UNION ALL SELECT classid, objid, classid = 'pg_attrdef'::regclass FROM pg_depend
                        WHERE refclassid = chosen.class AND refobjid = chosen.id AND deptype IN ('a', 'i')
                            AND ($2 OR classid = 'pg_attrdef'::regclass)) AS member (class, id, own),
                    LATERAL (SELECT * FROM pg_depend WHERE classid = member.class AND objid = member.id
                        AND (refobjid >= 16384 OR refobjid = 2200) AND refobjid <> chosen.id OFFSET 0) d
                GROUP BY 1) AS needs (need, own)) || root.fields
        || jsonb_build_object('rights', coalesce(nullif(root.fields->'rights', 'null'), '[]')
            || CASE WHEN root.acl IS NULL THEN '[]' ELSE jsonb_build_object('acl', root.acl,
                'usual', acldefault(root.acl_kind::"char", root.owner), 'owner', root.owner,
                'on', format('ON %s %s', CASE WHEN root.acl_kind = 'r' THEN 'TABLE'
                    WHEN root.kind = 'AGGREGATE' THEN 'FUNCTION' WHEN root.kind = 'SERVER'
                    THEN 'FOREIGN SERVER' ELSE root.kind END, replace(root.handle, '(*)', '()'))) END),
    coalesce(root.properties, '{}') || coalesce((SELECT jsonb_object_agg(name, property) FROM (
        SELECT 'owner', jsonb_build_object('set', ' OWNER TO ' || root.owner::regrole, 'optional', true)
            -- Whom initdb gives the schema "public" to is the server's business.
            WHERE root.owner IS NOT NULL
                AND NOT (chosen.id = 2200 AND root.owner IN (10, 'pg_database_owner'::regrole))
        UNION ALL SELECT 'option ' || option_name, jsonb_build_object(
            'set', format(' SET (%s = %L)', option_name, option_value),
            'unset', format(' RESET (%s)', option_name)) FROM pg_options_to_table(root.options)
        ) AS common (name, property)), '{}')
FROM (
    SELECT kind, relname, CASE relkind WHEN 'c' THEN 3 WHEN 'S' THEN 5 WHEN 'v' THEN 13
            WHEN 'm' THEN 13 ELSE 7 END,
        handle, relnamespace, relowner,
        CASE relkind WHEN 'c' THEN (SELECT typacl FROM pg_type WHERE oid = reltype) ELSE relacl END,
        CASE relkind WHEN 'S' THEN 's' WHEN 'c' THEN 'T' ELSE 'r' END,
        reloptions || ARRAY(SELECT 'toast.' || unnest(t.reloptions) FROM pg_class t
            WHERE t.oid = c.reltoastrelid),
        CASE WHEN relkind IN ('r', 'p', 'f') THEN jsonb_build_object(
            'create', concat('CREATE ', CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END,
                kind, ' ', handle),
            'tail', concat((SELECT ' INHERITS (' || string_agg(p.handle, ', ' ORDER BY inhseqno) || ')'
                    FROM pg_inherits JOIN rel p ON p.oid = inhparent
                    WHERE inhrelid = c.oid AND NOT c.relispartition),
                ' PARTITION BY ' || pg_get_partkeydef(c.oid),
                (SELECT ' USING ' || quote_ident(amname) FROM pg_am
                    WHERE oid = relam AND amname <> 'heap'),
                (SELECT concat(' SERVER ', quote_ident(srvname), (SELECT ' OPTIONS (' || string_agg(
                        format('%I %L', option_name, option_value), ', ') || ')'
                        FROM pg_options_to_table(ftoptions)))
                    FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
                    WHERE ftrelid = c.oid)),
            'parents', (SELECT jsonb_agg('pg_class/' || inhparent) FROM pg_inherits
                WHERE inhrelid = c.oid),
            'above', (SELECT jsonb_agg('pg_class/' || a::oid) FROM pg_partition_ancestors(c.oid) a
                WHERE a <> c.oid))
        WHEN relkind = 'c' THEN jsonb_build_object('create', 'CREATE TYPE ' || handle || ' AS',
            'tail', '')
        WHEN relkind = 'S' THEN jsonb_build_object('create', 'CREATE SEQUENCE ' || handle || options)
        ELSE jsonb_build_object('refers', true, 'create', format('CREATE %s %s AS %s%s', kind, handle,
            query, CASE relkind WHEN 'm' THEN ' WITH NO DATA' END)) END,
        jsonb_build_object(
            'query', CASE relkind WHEN 'v' THEN jsonb_build_object('made', true, 'names', true, 'set',
                format('CREATE OR REPLACE VIEW %s %sAS %s', handle,
                    'WITH (' || array_to_string(reloptions, ', ') || ') ', query)) END,
            -- Every refresh writes the view's row anew, be it concurrent or not.
            'contents', CASE WHEN relkind = 'm' AND relispopulated THEN jsonb_build_object(
                'is', (SELECT xmin::text FROM pg_class WHERE oid = c.oid), 'optional', true,
                'set', 'REFRESH MATERIALIZED VIEW ' || handle,
                'unset', 'REFRESH MATERIALIZED VIEW ' || handle || ' WITH NO DATA') END,
            'options', CASE relkind WHEN 'S' THEN
                jsonb_build_object('made', true, 'set', options || ' RESTART') END,
            -- An owned sequence would go wherever its table does, and nowhere else.
            'owned by', (SELECT jsonb_build_object('optional', true, 'binds', true, 'names', true,
                    'unset', ' OWNED BY NONE',
                    'set', format(' OWNED BY %s.%I', t.handle, attname))
                FROM pg_depend JOIN rel t ON t.oid = refobjid
                    JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
                WHERE c.relkind = 'S' AND classid = chosen.class AND objid = c.oid AND deptype = 'a'),
            'access method', (SELECT jsonb_build_object('made', relkind = 'r',
                    'set', ' SET ACCESS METHOD ' || quote_ident(amname), 'unset', ' SET ACCESS METHOD heap')
                FROM pg_am WHERE $2 AND oid = relam AND amname <> 'heap'),
            'tablespace', CASE WHEN reltablespace <> 0 THEN (SELECT property FROM placement WHERE id = c.oid) END,
            -- A table's columns can be changed only while it stands apart from its type.
            'type', CASE WHEN reloftype <> 0 THEN jsonb_build_object('binds', true,
                'is', reloftype || (SELECT string_agg(concat(' ', attname, atttypid, '/', atttypmod, '/', attcollation), ''
                    ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
                'set', ' OF ' || reloftype::regtype, 'unset', ' NOT OF') END,
            'unlogged', CASE relpersistence WHEN 'u' THEN
                '{"set": " SET UNLOGGED", "unset": " SET LOGGED"}'::jsonb END,
            'replica identity', CASE WHEN relkind IN ('r', 'p') AND own_identity IN ('f', 'n') THEN
                jsonb_build_object('unset', ' REPLICA IDENTITY DEFAULT', 'set', ' REPLICA IDENTITY '
                    || CASE own_identity WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END) END,
            'row security', CASE WHEN relrowsecurity THEN '{"set": " ENABLE ROW LEVEL SECURITY",
                "unset": " DISABLE ROW LEVEL SECURITY"}'::jsonb END,
            'forced security', CASE WHEN relforcerowsecurity THEN '{"set": " FORCE ROW LEVEL SECURITY",
                "unset": " NO FORCE ROW LEVEL SECURITY"}'::jsonb END)
        || coalesce((SELECT jsonb_object_agg('option ' || option_name, jsonb_build_object('made', true,
                'set', format(' OPTIONS (ADD %I %L)', option_name, option_value),
                'change', format(' OPTIONS (SET %I %L)', option_name, option_value),
                'unset', format(' OPTIONS (DROP %I)', option_name)))
            FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE ftrelid = c.oid), '{}')
        -- A partition's triggers come from its parent, but may fire otherwise.
        || coalesce((SELECT jsonb_object_agg('trigger ' || own.oid, jsonb_build_object(
                'set', format(' %s TRIGGER %I', firing->>own.tgenabled::text, own.tgname),
                'unset', format(' %s TRIGGER %I', firing->>above.tgenabled::text, own.tgname)))
            FROM pg_trigger own JOIN pg_trigger above ON above.oid = own.tgparentid, CAST('{"O": "ENABLE",
                "D": "DISABLE", "A": "ENABLE ALWAYS", "R": "ENABLE REPLICA"}' AS jsonb) firing
            WHERE $2 AND relispartition AND own.tgrelid = c.oid AND own.tgconstraint = 0
                AND own.tgenabled <> above.tgenabled), '{}')
    FROM rel c, LATERAL (SELECT
        CASE WHEN relkind IN ('v', 'm') THEN rtrim(pg_get_viewdef(c.oid), ';') END,
        (SELECT format(' AS %s %s', seqtypid::regtype, array_to_string(clause, ' '))
            FROM pg_sequence JOIN sequence_options ON id = seqrelid WHERE seqrelid = c.oid),
-- include own_identity.sql
        OFFSET 0) AS text (query, options, own_identity)
    WHERE chosen.class = 'pg_class'::regclass AND c.oid = chosen.id
        AND (relkind IN ('r', 'p', 'c', 'S', 'v', 'm') OR relkind = 'f' AND $2)
        AND NOT EXISTS (SELECT FROM pg_depend
            WHERE relkind = 'S' AND classid = chosen.class AND objid = c.oid AND deptype = 'i')

    UNION ALL SELECT CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, typname, 3, handle,
        typnamespace, typowner, typacl, 'T', NULL,
        CASE typtype WHEN 'e' THEN jsonb_build_object('create', 'CREATE TYPE ' || handle || ' AS ENUM',
            'tail', '')
        WHEN 'r' THEN (SELECT jsonb_build_object('create', format('CREATE TYPE %s AS RANGE (%s)', handle,
                concat_ws(', ', 'subtype = ' || rngsubtype::regtype,
                    'multirange_type_name = ' || rngmultitypid::regtype,
                    (SELECT format('subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname)
                        FROM pg_opclass WHERE oid = rngsubopc AND NOT opcdefault),
                    'collation = ' || nullif(rngcollation, 0)::regcollation,
                    'canonical = ' || nullif(rngcanonical::text, '-'),
                    'subtype_diff = ' || nullif(rngsubdiff::text, '-'))))
            FROM pg_range WHERE rngtypid = t.oid)
        WHEN 'b' THEN jsonb_build_object('by_hand', 'a base type and its functions take a superuser',
            'create', format('CREATE TYPE %s (input = %s, output = %s, ...)', handle, typinput, typoutput))
        ELSE jsonb_build_object('create', concat('CREATE DOMAIN ', handle, ' AS ',
            format_type(typbasetype, typtypmod), ' COLLATE ' || nullif(typcollation,
                (SELECT b.typcollation FROM pg_type b WHERE b.oid = t.typbasetype))::regcollation)) END,
        jsonb_build_object(
            'default', CASE WHEN typdefaultbin IS NOT NULL AND typtype = 'd' THEN jsonb_build_object('names', true,
                'set', ' SET DEFAULT ' || pg_get_expr(typdefaultbin, 0), 'unset', ' DROP DEFAULT') END,
            'multirange', (SELECT jsonb_build_object('made', true, 'is', m.typname, 'set', format('DO %L',
                    format($$BEGIN EXECUTE (SELECT format('ALTER TYPE %%s RENAME TO %%I', oid::regtype, %L)
                        FROM pg_type JOIN pg_range ON oid = rngmultitypid
                        WHERE rngtypid = %L::regtype); END$$, m.typname, handle)))
                FROM pg_range JOIN pg_type m ON m.oid = rngmultitypid WHERE rngtypid = t.oid),
            'not null', CASE WHEN typnotnull THEN
                '{"set": " SET NOT NULL", "unset": " DROP NOT NULL"}'::jsonb END)
    FROM pg_type t, format('%s.%I', typnamespace::regnamespace, typname) handle
    WHERE chosen.class = 'pg_type'::regclass AND t.oid = chosen.id
        AND (typtype IN ('e', 'd') OR $2 AND typtype IN ('r', 'b') AND typarray <> 0)

    -- A function that runs as its owner is never there with another.
    UNION ALL SELECT kind, proname, 6, handle, pronamespace, proowner, proacl, 'f', NULL,
        jsonb_build_object('create', definition),
        jsonb_build_object('body', jsonb_build_object('made', true, 'names', true, 'set', definition))
    FROM pg_proc p, concat(CASE prokind WHEN 'p' THEN 'PROCEDURE' WHEN 'a' THEN 'AGGREGATE'
            ELSE 'FUNCTION' END) kind,
        format('%s.%I(%s)', pronamespace::regnamespace, proname,
            CASE WHEN prokind = 'a' AND pronargs = 0 THEN '*' ELSE oidvectortypes(proargtypes) END) handle,
        concat(CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) END, (
-- include aggregate.sql
        ), CASE WHEN prosecdef THEN format('; ALTER %s %s OWNER TO %s', kind, handle, proowner::regrole) END)
            definition
    WHERE chosen.class = 'pg_proc'::regclass AND p.oid = chosen.id AND (prokind <> 'a' OR $2)

    UNION ALL SELECT 'SCHEMA', nspname, 1, quote_ident(nspname), NULL, nspowner, nspacl, 'n', NULL,
        jsonb_build_object('create', 'CREATE SCHEMA ' || quote_ident(nspname),
            'rights', (SELECT rights FROM default_rights WHERE schema = chosen.id)), NULL
    FROM pg_namespace WHERE chosen.class = 'pg_namespace'::regclass AND oid = chosen.id

    UNION ALL SELECT 'EXTENSION', extname, 2, quote_ident(extname), extnamespace, NULL, NULL, NULL, NULL,
        jsonb_build_object('create',
            format('CREATE EXTENSION %I SCHEMA %s', extname, extnamespace::regnamespace)),
        jsonb_build_object('version', jsonb_build_object('made', true, 'optional', true,
            'set', format(' UPDATE TO %L', extversion)))
    FROM pg_extension WHERE chosen.class = 'pg_extension'::regclass AND oid = chosen.id

    UNION ALL
-- include rare_roots.sql
) AS root (kind, name, rank, handle, schema, owner, acl, acl_kind, options, fields, properties)
