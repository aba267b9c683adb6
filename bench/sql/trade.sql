-- A pgbench script: steady writes to the tables of ledger.sql.
CALL trade(inserts => 30, updates => 20, deletes => 5);
