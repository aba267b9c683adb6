SELECT id, title, m, length(big), price FROM items ORDER BY id;
SELECT line FROM log ORDER BY line;
