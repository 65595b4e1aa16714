import type { Database } from './database.js';
import type { Product, RankedFilm, Region, Showing } from './keys.js';

const PRODUCTS = `
  SELECT p.id, p.name, f.title AS film, p.price_cents AS "priceCents", p.listed_at AS "listedAt"
  FROM forewarm_shop.products p JOIN forewarm_shop.films f ON f.id = p.film_id`;

export async function findProduct(db: Database, id: number): Promise<Product | undefined> {
  const [found] = await db.query<Product>(`${PRODUCTS} WHERE p.id = $1`, [id]);
  return found;
}

export function findProducts(db: Database, ids: number[]): Promise<Product[]> {
  return db.query<Product>(`${PRODUCTS} WHERE p.id = ANY($1)`, [ids]);
}

export function newestProductIds(db: Database): Promise<{ id: number }[]> {
  return db.query('SELECT id FROM forewarm_shop.products ORDER BY id DESC LIMIT 12');
}

/** A page at a time, so that the catalog is never in memory as a whole. */
export async function* everyProductId(db: Database): AsyncGenerator<{ id: number }> {
  for (let after: number | undefined = -1; after !== undefined;) {
    const page: { id: number }[] = await db.query(
      'SELECT id FROM forewarm_shop.products WHERE id > $1 ORDER BY id LIMIT 1000',
      [after],
    );
    yield* page;
    after = page.at(-1)?.id;
  }
}

/** The expensive one: it adds up every booking to learn which screenings still have seats. */
export function listShowing(db: Database, region: Region): Promise<Showing[]> {
  return db.query<Showing>(
    `WITH sold AS (
       SELECT screening_id, sum(tickets) AS tickets FROM forewarm_shop.bookings GROUP BY screening_id
     )
     SELECT f.title AS film, count(DISTINCT c.id)::int AS cinemas, count(*)::int AS screenings,
       sum(s.seats - coalesce(sold.tickets, 0))::int AS "seatsLeft"
     FROM forewarm_shop.screenings s
     JOIN forewarm_shop.cinemas c ON c.id = s.cinema_id
     JOIN forewarm_shop.films f ON f.id = s.film_id
     LEFT JOIN sold ON sold.screening_id = s.id
     WHERE c.region = $1 AND s.seats > coalesce(sold.tickets, 0)
     GROUP BY f.id ORDER BY screenings DESC, film`,
    [region],
  );
}

export function rankFilms(db: Database): Promise<RankedFilm[]> {
  return db.query<RankedFilm>(
    `SELECT rank() OVER (ORDER BY sum(b.tickets) DESC)::int AS rank, f.title AS film,
       sum(b.tickets)::int AS "ticketsSold"
     FROM forewarm_shop.bookings b
     JOIN forewarm_shop.screenings s ON s.id = b.screening_id
     JOIN forewarm_shop.films f ON f.id = s.film_id
     GROUP BY f.id ORDER BY rank, film LIMIT 10`,
  );
}
