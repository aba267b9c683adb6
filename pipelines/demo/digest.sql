-- Each table's row count, and a checksum of all its rows.
SELECT format('  %-8s %6s rows, md5 %s', name, count(*), md5(string_agg(line, ',' ORDER BY id)))
FROM (SELECT 'products', id, p::text FROM products p
      UNION ALL
      SELECT 'orders', id, o::text FROM orders o) AS every_row (name, id, line)
GROUP BY name
ORDER BY name;
