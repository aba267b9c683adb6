-- about: a replica trigger rewrites inserted rows only, so an insert and a later update of the row cannot become one insert
-- @source
CREATE TABLE posts (id int PRIMARY KEY, body text);
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @target
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.body = upper(NEW.body); RETURN NEW; END $$;
CREATE TRIGGER shout BEFORE INSERT ON posts FOR EACH ROW EXECUTE FUNCTION shout();
ALTER TABLE posts ENABLE REPLICA TRIGGER shout;
-- @source
INSERT INTO posts VALUES (1, 'inserted'), (2, 'inserted');
UPDATE posts SET body = 'updated' WHERE id = 2;
-- @sync
-- @query
TABLE posts ORDER BY id;
-- @result
1|INSERTED
2|updated
