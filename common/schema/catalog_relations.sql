-- Part of catalog.sql: relations, and all that belongs to one.
SELECT 'pg_class', c.oid, 0, CASE relkind WHEN 'c' THEN 3 WHEN 'v' THEN 10 WHEN 'm' THEN 10 ELSE 6 END,
    key COLLATE "default", NULL::text, NULL::text, nspname::text, relname::text,
    CASE WHEN relkind IN ('r', 'p') THEN handle END, NULL::text,
    CASE relkind WHEN 'v' THEN columns WHEN 'm' THEN query ELSE concat(tail) END,
    CASE WHEN query IS NOT NULL THEN
        format('CREATE %s AS %s%s', key, query, CASE relkind WHEN 'm' THEN ' WITH NO DATA' END)
    WHEN relispartition THEN format('CREATE %s PARTITION OF %s %s%s', key, parents,
        pg_get_expr(relpartbound, c.oid), tail)
    ELSE format('CREATE %s %s(%s)%s%s', key, CASE relkind WHEN 'c' THEN 'AS ' END, columns,
        ' INHERITS (' || parents || ')', tail) END,
    'DROP ' || key, CASE relkind WHEN 'm' THEN 'CREATE VIEW pg_temp.probe AS ' || query END,
    relowner, CASE relkind WHEN 'c' THEN (SELECT typacl FROM pg_type WHERE oid = reltype) ELSE relacl END,
    CASE relkind WHEN 'c' THEN 'T' ELSE 'r' END,
    jsonb_build_object(
        'definition', CASE relkind WHEN 'v' THEN ARRAY[format('CREATE OR REPLACE %s %sAS %s', key,
            'WITH (' || array_to_string(reloptions, ', ') || ') ', query), NULL,
            'CREATE VIEW pg_temp.probe AS ' || query, query] END,
        'logging', CASE relpersistence WHEN 'u' THEN ARRAY[alter || 'SET UNLOGGED', alter || 'SET LOGGED'] END,
        'replica identity', CASE WHEN relkind IN ('r', 'p') AND own_identity IN ('f', 'n') THEN ARRAY[
            alter || 'REPLICA IDENTITY ' || CASE own_identity WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END,
            alter || 'REPLICA IDENTITY DEFAULT'] END,
        'row security', CASE WHEN relrowsecurity THEN
            ARRAY[alter || 'ENABLE ROW LEVEL SECURITY', alter || 'DISABLE ROW LEVEL SECURITY'] END,
        'forced row security', CASE WHEN relforcerowsecurity THEN
            ARRAY[alter || 'FORCE ROW LEVEL SECURITY', alter || 'NO FORCE ROW LEVEL SECURITY'] END)
    || coalesce((SELECT jsonb_object_agg('option ' || option_name, ARRAY[
            format('%sSET (%I = %L)', alter, option_name, option_value),
            format('%sRESET (%I)', alter, option_name)]) FROM pg_options_to_table(reloptions)), '{}')
FROM rel c, LATERAL (SELECT
-- include own_identity.sql
) AS own (own_identity), LATERAL (SELECT
    CASE WHEN relkind IN ('v', 'm') THEN btrim(pg_get_viewdef(c.oid), ' ;') END,
    (SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
            ' COLLATE ' || nullif(attcollation, typcollation)::regcollation,
            (SELECT format(' GENERATED ALWAYS AS (%s) %s', pg_get_expr(adbin, adrelid),
                    CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END)
                FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum AND attgenerated <> '')),
            ', ' ORDER BY attnum)
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = c.oid AND attnum > 0 AND attislocal AND NOT attisdropped),
    (SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) FROM pg_inherits
        WHERE inhrelid = c.oid),
    concat(' PARTITION BY ' || pg_get_partkeydef(c.oid),
        (SELECT concat(' SERVER ', quote_ident(srvname), (SELECT ' OPTIONS (' || string_agg(
                    format('%I %L', option_name, option_value), ', ' ORDER BY option_name) || ')'
                FROM pg_options_to_table(ftoptions)))
            FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid))
    OFFSET 0) AS text (query, columns, parents, tail)
WHERE relkind <> 'S'

-- An inherited column comes, goes and changes its type with its parent's.
UNION ALL SELECT 'pg_class', c.oid, attnum, 7, format('COLUMN %s.%I', handle, attname), key, key,
    nspname, attname, handle, NULL, attgenerated::text,
    CASE WHEN own THEN format('%sADD %s %I %s%s', alter, word, attname, type,
        ' GENERATED ALWAYS AS (' || generated || CASE attgenerated WHEN 's' THEN ') STORED' ELSE ') VIRTUAL' END)
    ELSE '' END,
    CASE WHEN own THEN format('%sDROP %s %I', alter, word, attname) ELSE '' END, NULL, relowner, attacl, 'c',
    jsonb_build_object(
        'type', CASE WHEN own THEN ARRAY[format('%sALTER %s %I TYPE %s', alter, word, attname, type), NULL] END,
        'expression', CASE WHEN own AND generated IS NOT NULL THEN ARRAY[
            CASE WHEN $1::int >= 170000 THEN prefix || 'SET EXPRESSION AS (' || generated || ')' END,
            NULL, probe, generated] END,
        'default', CASE WHEN attgenerated = '' AND expression IS NOT NULL THEN
            ARRAY[prefix || 'SET DEFAULT ' || expression, prefix || 'DROP DEFAULT', probe] END,
        'NOT NULL', CASE WHEN attnotnull THEN ARRAY[
            format('%sALTER COLUMN %I SET NOT NULL', alter, attname),
            format('%sALTER COLUMN %I DROP NOT NULL', alter, attname)] END,
        'statistics target', CASE WHEN attstattarget >= 0 THEN
            ARRAY[prefix || 'SET STATISTICS ' || attstattarget, prefix || 'SET STATISTICS -1'] END,
        'storage', CASE WHEN attstorage <> typstorage THEN
            ARRAY[prefix || (storage->>attstorage::text), prefix || (storage->>typstorage::text)] END,
        'compression', CASE WHEN attcompression <> '' THEN ARRAY[
            prefix || 'SET COMPRESSION ' || CASE attcompression WHEN 'l' THEN 'lz4' ELSE 'pglz' END,
            prefix || 'SET COMPRESSION DEFAULT'] END)
FROM rel c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum,
    pg_get_expr(adbin, adrelid) expression,
    LATERAL (SELECT attinhcount = 0 AND relkind NOT IN ('v', 'm'),
        CASE WHEN attgenerated <> '' THEN expression END,
        concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, typcollation)::regcollation),
        CASE relkind WHEN 'c' THEN 'ATTRIBUTE' ELSE 'COLUMN' END,
        format('ALTER TABLE ONLY %s ALTER COLUMN %I ', handle, attname),
        format('CREATE VIEW pg_temp.probe AS SELECT (%s) AS x FROM %s', expression, handle),
        '{"p": "SET STORAGE PLAIN", "e": "SET STORAGE EXTERNAL", "m": "SET STORAGE MAIN",
            "x": "SET STORAGE EXTENDED"}'::jsonb) AS text (own, generated, type, word, prefix, probe, storage)
WHERE attnum > 0 AND NOT attisdropped AND relkind <> 'S'

-- An identity is its sequence. That a plain sequence is owned by a column is an object of its own.
UNION ALL SELECT part.* FROM rel c JOIN pg_sequence ON seqrelid = c.oid
    LEFT JOIN LATERAL (SELECT deptype, t.key, t.handle, attname, attidentity,
            format('%sALTER COLUMN %I ', t.alter, attname) AS prefix
        FROM pg_depend JOIN rel t ON t.oid = refobjid
            JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
        WHERE classid = c.class AND objid = c.oid AND refclassid = c.class AND deptype IN ('a', 'i')
        OFFSET 0) t ON true,
    format('%sAS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %sCYCLE', alter,
        seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache,
        CASE WHEN NOT seqcycle THEN 'NO ' END) options,
LATERAL (
    SELECT 'pg_class', c.oid, 0, CASE deptype WHEN 'i' THEN 9 ELSE 5 END, c.key,
        CASE deptype WHEN 'i' THEN t.key END, NULL, nspname, relname, t.handle, NULL,
        CASE deptype WHEN 'i' THEN prefix ELSE '' END,
        CASE deptype WHEN 'i' THEN format('%sADD GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME %s)',
            prefix, c.handle) ELSE 'CREATE ' || c.key END,
        CASE deptype WHEN 'i' THEN prefix || 'DROP IDENTITY' ELSE 'DROP ' || c.key END, NULL,
        relowner, relacl, 's', jsonb_build_object('definition', ARRAY[options, ''],
            'GENERATED ALWAYS', CASE WHEN deptype = 'i' AND attidentity = 'a' THEN
                ARRAY[prefix || 'SET GENERATED ALWAYS', prefix || 'SET GENERATED BY DEFAULT'] END)
    UNION ALL SELECT 'ownership', c.oid, 0, 9, 'OWNED BY of ' || c.key, c.key, NULL, NULL, NULL, NULL, NULL, tie,
        format('%sOWNER TO %s; %s', alter, relowner::regrole, tie), alter || 'OWNED BY NONE',
        NULL, NULL, NULL, NULL, NULL
    FROM format('%sOWNED BY %s.%I', alter, t.handle, attname) tie WHERE deptype = 'a'
) part

-- What a partition or a child has from its parent is left to the parent.
UNION ALL SELECT class, id, 0, rank, part.key, coalesce(parent, c.key), made_with, part.schema, name,
    c.handle, restricts, NULL, make, drop,
    make_stand_in || overlay(trial PLACING word || stand_in
        FROM nullif(strpos(trial, word || c.handle), 0) FOR length(word || c.handle)),
    owner, NULL, NULL, properties
FROM (SELECT oid, key, handle, alter, stand_in, make_stand_in, nspname, relkind, relispartition,
        relpartbound FROM rel) c, LATERAL (
    SELECT 'pg_constraint', k.oid, CASE contype WHEN 'f' THEN 12 ELSE 11 END,
        format('CONSTRAINT %I ON %s', conname, handle), NULL, NULL, NULL, NULL,
        CASE contype WHEN 'c' THEN 'values' ELSE 'keys' END, make,
        format('%sDROP CONSTRAINT %I', alter, conname), CASE WHEN contype IN ('c', 'x') THEN make END,
        'TABLE ', NULL::oid,
        (SELECT properties FROM index_role WHERE indexrelid = conindid AND contype <> 'f')
    FROM pg_constraint k, format('%sADD CONSTRAINT %I %s', alter, conname, pg_get_constraintdef(k.oid)) make
    WHERE conrelid = c.oid AND contype NOT IN ('n', 't') AND conislocal AND conparentid = 0

    UNION ALL SELECT 'pg_class', i.oid, 11, 'INDEX ' || i.oid::regclass, NULL, NULL, nspname, relname,
        CASE WHEN indisunique THEN 'keys' END, make, 'DROP INDEX ' || i.oid::regclass, make, ' ON ', NULL,
        (SELECT properties FROM index_role WHERE indexrelid = i.oid)
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid,
        replace(pg_get_indexdef(i.oid), ' ON ONLY ' || handle, ' ON ' || handle) make
    WHERE indrelid = c.oid AND (indisvalid OR c.relkind = 'p') AND NOT i.relispartition
        AND NOT EXISTS (SELECT FROM pg_constraint
            WHERE conrelid = c.oid AND conindid = i.oid AND contype <> 'f')

    UNION ALL SELECT 'pg_inherits', c.oid, 9,
        format('%s %s OF %s', CASE WHEN c.relispartition THEN 'PARTITION' ELSE 'CHILD' END, c.handle, p.handle),
        p.key, c.key, NULL, NULL, NULL,
        CASE WHEN c.relispartition THEN format('%sATTACH PARTITION %s %s', p.alter, c.handle,
            pg_get_expr(c.relpartbound, c.oid)) ELSE c.alter || 'INHERIT ' || p.handle END,
        CASE WHEN c.relispartition THEN p.alter || 'DETACH PARTITION ' || c.handle
            ELSE c.alter || 'NO INHERIT ' || p.handle END, NULL, NULL, NULL, NULL
    FROM pg_inherits JOIN rel p ON p.oid = inhparent WHERE inhrelid = c.oid

    UNION ALL SELECT 'pg_trigger', oid, 13, what, NULL, NULL, NULL, NULL, NULL, pg_get_triggerdef(oid),
        'DROP ' || what, pg_get_triggerdef(oid), ' ON ', NULL,
        jsonb_build_object('firing', CASE WHEN tgenabled <> 'O' THEN ARRAY[
            format('ALTER TABLE %s %s TRIGGER %I', handle, CASE tgenabled WHEN 'D' THEN 'DISABLE'
                WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, tgname),
            format('ALTER TABLE %s ENABLE TRIGGER %I', handle, tgname)] END)
    FROM pg_trigger, format('TRIGGER %I ON %s', tgname, handle) what
    WHERE tgrelid = c.oid AND NOT tgisinternal AND tgparentid = 0

    UNION ALL SELECT 'pg_policy', oid, 13, what, NULL, NULL, NULL, NULL, NULL, make, 'DROP ' || what, make,
        ' ON ', NULL, NULL
    FROM pg_policy, format('POLICY %I ON %s', polname, handle) what,
        LATERAL (SELECT format('CREATE %s AS %s FOR %s TO %s%s%s', what,
            CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
            CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            (SELECT string_agg(who, ', ' ORDER BY who COLLATE "C") FROM unnest(polroles) r,
                coalesce(nullif(r, 0)::regrole::text, 'PUBLIC') who),
            ' USING (' || pg_get_expr(polqual, polrelid) || ')',
            ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')) AS text (make)
    WHERE polrelid = c.oid

    UNION ALL SELECT 'pg_rewrite', oid, 13, what, NULL, NULL, NULL, NULL, NULL, make, 'DROP ' || what, make,
        ' TO ', NULL,
        jsonb_build_object('firing', CASE WHEN ev_enabled <> 'O' THEN ARRAY[
            format('ALTER TABLE %s %s RULE %I', handle, CASE ev_enabled WHEN 'D' THEN 'DISABLE'
                WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, rulename),
            format('ALTER TABLE %s ENABLE RULE %I', handle, rulename)] END)
    FROM pg_rewrite, format('RULE %I ON %s', rulename, handle) what, rtrim(pg_get_ruledef(oid), ';') make
    WHERE ev_class = c.oid AND rulename <> '_RETURN'

    UNION ALL SELECT 'pg_statistic_ext', s.oid, 13, what, NULL, NULL, n.nspname, stxname, NULL,
        pg_get_statisticsobjdef(s.oid), 'DROP ' || what, NULL, NULL, stxowner, NULL
    FROM pg_statistic_ext s JOIN pg_namespace n ON n.oid = stxnamespace,
        format('STATISTICS %I.%I', n.nspname, stxname) what
    WHERE stxrelid = c.oid
) AS part (class, id, rank, key, parent, made_with, schema, name, restricts, make, drop, trial, word,
    owner, properties)
