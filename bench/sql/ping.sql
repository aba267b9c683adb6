-- A pgbench script: a row that says when it was written.
INSERT INTO ping (sent_at) VALUES (clock_timestamp());
