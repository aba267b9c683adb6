-- Trigger capture. The queues have no index, which is the cheapest that they can be.
CREATE SCHEMA capture;
CREATE SEQUENCE capture.position CACHE 100;
CREATE TABLE capture.as_text (position bigint, relation oid, operation "char", image text);
CREATE TABLE capture.as_bytes (position bigint, relation oid, operation "char", image bytea);

CREATE FUNCTION capture.as_text() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO capture.as_text
    VALUES (nextval('capture.position'), TG_RELID, TG_OP::"char", NEW::text);
    RETURN NULL;
END $$;
