-- Part of roots.sql: an object of rare.sql. Most of what these are cannot be altered.
SELECT kind, r.name, made.rank, handle, r.schema, r.owner, made.acl, made.acl_kind, NULL,
    jsonb_build_object('create', 'CREATE ' || coalesce(head, kind || ' ' || handle) || body)
    || CASE WHEN r.name = '' OR kind = 'OPERATOR' THEN '{"rename": null}' ELSE '{}' END::jsonb
    || CASE kind WHEN 'DATABASE' THEN jsonb_build_object('drop', NULL, 'alter', NULL,
            'rights', (SELECT rights FROM default_rights WHERE schema = 0))
        WHEN 'USER MAPPING' THEN '{"by_hand": "its options may hold a password, and are not read"}'
        ELSE '{}' END,
    coalesce(made.properties, '{}') || coalesce((SELECT jsonb_object_agg('option ' || option_name,
        jsonb_build_object('set', format(' OPTIONS (ADD %I %L)', option_name, option_value),
            'change', format(' OPTIONS (SET %I %L)', option_name, option_value),
            'unset', format(' OPTIONS (DROP %I)', option_name), 'made', true))
        FROM pg_options_to_table(made.options)), '{}')
FROM (SELECT * FROM rare WHERE $2 AND class = chosen.class AND id = chosen.id OFFSET 0) r, LATERAL (
    SELECT 'pg_collation', 3, NULL, format(' (provider = %s, deterministic = %s, %s%s)',
            CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
            collisdeterministic::text,
            CASE collprovider WHEN 'c' THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
            ELSE format('locale = %L', coalesce(j->>'colllocale', j->>'colliculocale', collcollate)) END,
            ', rules = ' || quote_literal(j->>'collicurules')),
        NULL::jsonb, NULL::text[], NULL::aclitem[], NULL
    FROM pg_collation c, to_jsonb(c) j WHERE c.oid = r.id

    UNION ALL SELECT 'pg_conversion', 6, CASE WHEN condefault THEN 'DEFAULT CONVERSION ' || handle END,
        format(' FOR %L TO %L FROM %s', pg_encoding_to_char(conforencoding),
            pg_encoding_to_char(contoencoding), conproc), NULL, NULL, NULL, NULL
    FROM pg_conversion WHERE oid = r.id

    -- One that another has only named, as its commutator or negator, comes with that.
    UNION ALL SELECT 'pg_operator', 6, format('OPERATOR %s.%s', oprnamespace::regnamespace, oprname),
        format(' (%s)', concat_ws(', ', 'function = ' || plain, 'leftarg = ' || nullif(oprleft, 0)::regtype,
            'rightarg = ' || oprright::regtype, CASE WHEN oprcanhash THEN 'hashes' END,
            CASE WHEN oprcanmerge THEN 'merges' END,
            (SELECT string_agg(format('%s = OPERATOR(%s.%s)', role, m.oprnamespace::regnamespace, m.oprname),
                ', ' ORDER BY role) FROM (VALUES ('commutator', o.oprcom), ('negator', o.oprnegate))
                AS mate (role, id) JOIN pg_operator m ON m.oid = mate.id))),
        jsonb_build_object(
            'restrict', CASE WHEN oprrest <> 0 THEN jsonb_build_object(
                'set', format(' SET (restrict = %s)', oprrest), 'unset', ' SET (restrict = NONE)') END,
            'join', CASE WHEN oprjoin <> 0 THEN jsonb_build_object(
                'set', format(' SET (join = %s)', oprjoin), 'unset', ' SET (join = NONE)') END),
        NULL, NULL, NULL
    FROM pg_operator o, concat(oprcode) plain WHERE o.oid = r.id AND oprcode <> 0

    UNION ALL SELECT 'pg_opclass', 6, format('OPERATOR CLASS %s.%I', opcnamespace::regnamespace, opcname),
        format('%s FOR TYPE %s USING %I FAMILY %s.%I AS %s', CASE WHEN opcdefault THEN ' DEFAULT' END,
            opcintype::regtype, amname, opfnamespace::regnamespace, opfname,
            concat_ws(', ', 'STORAGE ' || coalesce(nullif(opckeytype, 0), opcintype)::regtype,
                (SELECT string_agg(clause, ', ' ORDER BY clause) FROM family_member
                    WHERE family = f.oid AND class = c.oid))), NULL, NULL, NULL, NULL
    FROM pg_opclass c JOIN pg_opfamily f ON f.oid = opcfamily JOIN pg_am a ON a.oid = opcmethod
    WHERE c.oid = r.id

    UNION ALL SELECT 'pg_opfamily', 6, NULL, '', (SELECT jsonb_object_agg('member ' || m.id,
            jsonb_build_object('is', '', 'set', ' ADD ' || clause, 'unset', ' DROP ' || slot))
        FROM family_member m WHERE family = r.id AND m.class IS NULL), NULL, NULL, NULL

    UNION ALL SELECT 'pg_ts_config', 6, NULL, format(' (parser = %s.%I)', prsnamespace::regnamespace, prsname),
        (SELECT jsonb_object_agg('mapping ' || alias, jsonb_build_object(
                'set', format(' ALTER MAPPING FOR %I WITH %s', alias, list),
                'unset', format(' DROP MAPPING IF EXISTS FOR %I', alias)))
            FROM ts_token_type(cfgparser), LATERAL (SELECT string_agg(mapdict::regdictionary::text, ', '
                ORDER BY mapseqno) FROM pg_ts_config_map WHERE mapcfg = c.oid AND maptokentype = tokid)
                AS text (list) WHERE list IS NOT NULL), NULL, NULL, NULL
    FROM pg_ts_config c JOIN pg_ts_parser p ON p.oid = cfgparser WHERE c.oid = r.id

    UNION ALL SELECT 'pg_ts_dict', 6, NULL, format(' (template = %s.%I%s)', tmplnamespace::regnamespace,
            tmplname, ', ' || dictinitoption),
        (SELECT jsonb_object_agg('option ' || m[1], jsonb_build_object('made', true,
                'set', format(' (%s = %s)', m[1], m[2]), 'unset', format(' (%s)', m[1])))
            FROM regexp_matches(dictinitoption, $$((?:"[^"]*")+|\w+) = (E?(?:'[^']*')+|[^,]+)$$, 'g') m),
        NULL, NULL, NULL
    FROM pg_ts_dict d JOIN pg_ts_template t ON t.oid = dicttemplate WHERE d.oid = r.id

    UNION ALL SELECT 'pg_ts_parser', 6, NULL, format(' (start = %s, gettoken = %s, end = %s, lextypes = %s%s)',
        prsstart, prstoken, prsend, prslextype, ', headline = ' || nullif(prsheadline::text, '-')),
        NULL, NULL, NULL, NULL FROM pg_ts_parser WHERE oid = r.id

    UNION ALL SELECT 'pg_ts_template', 6, NULL, format(' (lexize = %s%s)', tmpllexize,
        ', init = ' || nullif(tmplinit::text, '-')), NULL, NULL, NULL, NULL
    FROM pg_ts_template WHERE oid = r.id

    UNION ALL SELECT 'pg_foreign_data_wrapper', 6, NULL, concat(functions, (SELECT ' OPTIONS (' || string_agg(
            format('%I %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(fdwoptions))),
        jsonb_build_object('functions', jsonb_build_object('made', true, 'set', functions)),
        fdwoptions, fdwacl, 'F'
    FROM pg_foreign_data_wrapper, concat(coalesce(' HANDLER ' || nullif(fdwhandler, 0)::regproc, ' NO HANDLER'),
        coalesce(' VALIDATOR ' || nullif(fdwvalidator, 0)::regproc, ' NO VALIDATOR')) functions
    WHERE oid = r.id

    UNION ALL SELECT 'pg_foreign_server', 6, NULL, concat(' TYPE ' || quote_literal(srvtype),
            ' FOREIGN DATA WRAPPER ', quote_ident(fdwname), (SELECT ' OPTIONS (' || string_agg(
            format('%I %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(srvoptions))),
        jsonb_build_object('version', CASE WHEN srvversion IS NOT NULL THEN jsonb_build_object(
            'set', ' VERSION ' || quote_literal(srvversion), 'unset', ' VERSION NULL') END),
        srvoptions, srvacl, 'S'
    FROM pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw WHERE s.oid = r.id

    UNION ALL SELECT 'pg_user_mapping', 14, NULL, ' OPTIONS (...)', NULL, NULL, NULL, NULL

    UNION ALL SELECT 'pg_language', 6, CASE WHEN lanpltrusted THEN 'TRUSTED LANGUAGE ' || handle END,
        concat(' HANDLER ', lanplcallfoid::regproc, ' INLINE ' || nullif(laninline, 0)::regproc,
            ' VALIDATOR ' || nullif(lanvalidator, 0)::regproc), NULL, NULL, lanacl, 'l'
    FROM pg_language WHERE oid = r.id

    UNION ALL SELECT 'pg_am', 6, NULL, format(' TYPE %s HANDLER %s',
        CASE amtype WHEN 'i' THEN 'INDEX' ELSE 'TABLE' END, amhandler), NULL, NULL, NULL, NULL
    FROM pg_am WHERE oid = r.id

    UNION ALL SELECT 'pg_cast', 6, NULL, concat(CASE castmethod WHEN 'i' THEN ' WITH INOUT'
            WHEN 'f' THEN ' WITH FUNCTION ' || castfunc::regprocedure ELSE ' WITHOUT FUNCTION' END,
        CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END),
        NULL, NULL, NULL, NULL FROM pg_cast WHERE oid = r.id

    UNION ALL SELECT 'pg_transform', 6, NULL, format(' (%s)', concat_ws(', ',
        'FROM SQL WITH FUNCTION ' || nullif(trffromsql::oid, 0)::regprocedure,
        'TO SQL WITH FUNCTION ' || nullif(trftosql::oid, 0)::regprocedure)), NULL, NULL, NULL, NULL
    FROM pg_transform WHERE oid = r.id

    UNION ALL SELECT 'pg_event_trigger', 15, NULL, format(' ON %I %sEXECUTE FUNCTION %s', evtevent,
            (SELECT 'WHEN tag IN (' || string_agg(quote_literal(tag), ', ') || ') ' FROM unnest(evttags) tag),
            evtfoid::regprocedure),
        jsonb_build_object('enabled', CASE WHEN evtenabled <> 'O' THEN jsonb_build_object('unset', ' ENABLE',
            'set', CASE evtenabled WHEN 'D' THEN ' DISABLE' WHEN 'A' THEN ' ENABLE ALWAYS'
                ELSE ' ENABLE REPLICA' END) END), NULL, NULL, NULL
    FROM pg_event_trigger WHERE oid = r.id

    UNION ALL SELECT 'pg_database', 0, NULL, NULL, NULL, NULL, NULL, NULL
) AS made (class, rank, head, body, properties, options, acl, acl_kind)
WHERE made.class = r.class::regclass::text
