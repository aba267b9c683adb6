-- about: old rows break constraints that were added NOT VALID, and two tables refer to each other; all of it is copied
-- @source
CREATE DOMAIN amount AS int;
CREATE TABLE hens (id int PRIMARY KEY, egg int, weight amount);
CREATE TABLE eggs (id int PRIMARY KEY, hen int REFERENCES hens, size int);
INSERT INTO hens VALUES (1, 99, -1);
INSERT INTO eggs VALUES (1, 1, -1);
ALTER TABLE hens ADD FOREIGN KEY (egg) REFERENCES eggs NOT VALID;
ALTER TABLE eggs ADD CHECK (size > 0) NOT VALID;
ALTER DOMAIN amount ADD CHECK (VALUE > 0) NOT VALID;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @same
-- @source
UPDATE eggs SET size = 1;
INSERT INTO hens VALUES (2, 1, 3);
-- @sync
-- @same
