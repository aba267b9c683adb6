SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA pgs;
CREATE TYPE public.mood AS ENUM (
    'low'
);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE pgs.carried (
    job text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    source_digest text NOT NULL,
    target_digest text NOT NULL
);
CREATE TABLE pgs.job (
    name text NOT NULL,
    source_system numeric(20,0) NOT NULL,
    source_database oid NOT NULL,
    timeline bigint NOT NULL,
    publication text NOT NULL,
    publication_oid oid NOT NULL,
    tables text,
    filter numeric(20,0) DEFAULT 0 NOT NULL,
    "position" pg_lsn,
    commit_time timestamp with time zone,
    current_at timestamp with time zone,
    hold_at pg_lsn,
    failed_lsn pg_lsn,
    error text,
    error_code integer,
    error_at timestamp with time zone,
    cutover_at timestamp with time zone,
    generation bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE pgs.look (
    job text NOT NULL,
    "position" pg_lsn NOT NULL,
    ddl text NOT NULL,
    whole boolean NOT NULL,
    stamps text NOT NULL,
    ruled jsonb NOT NULL
);
CREATE TABLE pgs.object (
    job text NOT NULL,
    id text NOT NULL,
    family text NOT NULL,
    wanted jsonb,
    applied jsonb,
    settled boolean NOT NULL,
    xid xid8,
    home regclass
);
CREATE TABLE pgs.relation (
    job text NOT NULL,
    source_oid oid NOT NULL,
    schema_name text NOT NULL,
    table_name text NOT NULL,
    copied_at pg_lsn,
    filled boolean DEFAULT false NOT NULL,
    copying_at pg_lsn,
    pieces integer DEFAULT 1 NOT NULL,
    pieces_done integer[] DEFAULT '{}'::integer[] NOT NULL,
    source_bytes bigint DEFAULT 0 NOT NULL,
    copied_rows bigint DEFAULT 0 NOT NULL
);
CREATE TABLE pgs.skipped (
    job text NOT NULL,
    commit_lsn pg_lsn NOT NULL,
    error text,
    skipped_at timestamp with time zone DEFAULT now() NOT NULL,
    skipped_by text DEFAULT SESSION_USER NOT NULL
);
CREATE TABLE pgs.step (
    job text NOT NULL,
    id bigint NOT NULL,
    parent bigint,
    phase integer NOT NULL,
    weight bigint NOT NULL,
    optional boolean NOT NULL,
    object text NOT NULL,
    sql text NOT NULL
);
CREATE TABLE pgs.version (
    version integer NOT NULL
);
CREATE TABLE public.items (
    id integer NOT NULL,
    name text,
    m public.mood,
    big text,
    price numeric DEFAULT 1.50
);
ALTER TABLE ONLY public.items ALTER COLUMN big SET STORAGE EXTERNAL;
CREATE SEQUENCE public.items_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.items_id_seq OWNED BY public.items.id;
CREATE TABLE public.log (
    line text
);
ALTER TABLE ONLY public.log REPLICA IDENTITY FULL;
ALTER TABLE ONLY public.items ALTER COLUMN id SET DEFAULT nextval('public.items_id_seq'::regclass);
INSERT INTO pgs.job VALUES ('shop', 7723228006312228079, 16384, 1, 'everything', 16404, NULL, 0, '0/1960E60', '2026-12-25 13:09:09.051504+00', '2026-12-25 13:09:09.051504+00', NULL, NULL, NULL, NULL, NULL, NULL, 0, '2026-12-25 13:09:09.201943+00', '2026-12-25 13:09:09.261928+00');
INSERT INTO pgs.look VALUES ('shop', '0/1960DF0', 'follow', true, '0 0 0 0 1722398522
16390 16390 769759858 16390 3149495860 223159796 1397323312 2561502826 900181832 2052507521
16398 16398 769759858 16421 314954188 3351132874
', '[]');
INSERT INTO pgs.object VALUES ('shop', 'pg_constraint/16397', 'pg_class/16390', '{"id": "pg_constraint/16397", "drop": "ALTER TABLE ONLY public.items DROP CONSTRAINT items_pkey", "kind": "CONSTRAINT", "name": "items_pkey", "rank": 10, "alter": "ALTER TABLE public.items", "create": "ALTER TABLE ONLY public.items ADD CONSTRAINT items_pkey PRIMARY KEY (id)", "family": "pg_class/16390", "rename": "ALTER TABLE public.items RENAME CONSTRAINT items_pkey TO "}', '{"id": "pg_constraint/16397", "drop": "ALTER TABLE ONLY public.items DROP CONSTRAINT items_pkey", "kind": "CONSTRAINT", "name": "items_pkey", "rank": 10, "alter": "ALTER TABLE public.items", "create": "ALTER TABLE ONLY public.items ADD CONSTRAINT items_pkey PRIMARY KEY (id)", "family": "pg_class/16390", "rename": "ALTER TABLE public.items RENAME CONSTRAINT items_pkey TO "}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390/5', 'pg_class/16390', '{"id": "pg_class/16390/5", "drop": "ALTER TABLE ONLY public.items DROP COLUMN price", "kind": "COLUMN", "name": "price", "rank": 8, "type": "numeric", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN price", "create": "ALTER TABLE public.items ADD COLUMN price numeric", "facets": {"default": {"set": " SET DEFAULT 1.50", "unset": " DROP DEFAULT"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN price TO ", "retype": "ALTER TABLE public.items ALTER COLUMN price TYPE numeric", "element": "price numeric", "missing": "1.50", "type_id": "1700/-1/0"}', '{"id": "pg_class/16390/5", "drop": "ALTER TABLE ONLY public.items DROP COLUMN price", "kind": "COLUMN", "name": "price", "rank": 8, "type": "numeric", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN price", "create": "ALTER TABLE public.items ADD COLUMN price numeric", "facets": {"default": {"set": " SET DEFAULT 1.50", "unset": " DROP DEFAULT"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN price TO ", "retype": "ALTER TABLE public.items ALTER COLUMN price TYPE numeric", "element": "price numeric", "missing": "1.50", "type_id": "1700/-1/0"}', true, '740', NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16398/1', 'pg_class/16398', '{"id": "pg_class/16398/1", "drop": "ALTER TABLE ONLY public.log DROP COLUMN line", "kind": "COLUMN", "name": "line", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.log ALTER COLUMN line", "create": "ALTER TABLE public.log ADD COLUMN line text", "family": "pg_class/16398", "rename": " RENAME COLUMN line TO ", "retype": "ALTER TABLE public.log ALTER COLUMN line TYPE text", "element": "line text", "type_id": "25/-1/100"}', '{"id": "pg_class/16398/1", "drop": "ALTER TABLE ONLY public.log DROP COLUMN line", "kind": "COLUMN", "name": "line", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.log ALTER COLUMN line", "create": "ALTER TABLE public.log ADD COLUMN line text", "family": "pg_class/16398", "rename": " RENAME COLUMN line TO ", "retype": "ALTER TABLE public.log ALTER COLUMN line TYPE text", "element": "line text", "type_id": "25/-1/100"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_namespace/2200', 'pg_namespace/2200', '{"id": "pg_namespace/2200", "drop": "DROP SCHEMA public", "kind": "SCHEMA", "name": "public", "rank": 1, "alter": "ALTER SCHEMA public", "create": "CREATE SCHEMA public", "facets": {"owner": {"set": " OWNER TO pg_database_owner", "optional": true}, "comment": {"set": "COMMENT ON SCHEMA public IS ''standard public schema''", "unset": "COMMENT ON SCHEMA public IS NULL", "optional": true}, "grant 0 USAGE": {"set": "GRANT USAGE ON SCHEMA public TO PUBLIC", "unset": "REVOKE USAGE ON SCHEMA public FROM PUBLIC", "optional": true}}, "family": "pg_namespace/2200", "handle": "public", "rename": "ALTER SCHEMA public RENAME TO "}', '{"id": "pg_namespace/2200", "drop": "DROP SCHEMA public", "kind": "SCHEMA", "name": "public", "rank": 1, "alter": "ALTER SCHEMA public", "create": "CREATE SCHEMA public", "facets": {"owner": {"set": " OWNER TO pg_database_owner", "optional": true}, "comment": {"set": "COMMENT ON SCHEMA public IS ''standard public schema''", "unset": "COMMENT ON SCHEMA public IS NULL", "optional": true}, "grant 0 USAGE": {"set": "GRANT USAGE ON SCHEMA public TO PUBLIC", "unset": "REVOKE USAGE ON SCHEMA public FROM PUBLIC", "optional": true}}, "family": "pg_namespace/2200", "handle": "public", "rename": "ALTER SCHEMA public RENAME TO "}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390/1', 'pg_class/16390', '{"id": "pg_class/16390/1", "drop": "ALTER TABLE ONLY public.items DROP COLUMN id", "kind": "COLUMN", "name": "id", "rank": 8, "type": "integer", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN id", "create": "ALTER TABLE public.items ADD COLUMN id integer", "facets": {"default": {"set": " SET DEFAULT nextval(''public.items_id_seq''::regclass)", "unset": " DROP DEFAULT"}, "not null": {"is": "", "set": "ALTER TABLE ONLY public.items ALTER COLUMN id SET NOT NULL", "unset": "ALTER TABLE ONLY public.items ALTER COLUMN id DROP NOT NULL"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN id TO ", "retype": "ALTER TABLE public.items ALTER COLUMN id TYPE integer", "element": "id integer", "type_id": "23/-1/0"}', '{"id": "pg_class/16390/1", "drop": "ALTER TABLE ONLY public.items DROP COLUMN id", "kind": "COLUMN", "name": "id", "rank": 8, "type": "integer", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN id", "create": "ALTER TABLE public.items ADD COLUMN id integer", "facets": {"default": {"set": " SET DEFAULT nextval(''public.items_id_seq''::regclass)", "unset": " DROP DEFAULT"}, "not null": {"is": "", "set": "ALTER TABLE ONLY public.items ALTER COLUMN id SET NOT NULL", "unset": "ALTER TABLE ONLY public.items ALTER COLUMN id DROP NOT NULL"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN id TO ", "retype": "ALTER TABLE public.items ALTER COLUMN id TYPE integer", "element": "id integer", "type_id": "23/-1/0"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390/2', 'pg_class/16390', '{"id": "pg_class/16390/2", "drop": "ALTER TABLE ONLY public.items DROP COLUMN name", "kind": "COLUMN", "name": "name", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN name", "create": "ALTER TABLE public.items ADD COLUMN name text", "family": "pg_class/16390", "rename": " RENAME COLUMN name TO ", "retype": "ALTER TABLE public.items ALTER COLUMN name TYPE text", "element": "name text", "type_id": "25/-1/100"}', '{"id": "pg_class/16390/2", "drop": "ALTER TABLE ONLY public.items DROP COLUMN name", "kind": "COLUMN", "name": "name", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN name", "create": "ALTER TABLE public.items ADD COLUMN name text", "family": "pg_class/16390", "rename": " RENAME COLUMN name TO ", "retype": "ALTER TABLE public.items ALTER COLUMN name TYPE text", "element": "name text", "type_id": "25/-1/100"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390/3', 'pg_class/16390', '{"id": "pg_class/16390/3", "drop": "ALTER TABLE ONLY public.items DROP COLUMN m", "kind": "COLUMN", "name": "m", "rank": 8, "type": "public.mood", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN m", "create": "ALTER TABLE public.items ADD COLUMN m public.mood", "family": "pg_class/16390", "rename": " RENAME COLUMN m TO ", "retype": "ALTER TABLE public.items ALTER COLUMN m TYPE public.mood", "element": "m public.mood", "type_id": "16386/-1/0"}', '{"id": "pg_class/16390/3", "drop": "ALTER TABLE ONLY public.items DROP COLUMN m", "kind": "COLUMN", "name": "m", "rank": 8, "type": "public.mood", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN m", "create": "ALTER TABLE public.items ADD COLUMN m public.mood", "family": "pg_class/16390", "rename": " RENAME COLUMN m TO ", "retype": "ALTER TABLE public.items ALTER COLUMN m TYPE public.mood", "element": "m public.mood", "type_id": "16386/-1/0"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390/4', 'pg_class/16390', '{"id": "pg_class/16390/4", "drop": "ALTER TABLE ONLY public.items DROP COLUMN big", "kind": "COLUMN", "name": "big", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN big", "create": "ALTER TABLE public.items ADD COLUMN big text", "facets": {"storage": {"set": " SET STORAGE EXTERNAL", "unset": " SET STORAGE EXTENDED"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN big TO ", "retype": "ALTER TABLE public.items ALTER COLUMN big TYPE text", "element": "big text", "type_id": "25/-1/100"}', '{"id": "pg_class/16390/4", "drop": "ALTER TABLE ONLY public.items DROP COLUMN big", "kind": "COLUMN", "name": "big", "rank": 8, "type": "text", "alter": "ALTER TABLE ONLY public.items ALTER COLUMN big", "create": "ALTER TABLE public.items ADD COLUMN big text", "facets": {"storage": {"set": " SET STORAGE EXTERNAL", "unset": " SET STORAGE EXTENDED"}}, "family": "pg_class/16390", "rename": " RENAME COLUMN big TO ", "retype": "ALTER TABLE public.items ALTER COLUMN big TYPE text", "element": "big text", "type_id": "25/-1/100"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_type/16386', 'pg_type/16386', '{"id": "pg_type/16386", "drop": "DROP TYPE public.mood", "kind": "TYPE", "name": "mood", "rank": 3, "tail": "", "alter": "ALTER TYPE public.mood", "needs": ["pg_namespace/2200"], "create": "CREATE TYPE public.mood AS ENUM", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}}, "family": "pg_type/16386", "handle": "public.mood", "rename": "ALTER TYPE public.mood RENAME TO ", "schema": "public", "schema_id": "2200"}', '{"id": "pg_type/16386", "drop": "DROP TYPE public.mood", "kind": "TYPE", "name": "mood", "rank": 3, "tail": "", "alter": "ALTER TYPE public.mood", "needs": ["pg_namespace/2200"], "create": "CREATE TYPE public.mood AS ENUM", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}}, "family": "pg_type/16386", "handle": "public.mood", "rename": "ALTER TYPE public.mood RENAME TO ", "schema": "public", "schema_id": "2200"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_enum/16388', 'pg_type/16386', '{"id": "pg_enum/16388", "kind": "LABEL", "name": "low", "rank": 4, "order": "1", "create": "ALTER TYPE public.mood ADD VALUE ''low''", "family": "pg_type/16386", "rename": "ALTER TYPE public.mood RENAME VALUE ''low'' TO ", "element": "''low''"}', '{"id": "pg_enum/16388", "kind": "LABEL", "name": "low", "rank": 4, "order": "1", "create": "ALTER TYPE public.mood ADD VALUE ''low''", "family": "pg_type/16386", "rename": "ALTER TYPE public.mood RENAME VALUE ''low'' TO ", "element": "''low''"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16389', 'pg_class/16389', '{"id": "pg_class/16389", "drop": "DROP SEQUENCE public.items_id_seq", "kind": "SEQUENCE", "name": "items_id_seq", "rank": 5, "alter": "ALTER SEQUENCE public.items_id_seq", "needs": ["pg_class/16390", "pg_namespace/2200"], "create": "CREATE SEQUENCE public.items_id_seq AS integer INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1 NO CYCLE", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}, "options": {"set": " AS integer INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1 NO CYCLE RESTART", "made": true}, "owned by": {"set": " OWNED BY public.items.id", "unset": " OWNED BY NONE", "optional": true}}, "family": "pg_class/16389", "handle": "public.items_id_seq", "rename": "ALTER SEQUENCE public.items_id_seq RENAME TO ", "schema": "public", "schema_id": "2200"}', '{"id": "pg_class/16389", "drop": "DROP SEQUENCE public.items_id_seq", "kind": "SEQUENCE", "name": "items_id_seq", "rank": 5, "alter": "ALTER SEQUENCE public.items_id_seq", "needs": ["pg_class/16390", "pg_namespace/2200"], "create": "CREATE SEQUENCE public.items_id_seq AS integer INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1 NO CYCLE", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}, "options": {"set": " AS integer INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1 NO CYCLE RESTART", "made": true}, "owned by": {"set": " OWNED BY public.items.id", "unset": " OWNED BY NONE", "optional": true}}, "family": "pg_class/16389", "handle": "public.items_id_seq", "rename": "ALTER SEQUENCE public.items_id_seq RENAME TO ", "schema": "public", "schema_id": "2200"}', true, NULL, NULL);
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16398', 'pg_class/16398', '{"id": "pg_class/16398", "drop": "DROP TABLE public.log", "kind": "TABLE", "name": "log", "rank": 7, "tail": "", "alter": "ALTER TABLE public.log", "needs": ["pg_namespace/2200"], "create": "CREATE TABLE public.log", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}, "replica identity": {"set": " REPLICA IDENTITY FULL", "unset": " REPLICA IDENTITY DEFAULT"}}, "family": "pg_class/16398", "handle": "public.log", "rename": "ALTER TABLE public.log RENAME TO ", "schema": "public", "schema_id": "2200"}', '{"id": "pg_class/16398", "drop": "DROP TABLE public.log", "kind": "TABLE", "name": "log", "rank": 7, "tail": "", "alter": "ALTER TABLE public.log", "needs": ["pg_namespace/2200"], "create": "CREATE TABLE public.log", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}, "replica identity": {"set": " REPLICA IDENTITY FULL", "unset": " REPLICA IDENTITY DEFAULT"}}, "family": "pg_class/16398", "handle": "public.log", "rename": "ALTER TABLE public.log RENAME TO ", "schema": "public", "schema_id": "2200"}', true, NULL, 'public.log');
INSERT INTO pgs.object VALUES ('shop', 'pg_class/16390', 'pg_class/16390', '{"id": "pg_class/16390", "drop": "DROP TABLE public.items", "kind": "TABLE", "name": "items", "rank": 7, "tail": "", "alter": "ALTER TABLE public.items", "needs": ["pg_class/16389", "pg_namespace/2200", "pg_type/16386"], "create": "CREATE TABLE public.items", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}}, "family": "pg_class/16390", "handle": "public.items", "rename": "ALTER TABLE public.items RENAME TO ", "schema": "public", "schema_id": "2200"}', '{"id": "pg_class/16390", "drop": "DROP TABLE public.items", "kind": "TABLE", "name": "items", "rank": 7, "tail": "", "alter": "ALTER TABLE public.items", "needs": ["pg_class/16389", "pg_namespace/2200", "pg_type/16386"], "create": "CREATE TABLE public.items", "facets": {"owner": {"set": " OWNER TO postgres", "optional": true}}, "family": "pg_class/16390", "handle": "public.items", "rename": "ALTER TABLE public.items RENAME TO ", "schema": "public", "schema_id": "2200"}', true, NULL, 'public.items');
INSERT INTO pgs.relation VALUES ('shop', 16390, 'public', 'items', '0/195E400', true, '0/195E400', 1, '{0}', 32768, 2);
INSERT INTO pgs.relation VALUES ('shop', 16398, 'public', 'log', '0/195E400', true, '0/195E400', 1, '{0}', 8192, 0);
INSERT INTO pgs.version VALUES (1);
INSERT INTO public.items VALUES (1, 'CAFÉ', 'low', 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx', 1.50);
INSERT INTO public.items VALUES (2, 'TWO', NULL, NULL, 1.50);
SELECT pg_catalog.setval('public.items_id_seq', 1, false);
ALTER TABLE ONLY pgs.carried
    ADD CONSTRAINT carried_pkey PRIMARY KEY (job, kind, name);
ALTER TABLE ONLY pgs.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (name);
ALTER TABLE ONLY pgs.look
    ADD CONSTRAINT look_pkey PRIMARY KEY (job);
ALTER TABLE ONLY pgs.object
    ADD CONSTRAINT object_pkey PRIMARY KEY (id, job);
ALTER TABLE ONLY pgs.relation
    ADD CONSTRAINT relation_pkey PRIMARY KEY (job, source_oid);
ALTER TABLE ONLY pgs.skipped
    ADD CONSTRAINT skipped_pkey PRIMARY KEY (job, commit_lsn);
ALTER TABLE ONLY pgs.step
    ADD CONSTRAINT step_pkey PRIMARY KEY (id, job);
ALTER TABLE ONLY pgs.version
    ADD CONSTRAINT version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);
CREATE INDEX object_family_idx ON pgs.object USING btree (family);
CREATE INDEX object_job_idx ON pgs.object USING btree (job) WHERE (NOT settled);
CREATE INDEX step_job_phase_weight_id_idx ON pgs.step USING btree (job, phase, weight DESC, id);
CREATE INDEX step_parent_idx ON pgs.step USING btree (parent);
