-- Part of describe.sql: the objects that belong to the family `chosen`.
SELECT part.* FROM rel c, LATERAL (
    SELECT family.id || '/' || attnum, 'COLUMN', attname::text, 8, attnum::int8,
        format('COLUMN %s.%I', handle, attname),
        jsonb_build_object('type', format_type(atttypid, atttypmod),
            'rename', format(' RENAME %s %I TO ', word, attname),
            'inherited', nullif(attinhcount > 0, false),
            'alter', format('ALTER TABLE ONLY %s ALTER COLUMN %I', handle, attname),
            'rights', CASE WHEN attacl IS NOT NULL THEN jsonb_build_array(jsonb_build_object('acl', attacl,
                'on', format('(%I) ON TABLE %s', attname, handle), 'is', concat(relacl))) END)
        || CASE WHEN relkind IN ('v', 'm') THEN '{}' ELSE jsonb_build_object(
            'element', CASE WHEN attislocal OR relispartition THEN element END,
            'create', format('ALTER %s %s ADD %s %s', kind, handle, word, element),
            'drop', format('ALTER %s %s%s DROP %s %I', kind, alone, handle, word, attname),
            'unlisted', (SELECT jsonb_agg(prpubid::int8) FROM pg_publication_rel r WHERE prrelid = c.oid
                AND attnum::text <> ALL (regexp_split_to_array(to_jsonb(r)->>'prattrs', '\D+'))),
            'type_id', concat_ws('/', atttypid, atttypmod, attcollation),
            'retype', format('ALTER %s %s ALTER %s %I TYPE %s', kind, handle, word, attname, type),
            'missing', CASE relkind WHEN 'r' THEN array_to_string(attmissingval, '') WHEN 'p' THEN (
                WITH RECURSIVE below (id) AS (SELECT c.oid UNION ALL
                    SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.id)
                SELECT min((SELECT array_to_string(b.attmissingval, '') FROM pg_attribute b
                    WHERE b.attrelid = below.id AND b.attname = a.attname)) FROM below) END) END,
        CASE WHEN relkind <> 'c' THEN jsonb_build_object(
            'default', CASE WHEN attgenerated = '' AND expression IS NOT NULL THEN
                jsonb_build_object('names', true, 'set', ' SET DEFAULT ' || expression, 'unset', ' DROP DEFAULT') END,
            'expression', CASE WHEN attgenerated <> '' THEN jsonb_build_object('made', true,
                'is', d.oid::text, 'set', ' SET EXPRESSION AS (' || expression || ')',
                'unset', format('ALTER TABLE %s ALTER COLUMN %I DROP EXPRESSION IF EXISTS',
                    handle, attname)) END,
            -- From 18 on a constraint with a name can do the work.
            'not null', CASE WHEN attnotnull THEN jsonb_build_object('is', '',
                'named', (SELECT true FROM pg_constraint WHERE $2 AND conrelid = c.oid AND contype = 'n' LIMIT 1),
                'set', format('ALTER TABLE %s%s ALTER COLUMN %I SET NOT NULL', alone, handle, attname),
                'unset', format('ALTER TABLE %s%s ALTER COLUMN %I DROP NOT NULL', alone, handle,
                    attname)) END,
            'statistics', CASE WHEN attstattarget >= 0 THEN jsonb_build_object(
                'set', ' SET STATISTICS ' || attstattarget, 'unset', ' SET STATISTICS -1') END,
            'storage', CASE WHEN attstorage <> typstorage AND relkind <> 'v' THEN jsonb_build_object(
                'set', storage->>attstorage::text, 'unset', storage->>typstorage::text) END,
            'compression', CASE WHEN attcompression <> '' THEN jsonb_build_object('optional', true,
                'set', ' SET COMPRESSION ' || CASE attcompression WHEN 'l' THEN 'lz4' ELSE 'pglz' END,
                'unset', ' SET COMPRESSION DEFAULT') END)
        || coalesce((SELECT jsonb_object_agg(key, property) FROM (
            SELECT 'option ' || option_name, jsonb_build_object(
                'set', format(' SET (%I = %L)', option_name, option_value),
                'unset', format(' RESET (%I)', option_name)) FROM pg_options_to_table(attoptions)
                WHERE option_name <> 'pg_attver' -- which the server keeps for itself
            UNION ALL SELECT 'foreign option ' || option_name, jsonb_build_object(
                'set', format(' OPTIONS (ADD %I %L)', option_name, option_value),
                'change', format(' OPTIONS (SET %I %L)', option_name, option_value),
                'unset', format(' OPTIONS (DROP %I)', option_name)) FROM pg_options_to_table(attfdwoptions)
            ) AS options (key, property)), '{}') END
    FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef d ON adrelid = c.oid AND adnum = attnum,
        pg_get_expr(adbin, adrelid) expression,
        concat(format_type(atttypid, atttypmod),
            ' COLLATE ' || nullif(attcollation, typcollation)::regcollation) type,
        concat(quote_ident(attname), ' ', type, CASE WHEN attgenerated <> '' THEN format(
            ' GENERATED ALWAYS AS (%s) %s', expression,
            CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END) element,
        concat(CASE relkind WHEN 'c' THEN 'ATTRIBUTE' ELSE 'COLUMN' END) word,
        CAST('{"p": " SET STORAGE PLAIN", "e": " SET STORAGE EXTERNAL", "m": " SET STORAGE MAIN",
            "x": " SET STORAGE EXTENDED"}' AS jsonb) storage
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND relkind <> 'S'

    UNION ALL SELECT 'pg_class/' || s.oid, 'IDENTITY', s.relname, 10, s.oid::int8,
        'SEQUENCE ' || s.handle, jsonb_build_object('column', attname, 'alter', prefix,
            'rights', jsonb_build_array(jsonb_build_object('acl', s.relacl, 'owner', s.relowner,
                'usual', acldefault('s', s.relowner), 'on', 'ON SEQUENCE ' || s.handle)),
            'create', format('%s ADD GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME %s)', prefix,
                s.handle),
            'drop', prefix || ' DROP IDENTITY IF EXISTS',
            'rename', format('ALTER SEQUENCE %s RENAME TO ', s.handle)),
        jsonb_build_object('options', jsonb_build_object('set', concat(' SET GENERATED ',
            CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
            ' SET ', array_to_string(clause, ' SET '), ' RESTART')))
    FROM pg_depend JOIN rel s ON s.oid = objid JOIN sequence_options ON id = objid
        JOIN pg_attribute ON attrelid = c.oid AND attnum = refobjsubid,
        format('ALTER TABLE %s ALTER COLUMN %I', c.handle, attname) prefix
    WHERE refclassid = chosen.class AND refobjid = c.oid AND classid = chosen.class AND deptype = 'i'

    -- An index that a constraint has made is described as that constraint.
    UNION ALL SELECT coalesce('pg_constraint/' || k.oid, 'pg_class/' || i.oid),
        CASE WHEN k.oid IS NULL THEN 'INDEX' ELSE 'CONSTRAINT' END, coalesce(conname, i.relname),
        CASE contype WHEN 'f' THEN 12 WHEN 'n' THEN 9 ELSE 10 END, coalesce(k.oid, i.oid)::int8,
        coalesce('CONSTRAINT ' || quote_ident(conname) || ' ON ' || c.handle, 'INDEX ' || i.handle),
        CASE WHEN k.oid IS NULL THEN jsonb_build_object('create', pg_get_indexdef(i.oid),
            'drop', 'DROP INDEX ' || i.handle, 'rename', 'ALTER INDEX ' || i.handle || ' RENAME TO ')
        ELSE jsonb_build_object('refers', nullif(contype = 'f', false), 'alter', 'ALTER TABLE ' || c.handle,
            'create', format('ALTER TABLE %s%s ADD CONSTRAINT %I %s',
                CASE WHEN i.oid IS NOT NULL THEN 'ONLY ' END, c.handle, conname,
                pg_get_constraintdef(k.oid)),
            'drop', format('ALTER TABLE %s%s DROP CONSTRAINT %I', c.alone, c.handle, conname),
            'rename', format('ALTER TABLE %s RENAME CONSTRAINT %I TO ', c.handle, conname),
            'element', CASE WHEN contype = 'n' AND convalidated AND (conislocal OR c.relispartition)
                THEN format('CONSTRAINT %I %s', conname, pg_get_constraintdef(k.oid)) END,
            'inherited', nullif(i.oid IS NULL AND NOT conislocal, false)) END,
        jsonb_build_object(
            'valid', CASE WHEN convalidated AND contype IN ('c', 'f', 'n') THEN jsonb_build_object(
                'made', true, 'is', '', 'set', ' VALIDATE CONSTRAINT ' || quote_ident(conname)) END,
            'timing', CASE contype WHEN 'f' THEN jsonb_build_object('made', true,
                'is', concat(condeferrable, condeferred),
                'set', format(' ALTER CONSTRAINT %I %sDEFERRABLE INITIALLY %s', conname,
                    CASE WHEN NOT condeferrable THEN 'NOT ' END,
                    CASE WHEN condeferred THEN 'DEFERRED' ELSE 'IMMEDIATE' END)) END,
            'partition', (SELECT jsonb_build_object('is', p.oid::text,
                    'set', format('ALTER INDEX %s ATTACH PARTITION %s', p.handle, i.handle))
                FROM pg_inherits JOIN rel p ON p.oid = inhparent WHERE inhrelid = i.oid),
            'replica identity', CASE WHEN indisreplident THEN jsonb_build_object(
                'set', format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', c.handle, i.relname),
                'unset', format('ALTER TABLE %s REPLICA IDENTITY DEFAULT', c.handle)) END,
            'index comment', (SELECT jsonb_build_object('optional', true,
                    'set', format('COMMENT ON INDEX %s IS %L', i.handle, description),
                    'unset', format('COMMENT ON INDEX %s IS NULL', i.handle))
                FROM pg_description WHERE k.oid IS NOT NULL AND objoid = i.oid AND classoid = chosen.class),
            'tablespace', CASE WHEN i.reltablespace <> 0 THEN (SELECT property FROM placement WHERE id = i.oid) END,
            'cluster', CASE WHEN indisclustered THEN jsonb_build_object(
                'set', format('ALTER TABLE %s CLUSTER ON %I', c.handle, i.relname),
                'unset', format('ALTER TABLE %s SET WITHOUT CLUSTER', c.handle)) END)
        || coalesce((SELECT jsonb_object_agg('option ' || option_name, jsonb_build_object(
                'set', format('ALTER INDEX %s SET (%I = %L)', i.handle, option_name, option_value),
                'unset', format('ALTER INDEX %s RESET (%I)', i.handle, option_name)))
            FROM pg_options_to_table(i.reloptions)), '{}')
        || coalesce((SELECT jsonb_object_agg('statistics ' || attnum, jsonb_build_object(
                'set', prefix || attstattarget, 'unset', prefix || -1))
            FROM pg_attribute, format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS ', i.handle, attnum) prefix
            WHERE attrelid = i.oid AND attstattarget >= 0), '{}')
    FROM (SELECT *, CASE WHEN contype IN ('p', 'u', 'x') THEN conindid END AS own_index
            FROM pg_constraint WHERE $2 AND conrelid = c.oid AND contype <> 't'
                AND (contype <> 'f' OR conparentid = 0)) k
        FULL JOIN (SELECT * FROM pg_index WHERE $2 AND indrelid = c.oid
            AND (indisvalid OR c.relkind = 'p')) x ON indexrelid = own_index
        LEFT JOIN LATERAL (SELECT * FROM rel WHERE oid = indexrelid OFFSET 0) i ON true

    -- Attached anew it is another object: its bounds may differ, and did not hold meanwhile.
    UNION ALL SELECT concat_ws('/', 'pg_inherits', c.oid, p.oid,
            CASE WHEN c.relispartition THEN i.xmin END),
        'PARENT', '', 11, inhseqno, NULL,
        CASE WHEN c.relispartition THEN jsonb_build_object(
            'create', format('ALTER TABLE %s ATTACH PARTITION %s %s', p.handle, c.handle,
                pg_get_expr(c.relpartbound, c.oid)),
            'drop', format('ALTER TABLE %s DETACH PARTITION %s', p.handle, c.handle),
            'above', (SELECT jsonb_agg('pg_class/' || a::oid) FROM pg_partition_ancestors(p.oid) a))
        ELSE jsonb_build_object('create', format('ALTER TABLE %s INHERIT %s', c.handle, p.handle),
            'drop', format('ALTER TABLE %s NO INHERIT %s', c.handle, p.handle)) END, NULL
    FROM pg_inherits i JOIN rel p ON p.oid = inhparent WHERE inhrelid = c.oid

    UNION ALL SELECT 'pg_trigger/' || oid, 'TRIGGER', tgname, 14, oid::int8, 'TRIGGER ' || what,
        jsonb_build_object('create', pg_get_triggerdef(oid), 'drop', 'DROP TRIGGER ' || what,
            'rename', 'ALTER TRIGGER ' || what || ' RENAME TO ', 'alter', 'ALTER TABLE ' || handle),
        jsonb_build_object(
            'body', CASE tgconstraint WHEN 0 THEN jsonb_build_object('made', true, 'names', true,
                'set', 'CREATE OR REPLACE' || substr(pg_get_triggerdef(oid), 7)) END,
            'enabled', CASE WHEN tgenabled <> 'O' THEN jsonb_build_object('is', xmin::text,
                'set', format(' %s TRIGGER %I', CASE tgenabled WHEN 'D' THEN 'DISABLE'
                    WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, tgname),
                'unset', format(' ENABLE TRIGGER %I', tgname)) END)
    FROM pg_trigger, format('%I ON %s', tgname, handle) what
    WHERE $2 AND tgrelid = c.oid AND NOT tgisinternal AND tgparentid = 0

    UNION ALL SELECT 'pg_policy/' || oid, 'POLICY', polname, 14, oid::int8, what,
        jsonb_build_object('drop', 'DROP ' || what, 'rename', 'ALTER ' || what || ' RENAME TO ',
            'alter', 'ALTER ' || what, 'refers', true, 'create', format('CREATE %s AS %s FOR %s%s', what,
                CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                    WHEN 'd' THEN 'DELETE' ELSE 'ALL' END, terms)),
        jsonb_build_object('terms', jsonb_build_object('made', true, 'names', true, 'set', terms))
    FROM pg_policy, format('POLICY %I ON %s', polname, handle) what,
        concat(' TO ', (SELECT string_agg(who, ', ' ORDER BY who COLLATE "C")
                FROM unnest(polroles) r, coalesce(nullif(r, 0)::regrole::text, 'PUBLIC') who),
            ' USING (' || pg_get_expr(polqual, polrelid) || ')',
            ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')') terms
    WHERE $2 AND polrelid = c.oid

    UNION ALL SELECT 'pg_rewrite/' || oid, 'RULE', rulename, 14, oid::int8, what,
        jsonb_build_object('create', pg_get_ruledef(oid), 'drop', 'DROP ' || what, 'refers', true,
            'rename', 'ALTER ' || what || ' RENAME TO ', 'alter', 'ALTER TABLE ' || handle),
        jsonb_build_object('body', jsonb_build_object('made', true, 'names', true,
                'set', 'CREATE OR REPLACE' || substr(pg_get_ruledef(oid), 7)),
            'enabled', CASE WHEN ev_enabled <> 'O' THEN jsonb_build_object(
                'set', format(' %s RULE %I', CASE ev_enabled WHEN 'D' THEN 'DISABLE'
                    WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, rulename),
                'unset', format(' ENABLE RULE %I', rulename)) END)
    FROM pg_rewrite, format('RULE %I ON %s', rulename, handle) what
    WHERE $2 AND ev_class = c.oid AND rulename <> '_RETURN'

    UNION ALL SELECT 'pg_statistic_ext/' || oid, 'STATISTICS', stxname, 14, oid::int8, what,
        jsonb_build_object('create', pg_get_statisticsobjdef(oid), 'drop', 'DROP ' || what,
            'rename', 'ALTER ' || what || ' RENAME TO ', 'alter', 'ALTER ' || what),
        jsonb_build_object('owner', jsonb_build_object('optional', true,
                'set', ' OWNER TO ' || stxowner::regrole),
            'schema', jsonb_build_object('made', true, 'is', stxnamespace::text, 'set', format('DO %L',
                format($$BEGIN EXECUTE (SELECT format('ALTER STATISTICS %%s.%%I SET SCHEMA %%s',
                    stxnamespace::regnamespace, stxname, %L) FROM pg_statistic_ext
                    WHERE stxrelid = %L::regclass AND stxname = %L); END$$,
                    stxnamespace::regnamespace, handle, stxname))),
            'target', CASE WHEN stxstattarget >= 0 THEN jsonb_build_object(
                'set', ' SET STATISTICS ' || stxstattarget, 'unset', ' SET STATISTICS -1') END)
    FROM pg_statistic_ext, format('STATISTICS %s.%I', stxnamespace::regnamespace, stxname) what
    WHERE $2 AND stxrelid = c.oid
) part WHERE chosen.class = 'pg_class'::regclass AND c.oid = chosen.id AND (relkind <> 'f' OR $2)

UNION ALL SELECT part.* FROM pg_type t, format('%s.%I', typnamespace::regnamespace, typname) handle,
LATERAL (
    -- A label goes before the next that is older than itself, and so is there already.
    SELECT 'pg_enum/' || oid, 'LABEL', enumlabel::text, 4, oid::int8, NULL,
        jsonb_build_object('element', quote_literal(enumlabel), 'order', enumsortorder::text,
            'create', format('ALTER TYPE %s ADD VALUE %L%s', handle, enumlabel,
                (SELECT ' BEFORE ' || quote_literal(enumlabel) FROM pg_enum
                    WHERE enumtypid = t.oid AND enumsortorder > e.enumsortorder AND oid < e.oid
                    ORDER BY enumsortorder LIMIT 1)),
            'rename', format('ALTER TYPE %s RENAME VALUE %L TO ', handle, enumlabel)), NULL::jsonb
    FROM pg_enum e WHERE enumtypid = t.oid

    UNION ALL SELECT 'pg_constraint/' || oid, 'CONSTRAINT', conname, 6, oid::int8,
        format('CONSTRAINT %I ON DOMAIN %s', conname, handle),
        jsonb_build_object('alter', prefix,
            'create', format('%s ADD CONSTRAINT %I %s', prefix, conname, pg_get_constraintdef(oid)),
            'drop', format('%s DROP CONSTRAINT %I', prefix, conname),
            'rename', format('%s RENAME CONSTRAINT %I TO ', prefix, conname)),
        jsonb_build_object('valid', CASE WHEN convalidated THEN jsonb_build_object('made', true,
            'is', '', 'set', ' VALIDATE CONSTRAINT ' || quote_ident(conname)) END)
    FROM pg_constraint, concat('ALTER DOMAIN ', handle) prefix WHERE contypid = t.oid AND contype = 'c'
) part WHERE chosen.class = 'pg_type'::regclass AND t.oid = chosen.id
