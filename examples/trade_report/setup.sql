-- Made-up trades, one every 20 minutes, from a few days before February 2024 to a few days after it.
CREATE TABLE trades AS
SELECT
    TIMESTAMP '2024-01-29' + n * INTERVAL 20 MINUTE AS traded_at,
    ['ALDER', 'BIRCH', 'CEDAR'][n % 3 + 1] AS symbol,
    n * 37 % 100 + 1 AS shares
FROM range(36 * 72) AS numbers(n);

CREATE TABLE daily_trades (day DATE, symbol TEXT, trades INTEGER, shares INTEGER);
CREATE TABLE monthly_trades (month TEXT, symbol TEXT, trades INTEGER, shares INTEGER);
