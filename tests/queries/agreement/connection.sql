CREATE TABLE stops (id INTEGER PRIMARY KEY, wait INTEGER); INSERT INTO stops VALUES (7, 3), (8, NULL), (9, 1)
SELECT rowid, * FROM stops WHERE rowid > 0

-- Settings that change what SQL means, and those that change nothing.
PRAGMA disable_optimizer; PRAGMA enable_optimizer; SET merge_join_threshold = 0; ANALYZE stops; CHECKPOINT
SET default_null_order = 'postgres'; PRAGMA default_order = 'DESC'
SELECT wait, rank() OVER (ORDER BY wait ASC), current_setting('default_null_order') FROM stops ORDER BY wait -- ordered
SELECT list_sort([2, NULL, 3]), list_reverse_sort([2, NULL, 3])
RESET default_null_order; RESET default_order; SET scalar_subquery_error_on_multiple_rows = false
SELECT (SELECT 5 FROM stops) AS five
SET VARIABLE newest = (SELECT max(id) FROM stops); SET VARIABLE wanted = 'wa.*'
SELECT COLUMNS(getvariable('wanted')), getvariable('unset') FROM stops WHERE id = getvariable('NEWEST')

PREPARE later AS SELECT id, $extra + 1::TINYINT FROM stops WHERE id > $after
EXECUTE later(after := 7, extra := 2)
EXECUTE later(after := 7) -- error: No value was given for $extra
DEALLOCATE later; EXECUTE later -- error: was not found

-- Schemas and indexes.
CREATE SCHEMA old; CREATE TABLE old.stops AS SELECT 7 AS id; CREATE VIEW old.seen AS FROM stops; CREATE MACRO old.twice(n) AS n * 2
SELECT *, old.stops.id, main.stops.id, old.twice(2) FROM stops, old.stops, old.seen
SHOW ALL TABLES
DROP SCHEMA old -- error: is not empty
DROP SCHEMA old CASCADE; FROM old.stops -- error: not found
CREATE UNIQUE INDEX waits ON stops (wait); INSERT INTO stops VALUES (1, 3) -- error: duplicate key
DROP INDEX waits; INSERT INTO stops VALUES (1, 3)
PRAGMA table_info('stops')

BEGIN; DELETE FROM stops; CREATE TABLE brief (n INTEGER); ROLLBACK
BEGIN; DELETE FROM stops WHERE id = 7; INSERT INTO stops VALUES (8, 0) -- error: duplicate key
COMMIT
FROM stops, (SHOW TABLES)
COMMIT -- error: no transaction is open
PREPARE swapped AS SELECT ?2, ?1; EXECUTE swapped(1, 'a')
