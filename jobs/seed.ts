/**
 * Creates the shop and its sample rows in a schema of its own, unless that schema exists.
 * It is one statement, so it applies whole or not at all, and the lock lets workers start together.
 */
export const SEED = `
DO $$
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('forewarm_shop'));
  IF EXISTS (SELECT FROM pg_namespace WHERE nspname = 'forewarm_shop') THEN RETURN; END IF;
  CREATE SCHEMA forewarm_shop;

  CREATE TABLE forewarm_shop.films (id int PRIMARY KEY, title text NOT NULL);
  INSERT INTO forewarm_shop.films
  SELECT n, 'The '
    || (ARRAY['Last', 'Silent', 'Crimson', 'Hidden', 'Frozen', 'Distant'])[n % 6 + 1] || ' '
    || (ARRAY['Harbour', 'Orbit', 'Garden', 'Signal', 'Summer', 'Witness', 'Valley', 'Train'])[n / 6 + 1]
  FROM generate_series(0, 47) n;

  CREATE TABLE forewarm_shop.cinemas (id int PRIMARY KEY, region text NOT NULL);
  INSERT INTO forewarm_shop.cinemas
  SELECT n, (ARRAY['north', 'south', 'east', 'west'])[n % 4 + 1] FROM generate_series(0, 100) n;

  CREATE TABLE forewarm_shop.screenings (
    id int PRIMARY KEY, film_id int NOT NULL, cinema_id int NOT NULL, seats int NOT NULL
  );
  INSERT INTO forewarm_shop.screenings
  SELECT n, n % 48, n % 101, 120 + n % 5 * 40 FROM generate_series(0, 4999) n;

  CREATE TABLE forewarm_shop.bookings (screening_id int NOT NULL, tickets int NOT NULL);
  INSERT INTO forewarm_shop.bookings
  SELECT abs(hashint4(n) % 5000), 1 + n % 4 FROM generate_series(0, 49999) n;

  CREATE TABLE forewarm_shop.products (
    id int PRIMARY KEY, film_id int NOT NULL, name text NOT NULL,
    price_cents int NOT NULL, listed_at timestamptz NOT NULL
  );
  INSERT INTO forewarm_shop.products
  SELECT n, n % 48, (ARRAY['Poster', 'Soundtrack', 'Mug', 'T-shirt', 'Art book'])[n % 5 + 1] || ' no. ' || n,
    499 + n % 37 * 100, timestamptz '2024-01-01 00:00Z' + n * interval '10 minutes'
  FROM generate_series(0, 24999) n;

  ANALYZE forewarm_shop.films, forewarm_shop.cinemas, forewarm_shop.screenings,
    forewarm_shop.bookings, forewarm_shop.products;
END $$`;
