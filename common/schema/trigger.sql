-- What --ddl follow installs on the source. The function never lets its own errors reach the user.
CREATE SCHEMA IF NOT EXISTS pgs_ddl;
REVOKE ALL ON SCHEMA pgs_ddl FROM PUBLIC;

-- A view, because no publication can send its rows anywhere.
CREATE MATERIALIZED VIEW IF NOT EXISTS pgs_ddl.key AS
    SELECT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) AS key;

CREATE OR REPLACE FUNCTION pgs_ddl.describe(text[], boolean, boolean)
RETURNS TABLE (family_id text, objects jsonb) LANGUAGE plpgsql STABLE AS $body$
BEGIN RETURN QUERY
-- include describe.sql
; END $body$;

CREATE OR REPLACE FUNCTION pgs_ddl.announce() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET datestyle = 'ISO, MDY' SET intervalstyle = postgres
SET timezone = 'UTC' SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = 'C'
SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET max_parallel_workers_per_gather = 0 SET lock_timeout = '500ms' AS $body$
DECLARE
    ids text[];
    with_users boolean;
    message jsonb;
    body bytea;
BEGIN
    BEGIN
        IF tg_event = 'table_rewrite' THEN
            SELECT jsonb_build_object('rewritten', 'pg_class/' || oid, 'table', oid::regclass::text,
                    'values_changed', pg_event_trigger_table_rewrite_reason() & 6 <> 0)
                INTO message FROM pg_class WHERE oid = pg_event_trigger_table_rewrite_oid()
                    AND relpersistence <> 't' AND pg_event_trigger_table_rewrite_reason() & 7 <> 0;
        ELSIF tg_event = 'sql_drop' THEN
            SELECT array_agg(CASE object_type WHEN 'default value' THEN 'pg_class/' ||
                    to_regclass(format('%I.%I', address_names[1], address_names[2]))::oid
                    ELSE concat(classid::regclass, '/', objid) END),
                jsonb_build_object('changes', jsonb_agg(jsonb_build_object('dropped', true,
                    'type', object_type, 'identity', object_identity, 'names', address_names,
                    'arguments', address_args))
                    FILTER (WHERE original OR normal))
                INTO ids, message FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary;
        ELSE
            SELECT array_agg(concat(classid::regclass, '/', objid)),
                jsonb_build_object('changes', jsonb_agg(jsonb_build_object('type', object_type,
                    'identity', object_identity, 'names', object_names, 'arguments', object_args)),
                    -- A table that is new, and so empty, has all its rows in the stream.
                    'born', (SELECT jsonb_object_agg('pg_class/' || c.oid,
                        (SELECT coalesce(jsonb_agg(p.oid::int8), '[]')
                            FROM pg_publication p WHERE puballtables
                                AND CASE WHEN pubviaroot THEN NOT relispartition ELSE relkind = 'r' END))
                        FROM pg_class c WHERE relpersistence = 'p' AND pg_relation_size(c.oid) = 0
                            AND c.oid IN (SELECT objid FROM pg_event_trigger_ddl_commands()
                                WHERE command_tag = 'CREATE TABLE')))
                INTO ids, message FROM pg_event_trigger_ddl_commands(),
                    pg_identify_object_as_address(classid, objid, objsubid)
                WHERE classid IS NOT NULL AND NOT in_extension AND schema_name IS DISTINCT FROM 'pg_temp'
                    -- A job may keep its state there.
                    AND (tg_tag, object_type) <> ('COMMENT', 'publication');

            -- These do not say which objects they changed, but those have just been written.
            IF tg_tag IN ('GRANT', 'REVOKE') THEN
                ids := ARRAY(SELECT concat(tableoid::regclass, '/', oid) FROM (
                    SELECT tableoid, oid, xmin FROM pg_class
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_proc
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_type
                    UNION ALL SELECT 'pg_class'::regclass, attrelid, xmin FROM pg_attribute
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_foreign_data_wrapper
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_foreign_server
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_language
                    UNION ALL SELECT tableoid, oid, xmin FROM pg_namespace) o
                    WHERE (oid >= 16384 OR oid = 2200) AND age(o.xmin) <= 0 GROUP BY 1);
            ELSIF tg_tag = 'ALTER DEFAULT PRIVILEGES' THEN
                ids := ARRAY(SELECT 'pg_namespace/' || oid FROM pg_namespace UNION ALL
                    SELECT 'pg_database/' || oid FROM pg_database WHERE datname = current_database());
            ELSIF tg_tag = 'ALTER TABLE' AND EXISTS (SELECT FROM pg_event_trigger_ddl_commands()
                JOIN pg_partitioned_table ON partrelid = objid) THEN
                ids := ids || ARRAY(SELECT 'pg_class/' || oid FROM pg_class
                    WHERE relkind IN ('r', 'p') AND NOT relispartition AND age(xmin) <= 0);
            END IF;
        END IF;

        -- What uses an altered object may be locked, and is left out rather than waited for.
        FOREACH with_users IN ARRAY ARRAY[tg_tag ~ '^ALTER (?!DEFAULT)', false] LOOP
            EXIT WHEN ids IS NULL;
            BEGIN
                SELECT message || jsonb_build_object('snapshot', pg_current_snapshot()::text,
                        'ids', array_remove(ids, NULL) || array_agg(family_id),
                        'families', jsonb_agg(objects) FILTER (WHERE objects IS NOT NULL))
                    INTO message FROM pgs_ddl.describe(array_remove(ids, NULL), true, with_users);
                RAISE SQLSTATE 'PGS00'; -- which lets go of the locks that describing took
            EXCEPTION WHEN SQLSTATE 'PGS00' THEN
                EXIT;
            WHEN lock_not_available THEN
                IF NOT with_users THEN RAISE; END IF;
            END;
        END LOOP;
        IF message IS NULL OR (ids IS NULL AND tg_event <> 'table_rewrite') THEN
            RETURN;
        END IF;
    EXCEPTION WHEN OTHERS THEN
        message := jsonb_build_object('failure', SQLERRM);
    END;

    body := convert_to(jsonb_strip_nulls(message || jsonb_build_object('command', tg_tag,
            'xid', pg_current_xact_id()::text))::text,
        CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END);
    PERFORM pg_logical_emit_message(true, 'pgs.ddl', sha256(key
        || sha256(convert_to(pg_current_xact_id()::xid || ' ', 'UTF8') || body)) || body)
        FROM pgs_ddl.key;

    -- Decoding sorts a message by where it ends and a row change by where it starts. Across
    -- subtransactions the two would tie, but for this record between them.
    PERFORM pg_logical_emit_message(true, 'pgs.ddl', '');
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'pgs could not record this change of the schema: %', SQLERRM;
END $body$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA pgs_ddl FROM PUBLIC;

-- Default privileges may have given the key away.
DO $$ DECLARE holder text; BEGIN
    FOR holder IN SELECT DISTINCT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')
        FROM pg_class, aclexplode(relacl) WHERE oid = 'pgs_ddl.key'::regclass AND grantee <> relowner
    LOOP
        EXECUTE 'REVOKE ALL ON pgs_ddl.key FROM ' || holder;
    END LOOP;
END $$;

DROP EVENT TRIGGER IF EXISTS pgs_ddl_end;
DROP EVENT TRIGGER IF EXISTS pgs_ddl_drop;
DROP EVENT TRIGGER IF EXISTS pgs_ddl_rewrite;
CREATE EVENT TRIGGER pgs_ddl_end ON ddl_command_end EXECUTE FUNCTION pgs_ddl.announce();
CREATE EVENT TRIGGER pgs_ddl_drop ON sql_drop EXECUTE FUNCTION pgs_ddl.announce();
CREATE EVENT TRIGGER pgs_ddl_rewrite ON table_rewrite EXECUTE FUNCTION pgs_ddl.announce();
ALTER EVENT TRIGGER pgs_ddl_end ENABLE ALWAYS;
ALTER EVENT TRIGGER pgs_ddl_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER pgs_ddl_rewrite ENABLE ALWAYS;
