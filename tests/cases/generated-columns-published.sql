-- about: stored generated columns are published, and virtual ones cannot be; the target computes both
-- needs: 18
-- @source
CREATE TABLE boxes (id int PRIMARY KEY, side int,
    area int GENERATED ALWAYS AS (side * side) STORED, edge int GENERATED ALWAYS AS (side * 4) VIRTUAL);
INSERT INTO boxes VALUES (1, 2);
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_generated_columns = stored);
-- @sync
-- @source
INSERT INTO boxes VALUES (2, 3);
UPDATE boxes SET side = 5 WHERE id = 1;
-- @sync
-- @same
