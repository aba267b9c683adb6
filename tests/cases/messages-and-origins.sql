-- about: logical messages, some from rolled-back work and some under the job's own name, and transactions that carry an origin, change nothing
-- @source
CREATE TABLE notes (id int PRIMARY KEY);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
SELECT pg_logical_emit_message(false, 'pgs', 'DROP TABLE notes');
BEGIN;
INSERT INTO notes VALUES (1);
SELECT pg_logical_emit_message(true, 'pgs', '');
SELECT pg_logical_emit_message(false, 'other', '\x00ff'::bytea);
INSERT INTO notes VALUES (2);
COMMIT;
BEGIN; SELECT pg_logical_emit_message(false, 'pgs', 'undone'); INSERT INTO notes VALUES (3); ROLLBACK;
SELECT pg_replication_origin_create('elsewhere');
SELECT pg_replication_origin_session_setup('elsewhere');
BEGIN;
SELECT pg_replication_origin_xact_setup('FFFF/0', '2001-01-01');
INSERT INTO notes VALUES (4);
COMMIT;
SELECT pg_replication_origin_session_reset();
INSERT INTO notes VALUES (5);
-- @sync
-- @same
