CREATE TABLE t (k INT PRIMARY KEY, u INT UNIQUE, v INT DEFAULT 7 CHECK (v < 1000), w INT NOT NULL, x INT, s STRUCT(a INT, b INT), CHECK (w <> x))
INSERT INTO t VALUES (1, 10, 100, 1, NULL, {a: 1, b: 2}), (2, 20, 200, 2, 3, NULL), (3, 30, 300, 3, 4, {a: NULL, b: 5})
DELETE FROM t WHERE k = 2
ALTER TABLE t DROP k -- error: PRIMARY KEY or UNIQUE
ALTER TABLE t DROP COLUMN w CASCADE -- error: a CHECK names it with another
ALTER TABLE t DROP COLUMN IF EXISTS nothing
ALTER TABLE t RENAME v TO w -- error: has a column "w" already
ALTER TABLE t RENAME COLUMN v TO value
INSERT INTO t (k, w, value) VALUES (4, 4, 1000) -- error: value
ALTER TABLE t ALTER k TYPE BIGINT -- other error: PRIMARY KEY or UNIQUE
ALTER TABLE t ALTER x TYPE VARCHAR -- other error: a CHECK or a generated column
ALTER TABLE t ALTER k DROP NOT NULL -- error: primary key
ALTER TABLE t ALTER x SET NOT NULL -- error: "x" of "t" can't be NULL
ALTER TABLE t ADD z INT NOT NULL -- error: "z" of "t" can't be NULL
ALTER TABLE t ADD z INT DEFAULT 'x' -- error: Could not convert
ALTER TABLE t ADD z INT DEFAULT k -- error: "k" not found
ALTER TABLE t ADD COLUMN note VARCHAR NOT NULL DEFAULT 'a default that is long'
ALTER TABLE t ADD COLUMN IF NOT EXISTS note INT
ALTER TABLE t DROP value
ALTER TABLE t ADD UNIQUE (note) -- error: duplicate key
ALTER TABLE t ADD CONSTRAINT once UNIQUE (w)
ALTER TABLE t ALTER note SET DATA TYPE INT USING length(note) + k
ALTER TABLE t ALTER note SET DEFAULT 5
ALTER TABLE t ALTER w DROP NOT NULL
INSERT INTO t (k, w) VALUES (4, 3) -- error: duplicate key {'w': 3}
INSERT INTO t (k, s) VALUES (4, NULL), (5, {a: 0, b: 0})
ALTER TABLE t ADD s.c STRUCT(d INT) DEFAULT {d: 9}
ALTER TABLE t RENAME s.c.d TO e
ALTER TABLE t DROP s.a
ALTER TABLE t ALTER note DROP DEFAULT
ALTER TABLE t RENAME TO renamed
FROM renamed -- ordered
DESCRIBE renamed -- ordered
FROM t -- error: not found
ALTER TABLE IF EXISTS t ADD a INT
BEGIN
ALTER TABLE renamed DROP note
ALTER TABLE renamed ADD drawn DOUBLE DEFAULT random()
SELECT count(DISTINCT drawn) FROM renamed
ROLLBACK
FROM renamed -- ordered
CREATE TEMP TABLE one (a INT)
ALTER TABLE one DROP a -- error: only one
ALTER TABLE one ADD PRIMARY KEY (a)
ALTER TABLE one RENAME TO two
INSERT INTO temp.two VALUES (NULL) -- error: can't be NULL
-- Views and indexes
CREATE VIEW v AS FROM renamed
ALTER TABLE renamed RENAME TO v -- error: already exists
ALTER VIEW renamed RENAME TO other -- error: not a view
ALTER VIEW v RENAME TO seen
CREATE INDEX by_x ON renamed (x)
ALTER TABLE renamed DROP note -- error: "by_x" depends on it
ALTER TABLE renamed ADD more INT DEFAULT 1
FROM seen -- ordered
-- Generated columns
CREATE TABLE g (a INT PRIMARY KEY, total AS (a + twice), b INT, twice BIGINT GENERATED ALWAYS AS (b * 2) VIRTUAL)
INSERT INTO g VALUES (1, 2), (2, NULL) RETURNING *
DESCRIBE g -- ordered
INSERT INTO g (a, total) VALUES (3, 2) -- error: is generated
UPDATE g SET total = 1 -- error: is generated
INSERT INTO g VALUES (3, 2147483647) -- error: A generated column of "g" would fail
UPDATE g SET b = total WHERE twice = 4
INSERT OR REPLACE INTO g VALUES (2, 8)
MERGE INTO g USING (SELECT 3 AS a, 4 AS b) AS s USING (a) WHEN NOT MATCHED THEN INSERT
ALTER TABLE g RENAME b TO base
SELECT * FROM g WHERE total > 11 AND rowid >= 0
ALTER TABLE g ALTER base TYPE VARCHAR -- other error: generated column names it
ALTER TABLE g DROP base -- error: "twice" is generated from it
ALTER TABLE g DROP base CASCADE
FROM g
CREATE TABLE bad (a INT, b AS (c), c AS (b)) -- error: would depend on itself
CREATE TABLE bad (a INT, b AS (a) UNIQUE) -- error: can't have UNIQUE
CREATE TABLE bad (b AS (1)) -- error: isn't generated
-- Foreign keys
CREATE TABLE parent (k INT PRIMARY KEY, v INT, a VARCHAR, b INT, UNIQUE (a, b))
CREATE TABLE child (k INT REFERENCES parent ON DELETE RESTRICT, b INT, a VARCHAR, FOREIGN KEY (a, b) REFERENCES parent (a, b))
INSERT INTO parent VALUES (1, 1, 'one', 1), (2, 2, 'two', 2), (3, 3, 'three', 3)
INSERT INTO child VALUES (1, 9, NULL), (NULL, 2, 'two')
INSERT INTO child VALUES (4, NULL, NULL) -- error: {'k': 4} of "child" is not in "parent"
UPDATE child SET a = 'one' -- error: is not in "parent"
DELETE FROM parent WHERE k = 2 -- error: still refers to {'a': two, 'b': 2}
UPDATE parent SET k = 5 WHERE k = 1 -- error: still refers to {'k': 1}
UPDATE parent SET v = 0
DELETE FROM parent WHERE k = 3
DROP TABLE parent -- error: a foreign key of "child" refers to it
ALTER TABLE parent RENAME TO other -- error: "child" depends on it
ALTER TABLE child DROP k -- error: in a foreign key
CREATE TABLE bad (k BIGINT REFERENCES parent) -- error: is BIGINT, but
CREATE TABLE bad (k INT REFERENCES parent (v)) -- error: no PRIMARY KEY or UNIQUE key
DROP TABLE child
DROP TABLE parent
CREATE TABLE tree (k INT PRIMARY KEY, up INT REFERENCES tree (k))
INSERT INTO tree VALUES (1, NULL)
INSERT INTO tree VALUES (2, 1), (3, 2) -- error: is not in "tree"
INSERT INTO tree VALUES (2, 1)
DELETE FROM tree WHERE k = 1 -- error: still refers
DELETE FROM tree WHERE k = 2
DROP TABLE tree
