-- about: updates that leave out every combination of seven large values, while an identity and a deferrable key are in play
-- @source
CREATE TABLE wide (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a text, b text, c text, d text, e text, f text, g text, UNIQUE (g, id) DEFERRABLE);
ALTER TABLE wide ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL, ALTER c SET STORAGE EXTERNAL, ALTER d SET STORAGE EXTERNAL,
    ALTER e SET STORAGE EXTERNAL, ALTER f SET STORAGE EXTERNAL, ALTER g SET STORAGE EXTERNAL;
INSERT INTO wide (a, b, c, d, e, f, g) SELECT t, t, t, t, t, t, t FROM generate_series(1, 128) n, rpad('', 2400, n::text) t;
CREATE PUBLICATION pub FOR ALL TABLES;
-- @sync
-- @source
UPDATE wide SET a = CASE WHEN id & 1 > 0 THEN 'a' ELSE a END, b = CASE WHEN id & 2 > 0 THEN 'b' ELSE b END,
    c = CASE WHEN id & 4 > 0 THEN 'c' ELSE c END, d = CASE WHEN id & 8 > 0 THEN 'd' ELSE d END,
    e = CASE WHEN id & 16 > 0 THEN 'e' ELSE e END, f = CASE WHEN id & 32 > 0 THEN 'f' ELSE f END,
    g = CASE WHEN id & 64 > 0 THEN 'g' ELSE g END;
UPDATE wide SET id = DEFAULT WHERE id IN (1, 70);
-- @sync
-- @same
