-- Options, limits and cycles.
CREATE SEQUENCE s; CREATE SEQUENCE down INCREMENT BY -2; CREATE SEQUENCE IF NOT EXISTS s START 9
CREATE SEQUENCE s -- error: already exists
CREATE SEQUENCE z INCREMENT 0 -- error: must not be zero
CREATE SEQUENCE z START 0 -- error: must be from
CREATE SEQUENCE z MINVALUE 5 MAXVALUE 2 -- error: must be less
CREATE SEQUENCE z START 1 START 2 -- error: twice
SELECT currval('s') -- error: no value yet
SELECT nextval('s'), nextval('main.down'), nextval(NULL)
SELECT nextval('s'), nextval('main.down'), nextval(NULL)
SELECT currval('S')
SELECT nextval('nope') -- error: not found
SELECT nextval(x) FROM (VALUES ('s')) t(x) -- error: constant
SELECT range, nextval('s') FROM range(5) -- ordered
SELECT CASE WHEN range % 2 = 0 THEN nextval('s') END AS n FROM range(5) -- ordered
CREATE SEQUENCE ring START WITH 4 INCREMENT 3 MINVALUE -1 MAXVALUE 9 CYCLE; CREATE SEQUENCE short MAXVALUE 2 NO CYCLE
SELECT nextval('ring') FROM range(12) -- ordered
SELECT nextval('short') FROM range(3) -- error: reached maximum value
CREATE SEQUENCE wide INCREMENT 4611686018427387904 MINVALUE -9223372036854775807
SELECT nextval('wide') FROM range(3) -- ordered
BEGIN
SELECT nextval('down')
ROLLBACK
SELECT nextval('down')
CREATE TEMP SEQUENCE s START 100
SELECT nextval('s'), nextval('memory.s')
DROP SEQUENCE s; CREATE OR REPLACE SEQUENCE s START 10
CREATE SEQUENCE "my-own"
SELECT nextval('my-own'), nextval('main."my-own"')
-- Defaults.
CREATE TABLE t (id INT PRIMARY KEY DEFAULT nextval('s'), v TEXT UNIQUE)
INSERT INTO t (v) VALUES ('a')
INSERT INTO t (v) VALUES ('b'), ('c') RETURNING id
INSERT INTO t VALUES (DEFAULT, 'd'), (1, 'e'), (nextval('s'), 'f')
INSERT INTO t DEFAULT VALUES
INSERT INTO t (v) SELECT 'r' || range FROM range(3)
INSERT INTO t (v) VALUES ('a'), ('g') ON CONFLICT (v) DO NOTHING
FROM t WHERE v IS DISTINCT FROM 'g'
CREATE SEQUENCE m; CREATE TABLE u (id BIGINT DEFAULT nextval('m'), k INT); INSERT INTO u (k) VALUES (1), (2)
MERGE INTO u USING (VALUES (1), (3)) n(k) ON u.k = n.k WHEN NOT MATCHED THEN INSERT (k) VALUES (n.k)
ALTER TABLE u ADD COLUMN n INT DEFAULT nextval('m')
FROM u
UPDATE u SET n = DEFAULT WHERE k = 2
FROM u
CREATE SEQUENCE r; CREATE TABLE again (id INT DEFAULT nextval('r'), k INT)
INSERT INTO again (k) VALUES (1), (2)
INSERT INTO again (k) VALUES (1), (2)
INSERT INTO again (k) VALUES (1), (2)
INSERT INTO again DEFAULT VALUES
INSERT INTO again DEFAULT VALUES
INSERT INTO again DEFAULT VALUES
FROM again
-- Dependencies.
DROP SEQUENCE s -- error: depends on it
CREATE OR REPLACE SEQUENCE s -- error: depends on it
CREATE TABLE bad (a INT DEFAULT nextval('nope')) -- error: not found
DROP SEQUENCE s CASCADE
FROM t -- error: not found
DROP SEQUENCE s -- error: not found
DROP SEQUENCE IF EXISTS s; ALTER SEQUENCE m OWNED BY u; DROP TABLE u
SELECT nextval('m') -- error: not found
