-- The tables that the joins need beside those of examples/data.sql.

-- Sean Lahman's baseball database, which is under CC BY-SA 3.0. Only some columns are kept.
CREATE TABLE people (player text, born int, country text, weight int, bats text);
\copy people FROM PROGRAM 'cut -d, -f1,2,5,17,19 target/data/lahman/People.csv' (FORMAT csv, HEADER)
CREATE TABLE batting (player text, year int, team text, games int, hits int, home_runs int);
\copy batting FROM PROGRAM 'cut -d, -f1,2,4,6,9,12 target/data/lahman/Batting.csv' (FORMAT csv, HEADER)
CREATE TABLE pitching (player text, year int, team text, wins int, games int);
\copy pitching FROM PROGRAM 'cut -d, -f1,2,4,6,8 target/data/lahman/Pitching.csv' (FORMAT csv, HEADER)
CREATE TABLE fielding (player text, year int, team text, position text, games int);
\copy fielding FROM PROGRAM 'cut -d, -f1,2,4,6,7 target/data/lahman/Fielding.csv' (FORMAT csv, HEADER)
CREATE TABLE salaries (year int, team text, player text, salary int);
\copy salaries FROM PROGRAM 'cut -d, -f1,2,4,5 target/data/lahman/Salaries.csv' (FORMAT csv, HEADER)
CREATE TABLE teams (year int, league text, team text, rank int);
\copy teams FROM PROGRAM 'cut -d, -f1,2,3,6 target/data/lahman/Teams.csv' (FORMAT csv, HEADER)

-- A generated shop. Low numbers are the busy customers and the popular products, and the other columns follow that.
CREATE FUNCTION pg_temp.uniform(id int, stream int) RETURNS float8
RETURN (hashint4extended(id, stream) & 4294967295) / 4294967296::float8;
CREATE FUNCTION pg_temp.skewed(id int, stream int, keys int, skew float8) RETURNS int
RETURN 1 + floor(keys * pg_temp.uniform(id, stream) ^ skew);

CREATE TABLE customers AS
SELECT id, (1000 * pg_temp.uniform(id, 1) / sqrt(id))::int AS points, pg_temp.skewed(id, 2, 20, 2) AS region
FROM generate_series(1, 100000) id;

CREATE TABLE products AS
SELECT id, (ln(id) * 10 * pg_temp.uniform(id, 3))::int AS price, pg_temp.skewed(id, 4, 50, 3) AS category
FROM generate_series(1, 60000) id;

CREATE TABLE orders AS
SELECT id, customer, (365 * pg_temp.uniform(id, 6) * (customer / 1e5::float8) ^ 0.2)::int AS day
FROM generate_series(1, 100000) id, pg_temp.skewed(id, 5, 100000, 4) customer;

CREATE TABLE items AS
SELECT pg_temp.skewed(id, 7, 100000, 2) AS order_id, product, 1 + (20 * pg_temp.uniform(id, 9) / ln(product + 2))::int AS quantity
FROM generate_series(1, 200000) id, pg_temp.skewed(id, 8, 60000, 3) product;

CREATE TABLE reviews AS
SELECT customer, pg_temp.skewed(id, 11, 60000, 5) AS product, 1 + (4 * pg_temp.uniform(id, 12) ^ (customer / 3e4::float8))::int AS stars
FROM generate_series(1, 120000) id, pg_temp.skewed(id, 10, 100000, 3) customer;

-- Here the busy customers are those who order least.
CREATE TABLE visits AS
SELECT 100001 - idle AS customer, (365 * pg_temp.uniform(id, 14))::int AS day, (100 * pg_temp.uniform(id, 15) / ln(idle + 2))::int AS pages
FROM generate_series(1, 150000) id, pg_temp.skewed(id, 13, 100000, 2.5) idle;

VACUUM ANALYZE;
