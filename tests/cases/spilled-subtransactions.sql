-- about: a transaction too large for the decoder's memory rolls back some of its savepoints, while a later one commits first
-- @source
CREATE TABLE rolls (id int PRIMARY KEY, body text);
CREATE PUBLICATION pub FOR ALL TABLES;
ALTER DATABASE :"DBNAME" SET logical_decoding_work_mem = '64kB';
-- @sync
-- @source
BEGIN;
DO $$
BEGIN
    FOR n IN 1..100 LOOP
        BEGIN
            INSERT INTO rolls SELECT n * 100 + i, repeat('x', 200) FROM generate_series(0, 49) i;
            ASSERT n % 3 <> 0;
        EXCEPTION WHEN assert_failure THEN NULL;
        END;
    END LOOP;
END $$;
PREPARE TRANSACTION 'long';
INSERT INTO rolls VALUES (1, 'overtakes');
COMMIT PREPARED 'long';
UPDATE rolls SET body = 'last' WHERE id % 100 = 1;
-- @sync
-- @same
