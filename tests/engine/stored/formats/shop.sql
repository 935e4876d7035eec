-- Each folder here is what this script left in one version of the format. Never write one again.
CREATE SCHEMA sales;
CREATE TYPE state AS ENUM ('open', 'paid');
CREATE SEQUENCE ids START 100;
CREATE MACRO doubled(n) AS n * 2, (n, more) AS n * 2 + more;
CREATE MACRO numbers(n INT) AS TABLE SELECT count(*) FROM range(n);
CREATE TABLE sales.shops (id INT PRIMARY KEY, town VARCHAR COLLATE NOCASE, code UUID);
CREATE UNIQUE INDEX one_each ON sales.shops (town);
CREATE TABLE sales.orders (
    id UBIGINT PRIMARY KEY DEFAULT nextval('ids'),
    shop INT REFERENCES shops (id),
    cents INT NOT NULL CONSTRAINT positive CHECK (cents > 0),
    status state DEFAULT 'open',
    twice AS (doubled(cents))
);
INSERT INTO sales.shops VALUES (1, 'Ames', '00000000-0000-0000-0000-000000000001'), (2, 'Cork', NULL);
INSERT INTO sales.orders (shop, cents) VALUES (1, 10), (1, 20), (2, 11);
UPDATE sales.orders SET cents = 12 WHERE shop = 2;
ALTER TABLE sales.orders ADD COLUMN waited INTERVAL DEFAULT INTERVAL 1 DAY;
CREATE VIEW sales.totals (town, cents) AS
    SELECT town, sum(cents) FROM orders JOIN shops ON shop = shops.id GROUP BY town;
COMMENT ON TABLE sales.orders IS 'One row for each sale';
COMMENT ON COLUMN sales.orders.cents IS 'With tax';
COMMENT ON VIEW sales.totals IS 'By town';
