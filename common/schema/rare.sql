-- The objects of the rarer kinds, and the database itself. `version` changes whenever the object's
-- description may have, and `kind` and `handle` name it in SQL. Each `class` is a constant, so that
-- the search for one object reads one catalog.
SELECT *, CASE class WHEN 'pg_user_mapping'::regclass THEN (SELECT format('FOR %s SERVER %I',
        coalesce(nullif(umuser, 0)::regrole::text, 'PUBLIC'), srvname) FROM pg_user_mappings WHERE umid = id)
    ELSE regexp_replace((pg_identify_object(class, id, 0)).identity, '^(for .*) on language ',
        '\1 language ') END AS handle,
    upper(replace((pg_identify_object(class, id, 0)).type, '-', ' ')) AS kind
FROM (
    SELECT 'pg_collation'::regclass::oid, oid, collname::text, collnamespace, collowner, xmin::text
        FROM pg_collation
    UNION ALL SELECT 'pg_conversion'::regclass::oid, oid, conname, connamespace, conowner, xmin::text
        FROM pg_conversion
    UNION ALL SELECT 'pg_operator'::regclass::oid, oid, oprname, oprnamespace, oprowner, xmin::text
        FROM pg_operator
    UNION ALL SELECT 'pg_opclass'::regclass::oid, oid, opcname, opcnamespace, opcowner, xmin::text
        FROM pg_opclass
    UNION ALL SELECT 'pg_opfamily'::regclass::oid, oid, opfname, opfnamespace, opfowner, concat(xmin,
        ARRAY(SELECT oid FROM pg_amop WHERE amopfamily = f.oid ORDER BY 1),
        ARRAY(SELECT oid FROM pg_amproc WHERE amprocfamily = f.oid ORDER BY 1)) FROM pg_opfamily f
    UNION ALL SELECT 'pg_ts_config'::regclass::oid, oid, cfgname, cfgnamespace, cfgowner, concat(xmin,
        ARRAY(SELECT xmin FROM pg_ts_config_map WHERE mapcfg = oid ORDER BY maptokentype, mapseqno))
        FROM pg_ts_config
    UNION ALL SELECT 'pg_ts_dict'::regclass::oid, oid, dictname, dictnamespace, dictowner, xmin::text
        FROM pg_ts_dict
    UNION ALL SELECT 'pg_ts_parser'::regclass::oid, oid, prsname, prsnamespace, NULL, xmin::text
        FROM pg_ts_parser
    UNION ALL SELECT 'pg_ts_template'::regclass::oid, oid, tmplname, tmplnamespace, NULL, xmin::text
        FROM pg_ts_template
    UNION ALL SELECT 'pg_foreign_data_wrapper'::regclass::oid, oid, fdwname, NULL, fdwowner, xmin::text
        FROM pg_foreign_data_wrapper
    UNION ALL SELECT 'pg_foreign_server'::regclass::oid, oid, srvname, NULL, srvowner, xmin::text
        FROM pg_foreign_server
    UNION ALL SELECT 'pg_user_mapping'::regclass::oid, umid, '', NULL, NULL, umid::text
        FROM pg_user_mappings
    UNION ALL SELECT 'pg_language'::regclass::oid, oid, lanname, NULL, lanowner, xmin::text
        FROM pg_language
    UNION ALL SELECT 'pg_am'::regclass::oid, oid, amname, NULL, NULL, xmin::text FROM pg_am
    UNION ALL SELECT 'pg_cast'::regclass::oid, oid, '', NULL, NULL, xmin::text FROM pg_cast
    UNION ALL SELECT 'pg_transform'::regclass::oid, oid, '', NULL, NULL, xmin::text FROM pg_transform
    UNION ALL SELECT 'pg_event_trigger'::regclass::oid, oid, evtname, NULL, evtowner, xmin::text
        FROM pg_event_trigger
        WHERE NOT evtname ^@ 'pgs_ddl_'
) AS listed (class, id, name, schema, owner, version) WHERE id >= 16384
UNION ALL SELECT 'pg_database'::regclass::oid, oid, '', NULL, NULL,
    ARRAY(SELECT xmin FROM pg_default_acl WHERE defaclnamespace = 0 ORDER BY oid)::text, '',
    'DATABASE' FROM pg_database WHERE datname = current_database()
