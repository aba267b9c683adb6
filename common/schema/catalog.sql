-- The descriptions of describe.sql, whose parameters come first, in the form of catalog.h: known by
-- name, and with nothing that only one server knows. A row for each object, then one for each property.
--
-- $4 is the version of the oldest server that the result will be compared with, $5 the name to call
-- the database by, and $6 a role whose grants do not count, or NULL.
WITH described (id, objects) AS MATERIALIZED (
-- include describe.sql
), family AS MATERIALIZED (
    SELECT objects, root->>'kind' AS root_kind, root->>'handle' AS handle, root->>'schema' AS root_schema,
        root->>'name' AS root_name, concat(root->>'kind', ' ',
            CASE root->>'kind' WHEN 'DATABASE' THEN quote_ident($5) ELSE root->>'handle' END) AS root_key,
        list.*
    FROM described, jsonb_extract_path(objects, '0') root, LATERAL (SELECT
            concat(string_agg(e->>'element', ', ' ORDER BY (e->>'order')::float, n)
                FILTER (WHERE e->>'kind' <> 'CONSTRAINT')),
            concat(string_agg(concat(e->>'name', ' ', e->>'type'), ', ' ORDER BY n)
                FILTER (WHERE e->>'kind' = 'COLUMN')),
            min(e->>'create') FILTER (WHERE e->>'kind' = 'PARENT' AND e ? 'above')
        FROM jsonb_array_elements(objects) WITH ORDINALITY AS part (e, n)) AS list (elements, columns, attachment)
    WHERE root->>'kind' <> 'USER MAPPING'
), object AS MATERIALIZED (
    SELECT d->>'id' AS id, class, number, CASE kind WHEN 'COLUMN' THEN third::int ELSE 0 END AS sub, kind, key,
        coalesce(('{"DATABASE": 0, "SEQUENCE": 5, "COLUMN": 7, "LABEL": 8, "IDENTITY": 9, "PARENT": 9}'::jsonb->kind)::int,
            CASE WHEN is_root THEN ('{"6": 4, "7": 6, "13": 10, "15": 14}'::jsonb->(d->>'rank'))::int
                WHEN kind IN ('INDEX', 'CONSTRAINT') THEN 11 + (d ? 'refers')::int ELSE 13 END,
            (d->>'rank')::int) AS rank,
        CASE WHEN kind = 'PARENT' THEN 'pg_class/' || third WHEN NOT is_root THEN root_key END AS parent,
        CASE WHEN kind IN ('COLUMN', 'LABEL', 'PARENT') THEN root_key END AS made_with,
        CASE WHEN kind = 'SCHEMA' THEN root_name
            WHEN kind = 'STATISTICS' THEN (parse_ident(substr(key, length(kind) + 2)))[1]
            WHEN is_root AND kind <> 'EXTENSION' OR kind IN ('COLUMN', 'INDEX', 'IDENTITY') THEN root_schema END AS schema,
        CASE WHEN kind <> 'SCHEMA' THEN d->>'name' END AS name,
        CASE WHEN root_kind = 'TABLE' THEN handle ELSE owning.relation::regclass::text END AS relation,
        'pg_class/' || owning.relation || '/' || owning.attnum AS owning_column,
        CASE WHEN kind = 'CONSTRAINT' AND clause ^@ 'CHECK' THEN 'values'
            WHEN kind = 'CONSTRAINT' OR make ^@ 'CREATE UNIQUE ' THEN 'keys' END AS restricts,
        definition IS NOT NULL AS alterable, coalesce(definition, make, d->>'create', '') AS definition, make,
        CASE WHEN kind <> 'COLUMN' OR own THEN regexp_replace(d->>'drop', '^ALTER TABLE ONLY', 'ALTER TABLE')
            ELSE '' END AS drop,
        d->>'alter' AS alter, handle, own,
        CASE WHEN root_kind IN ('VIEW', 'MATERIALIZED VIEW') AND is_root THEN 'CREATE VIEW pg_temp.probe AS '
            || regexp_replace(substr(make, length('CREATE  AS ' || key) + 1), ' WITH NO DATA$', '')
        WHEN root_kind = 'DOMAIN' AND NOT is_root THEN format(
            'CREATE DOMAIN pg_temp.probe AS %s; ALTER DOMAIN pg_temp.probe ADD %s',
            (SELECT typbasetype::regtype FROM pg_type WHERE oid = split_part(d->>'family', '/', 2)::oid), clause)
        WHEN kind IN ('FUNCTION', 'PROCEDURE') THEN (SELECT overlay(text PLACING format('pg_temp.%I', root_name)
                FROM strpos(text, name) FOR length(name))
            FROM pg_get_functiondef(spelled.number) text, format('%I.%I', root_schema, root_name) name)
        WHEN kind IN ('INDEX', 'TRIGGER', 'POLICY', 'RULE') OR clause ~ '^(CHECK|EXCLUDE)' THEN (
            SELECT format('CREATE TABLE pg_temp.%I (LIKE %s); ', root_name, handle)
                || overlay(make PLACING format('%spg_temp.%I', word, root_name)
                    FROM nullif(strpos(make, word || handle), 0) FOR length(word || handle))
            FROM concat(CASE kind WHEN 'CONSTRAINT' THEN 'TABLE ' WHEN 'RULE' THEN ' TO ' ELSE ' ON ' END) word)
        END AS probe,
        coalesce(d->'facets', '{}') || jsonb_strip_nulls(CASE kind WHEN 'DATABASE' THEN (
-- include database.sql
            ) WHEN 'COLUMN' THEN jsonb_build_object(
                'type', CASE WHEN own THEN jsonb_build_object('made', true, 'set', d->'retype') END,
                'not null', CASE WHEN d->'facets' ? 'not null' THEN jsonb_build_object(
                    'set', format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', handle, d->>'name'),
                    'unset', format('ALTER TABLE %s ALTER COLUMN %I DROP NOT NULL', handle, d->>'name')) END)
            WHEN 'EXTENSION' THEN jsonb_build_object('schema',
                jsonb_build_object('made', true, 'set', format(' SET SCHEMA %I', root_schema)))
            ELSE jsonb_build_object('list of labels', CASE WHEN d->>'create' = format('CREATE %s AS ENUM', key)
                THEN jsonb_build_object('made', true, 'is', elements) END) END) AS properties
    FROM family, jsonb_array_elements(objects) d,
        LATERAL (SELECT d->>'kind', d->'id' = d->'family', split_part(d->>'id', '/', 1)::regclass::oid,
            split_part(d->>'id', '/', 2)::oid, split_part(d->>'id', '/', 3), d ? 'create' AND NOT d ? 'inherited',
            CASE d->>'kind' WHEN 'CONSTRAINT' THEN substring(d->>'create' FROM ' ADD CONSTRAINT (?:(?:"[^"]*")+|\w+) (.*)') END
            OFFSET 0) AS spelled (kind, is_root, class, number, third, own, clause)
        LEFT JOIN LATERAL (SELECT refobjid, refobjsubid FROM pg_depend WHERE kind = 'SEQUENCE' AND classid = class
            AND objid = number AND deptype = 'a' AND refobjsubid > 0) AS owning (relation, attnum) ON true,
        LATERAL (SELECT
            CASE WHEN is_root THEN root_key
                WHEN kind = 'COLUMN' THEN format('COLUMN %s.%I', handle, d->>'name')
                WHEN kind = 'LABEL' THEN format('LABEL %L OF %s', d->>'name', root_key)
                WHEN kind = 'IDENTITY' THEN 'SEQUENCE ' || number::regclass
                WHEN kind = 'CONSTRAINT' THEN format('CONSTRAINT %I ON %s', d->>'name',
                    CASE root_kind WHEN 'DOMAIN' THEN root_key ELSE handle END)
                WHEN kind = 'PARENT' THEN format('%s %s OF %s', CASE WHEN d ? 'above' THEN 'PARTITION' ELSE 'CHILD' END,
                    handle, third::oid::regclass)
                ELSE substr(d->>'drop', length('DROP ') + 1) END,
            -- A partitioned table gives its partitions their indexes and constraints.
            CASE WHEN d ? 'by_hand' THEN NULL
                WHEN kind = 'COLUMN' AND NOT own THEN ''
                WHEN is_root AND attachment IS NOT NULL THEN (SELECT concat(d->>'create', ' PARTITION OF ', above,
                        substr(attachment, length(format('ALTER TABLE %s ATTACH PARTITION %s', above, handle)) + 1), d->>'tail')
                    FROM CAST(split_part(d->'parents'->>0, '/', 2)::oid AS regclass) above)
                WHEN d ? 'tail' THEN format('%s (%s)%s', d->>'create', elements, d->>'tail')
                WHEN kind = 'INDEX' THEN replace(d->>'create', ' ON ONLY ' || handle, ' ON ' || handle)
                ELSE rtrim(regexp_replace(d->>'create', '^ALTER TABLE ONLY', 'ALTER TABLE'), E';\n') END,
            -- What cannot be altered, of the kinds of which the rest can.
            CASE WHEN d ? 'tail' THEN concat(substring(d->>'tail' FROM ' PARTITION BY .*| SERVER \S+'))
                WHEN kind = 'VIEW' THEN columns
                WHEN kind = 'COLUMN' THEN concat(substring(d->>'create' FROM '\) (STORED|VIRTUAL)$'))
                WHEN kind = 'IDENTITY' THEN d->>'alter'
                WHEN kind IN ('FUNCTION', 'PROCEDURE') THEN
                    concat(pg_get_function_identity_arguments(number), ' ', pg_get_function_result(number))
                WHEN kind IN ('DATABASE', 'EXTENSION', 'SEQUENCE', 'LABEL', 'SERVER', 'FOREIGN DATA WRAPPER',
                    'TEXT SEARCH DICTIONARY') THEN '' END
            OFFSET 0) AS text (key, make, definition)
    -- Only some servers have names for NOT NULL.
    WHERE kind NOT IN ('INDEX', 'CONSTRAINT')
        OR own AND NOT coalesce(d->'facets' ? 'partition' OR clause ^@ 'NOT NULL ', false)
), property AS MATERIALIZED (
    SELECT o.id, p.key, m[1] IS NOT NULL OR p.key = 'owned by' AS stands_alone, coalesce(
            format('%s%s right of ', m[4], CASE WHEN m[2] <> '' THEN ' grant option' END) || CASE
                WHEN value ? 'of_owner' THEN 'the owner' WHEN m[3] = '0' THEN 'PUBLIC' ELSE m[3]::oid::regrole::text END,
            CASE WHEN p.key ~ '^(trigger|member) \d' THEN substring(value->>'unset' FROM '(?:TRIGGER|OPERATOR|FUNCTION) .*') END,
            p.key) AS name,
        CASE WHEN m IS NOT NULL THEN left(set, 1) ELSE coalesce(set, value->>'is') END AS value,
        CASE WHEN p.key <> 'expression' OR $4::int >= 170000 THEN set END AS set, unset, change,
        CASE WHEN p.key IN ('body', 'query') THEN probe WHEN p.key IN ('default', 'expression') AND kind = 'COLUMN' THEN
            format('CREATE VIEW pg_temp.probe AS SELECT (%s) AS x FROM %s',
                substring(value->>'set' FROM '^ SET (?:DEFAULT|EXPRESSION AS) (.*)'), handle) END AS probe,
        coalesce(value->'made' = 'true', false) AS made,
        p.key = 'tablespace' OR (kind, p.key) = ('EXTENSION', 'version') AS minor
    FROM object o, jsonb_each(properties) p, regexp_match(p.key, '^(default \d+ . )?grant (option )?(\d+) (.*)') m,
        LATERAL (SELECT sql[1], sql[2], sql[3] FROM (SELECT ARRAY(
            SELECT CASE WHEN text ^@ ' ' THEN alter ELSE '' END || rtrim(regexp_replace(text, ' RESTART$', ''), E'\n')
            FROM unnest(ARRAY[value->>'set', value->>'unset', value->>'change']) text)) AS whole (sql)
            OFFSET 0) AS statement (set, unset, change)
    WHERE (alterable OR value->'made' IS DISTINCT FROM 'true') AND p.key <> 'contents'
        AND NOT (p.key = 'expression' AND NOT own)
        AND NOT (p.key = 'owner' AND owning_column IS NOT NULL)
        AND NOT (p.key = 'comment' AND (kind = 'EXTENSION' OR o.key = 'SCHEMA public'))
        AND (m IS NULL OR m[3]::oid IS DISTINCT FROM to_regrole(quote_ident($6))
            AND (m[4] <> 'MAINTAIN' OR $4::int >= 170000) AND (m[1] IS NULL OR m[2] IS NULL))
)
SELECT key, property, value, set, unset, change, probe, made, minor, rank, id, parent, made_with, schema, name,
    relation, restricts, uses
FROM (
    SELECT key, NULL, definition, make, drop, NULL, CASE WHEN NOT alterable THEN probe END, false, false, rank,
        id, parent, made_with, schema, name, relation, restricts, (
-- include uses.sql
        ), number, sub FROM object o
    UNION ALL SELECT o.key, p.name, value, set, unset, change, p.probe, made, minor, rank,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, number, sub
        FROM object o JOIN property p USING (id) WHERE NOT stands_alone
    -- These come long after the sequence or the schema that they are said of.
    UNION ALL SELECT 'OWNED BY of ' || o.key, NULL, set, concat(alter || (properties->'owner'->>'set') || '; ', set),
        unset, NULL, NULL, false, false, 9, 'ownership/' || number, o.key, NULL, NULL, NULL, NULL, NULL, owning_column, number, 0
        FROM object o JOIN property p USING (id) WHERE p.key = 'owned by'
    UNION ALL SELECT substr(set, length('ALTER ') + 1), NULL, '', set, unset, NULL, NULL, false, false, 14,
        id || p.key, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0
        FROM property p WHERE stands_alone AND p.key <> 'owned by'
) AS line (key, property, value, set, unset, change, probe, made, minor, rank, id, parent, made_with, schema, name,
    relation, restricts, uses, number, sub)
ORDER BY rank, number, sub, key COLLATE "C", property IS NOT NULL, property NOT IN ('owner', 'type'), property COLLATE "C"
