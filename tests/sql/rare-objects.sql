-- To follow every-object.sql: rights, the rarer kinds, and text that is not read back as printed.

CREATE TABLE words (
    word varchar(20) PRIMARY KEY CHECK (word IN ('a', 'b')),
    n int CHECK (n BETWEEN 1 AND 5 AND n <> 3),
    plain bool GENERATED ALWAYS AS (word IN ('a', 'b')) STORED
);
CREATE INDEX ON words (n) WHERE word IN ('a', 'b');
CREATE VIEW short_words AS SELECT word, 1 + 1 FROM words WHERE word IN ('a', 'b');
CREATE MATERIALIZED VIEW kept_words AS SELECT word FROM words UNION SELECT 'c';
CREATE POLICY known ON words TO clerk USING (word IN ('a', 'b') AND EXISTS (SELECT FROM rooms WHERE id = n));
CREATE RULE noted AS ON INSERT TO words WHERE new.word IN ('a', 'b') DO ALSO DELETE FROM cache;
CREATE TRIGGER calm BEFORE UPDATE ON words FOR EACH ROW WHEN (new.word IN ('a', 'b'))
    EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE words DISABLE TRIGGER calm, ALTER n SET STATISTICS 50, ALTER word SET STORAGE MAIN;
CREATE DOMAIN letter AS varchar(1) DEFAULT 'a' NOT NULL CHECK (VALUE IN ('a', 'b'));
CREATE FUNCTION is_letter(word varchar) RETURNS bool RETURN word IN ('a', 'b');

CREATE OPERATOR === (function = int4eq, leftarg = int, rightarg = int);
CREATE CAST ("Tools".state AS int) WITH INOUT;
CREATE TEXT SEARCH DICTIONARY bare (template = simple);
CREATE TEXT SEARCH CONFIGURATION spare (parser = default);
ALTER TEXT SEARCH CONFIGURATION spare ADD MAPPING FOR asciiword WITH bare;

ALTER TABLE shop.orders OWNER TO clerk;
GRANT ALL ON words TO clerk;
GRANT SELECT (email) ON shop.customers TO clerk WITH GRANT OPTION;
GRANT USAGE ON SCHEMA shop TO clerk;
REVOKE EXECUTE ON FUNCTION is_letter FROM PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA empty GRANT ALL ON TABLES TO clerk;
